"""The constants of a BAM record. From the SAM specification, §1.4 and §4.2."""

import numpy as np

PAIRED, PROPER_PAIR, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE = 1, 2, 4, 8, 16, 32
FIRST_MATE, SECOND_MATE, SECONDARY, SUPPLEMENTARY = 64, 128, 256, 2048

# A CIGAR is a row of `length << 4 | operation`.
MATCH, INSERTION, DELETION, SKIP, SOFT_CLIP, HARD_CLIP = range(6)
OPERATIONS = "MIDNSHP=X"

NO_QUALITY = 255
INDEX_ENDINGS = (".bai", ".csi")
MAX_CONTIG_LENGTH = 2**31 - 1

# What every record starts with. Name, CIGAR, bases, qualities and tags follow.
FIELDS = np.dtype(
    [
        ("size", "<i4"),  # of the rest of the record
        ("contig", "<i4"),
        ("position", "<i4"),
        ("name_size", "u1"),  # with the closing zero
        ("mapping_quality", "u1"),
        ("bin", "<u2"),
        ("operations", "<u2"),
        ("flags", "<u2"),
        ("length", "<i4"),
        ("mate_contig", "<i4"),
        ("mate_position", "<i4"),
        ("template_length", "<i4"),
    ]
)
