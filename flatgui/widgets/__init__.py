"""What all panels are built from: the theme, small widgets, cards and the reviewable table."""
