"""Every lane of every sample, as trimmed chunks of reads."""
