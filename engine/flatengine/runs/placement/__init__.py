"""An RNA-seq placement run."""
