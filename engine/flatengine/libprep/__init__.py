"""What surrounds the insert in a read: key, barcodes and adapters."""
