"""Small SAM and BAM files for tests, and files damaged at random."""

import gzip
import random

import pysam

from flatengine.bam import bgzf
from flatengine.core.bases import decode

HEADER = "@HD\tVN:1.6\n@SQ\tSN:one\tLN:100000\n@SQ\tSN:two\tLN:100000\n"


def sam_line(name, flags, bases, *tags, position=100, cigar=None, qualities=None, mapping_quality=60):
    place = ("*", 0, 0, "*") if flags & 4 else ("one", position, mapping_quality, cigar or f"{len(bases)}M")
    qualities = qualities or ("*" if bases == "*" else "I" * len(bases))
    return "\t".join(map(str, (name, flags, *place, "*", 0, 0, bases, qualities, *tags))) + "\n"


def write_alignments(path, lines, header=HEADER):
    """As SAM or BAM, by the path's ending."""
    text = path.with_suffix(".sam")
    text.write_text(header + "".join(lines))
    if path != text:
        pysam.view("--no-PG", "-b", "-o", str(path), str(text), catch_stdout=False)
    return path


def fragments(batches):
    """(name, bases of each mate) for every fragment."""
    return [
        (batch.names.row(row).tobytes().decode(), *(decode(batch.bases.row(mate)) for mate in mates))
        for batch in batches
        for row in range(len(batch))
        for mates in [(2 * row, 2 * row + 1) if batch.paired else (row,)]
    ]


def mutations(content, count, seed=1):
    generator = random.Random(seed)
    for _ in range(count):
        changed = bytearray(content)
        for _ in range(generator.choice((1, 1, 3))):
            place = generator.randrange(len(changed) + 1)
            extreme = generator.choice((b"\0", b"\n", b"\xff", b"\xff\xff\xff\x7f", b"\xff\xff\xff\xff"))
            new = generator.choice((extreme, generator.randbytes(1)))
            changed[place : place + generator.choice((*[len(new)] * 6, 0, 9, len(changed)))] = new
        yield bytes(changed)


def bam_mutations(path, count):
    """Damage to the compressed bytes, and to the records inside sound blocks."""
    packed = path.read_bytes()
    yield from mutations(packed, count // 4)
    for content in mutations(gzip.decompress(packed), count):
        yield b"".join(bgzf.compress(memoryview(content))) + bgzf.END_BLOCK
