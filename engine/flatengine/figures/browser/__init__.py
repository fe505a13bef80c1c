"""The browser's tracks, laid out in pixels once for the screen and for paper. `layout.py` stacks them."""
