"""What a genome browser draws of either job's alignments, and the coverage of each contig.

`writing` sorts a job's alignments by position into `pages`, and a `track` answers from those with a `view`.
"""
