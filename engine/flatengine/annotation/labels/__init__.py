"""What a small RNA's hit lies in: a gene, a miRNA or another known RNA."""
