"""Candidates cut into blocks at their introns."""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import INSERTION, SKIP, SOFT_CLIP
from flatengine.core.arrays import IntArray
from flatengine.core.kernels import int64, kernel
from flatengine.placer.evidence.columns import Blocks, Candidates
from flatengine.placer.evidence.records import BLOCK, Records
from flatengine.placer.search.splicing import Sites, find_junction


@kernel
def _cut(candidates: Records, cigars: NDArray[np.uint32], sites: Sites, blocks: Records, offsets: IntArray) -> None:
    count = 0
    for number in range(len(candidates)):
        candidate = candidates[number]
        first = int64(candidate.cigar)
        for mate in range(2):
            start = end = candidate.starts[mate]
            last, own, clipped = first + candidate.operations[mate] - 1, count, 0
            for place in range(first, last + 1):
                length, operation = int64(cigars[place] >> 4), cigars[place] & 15
                if operation == SOFT_CLIP:
                    clipped |= 1 if place == first else 2
                elif operation != INSERTION and operation != SKIP:
                    end += length
                if operation == SKIP or place == last:
                    block = blocks[count]
                    block.start, block.end, block.mate, block.clipped = start, end, mate, clipped
                    block.spliced, block.repeated, block.junction = operation == SKIP, False, -1
                    start, clipped, count = end + length, 0, count + 1
                    if block.spliced:
                        block.junction = find_junction(sites, end, start)
                        for other in range(offsets[number], own - 1):
                            block.repeated |= blocks[other].end == end and blocks[other + 1].start == start
                    end = start
            first = last + 1
        offsets[number + 1] = count


def cut_into_blocks(candidates: Candidates, sites: Sites) -> Blocks:
    blocks, offsets = np.zeros(len(candidates.cigars), BLOCK), np.zeros(len(candidates.records) + 1, np.int64)
    _cut(candidates.records, candidates.cigars, sites, blocks, offsets)
    return Blocks(blocks[: offsets[-1]], offsets)
