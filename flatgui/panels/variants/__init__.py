"""The Variants panel: the table under review, above the evidence for the selected variant."""
