"""One read's evidence, for a person to judge."""
