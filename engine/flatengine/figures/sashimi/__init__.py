"""The sashimi plots of one splicing event, stacked by group. They are laid out in pixels, as the browser is."""
