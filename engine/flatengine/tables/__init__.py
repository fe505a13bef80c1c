"""Data frames as files, in bounded memory: Parquet for runs; TSV, CSV and Excel for people."""
