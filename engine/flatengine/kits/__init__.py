"""Library kits: their keys, barcodes and adapters, and the layout that they give a read."""
