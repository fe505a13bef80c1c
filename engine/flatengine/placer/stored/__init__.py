"""What a placement run keeps on disk, and the tables and BAM records made from it."""
