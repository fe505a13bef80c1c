"""What a placement run keeps on disk, and the tables and BAM records made from it.

`schema` declares the tables, `writing` and `folder` write and read them, and `placement` is what other packages use.
"""
