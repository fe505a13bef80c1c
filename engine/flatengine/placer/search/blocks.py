"""Candidates split into blocks at their introns."""

import numpy as np
from numpy.typing import NDArray

from flatengine.bam.format import INSERTION, SKIP, SOFT_CLIP
from flatengine.core.kernels import int64, kernel
from flatengine.placer.evidence.columns import Blocks, Candidates
from flatengine.placer.evidence.records import BLOCK, CLIPPED_END, CLIPPED_START, Block, Candidate, Records
from flatengine.placer.search.splicing import Sites, find_junction


@kernel
def _fill_blocks(candidates: Records, cigars: NDArray[np.uint32], sites: Sites, found: Blocks) -> None:
    """`found` has room for a block for each CIGAR operation, and an offset for each candidate and one more."""
    blocks = found.records
    count = 0
    for number in range(len(candidates)):
        candidate: Candidate = candidates[number]
        first = int64(candidate.cigar)
        for mate in range(2):
            last = first + candidate.operations[mate] - 1
            first_block = count
            start = end = candidate.starts[mate]
            clipped = 0
            for index in range(first, last + 1):
                length, operation = int64(cigars[index] >> 4), cigars[index] & 15
                if operation == SOFT_CLIP:
                    clipped |= CLIPPED_START if index == first else CLIPPED_END
                elif operation != INSERTION and operation != SKIP:
                    end += length
                if operation == SKIP or index == last:
                    block: Block = blocks[count]
                    block.start, block.end = start, end
                    block.mate = mate
                    block.clipped = clipped
                    block.spliced = operation == SKIP
                    block.repeated = False
                    block.junction = -1
                    start = end + length
                    if block.spliced:
                        block.junction = find_junction(sites, end, start)
                        for other in range(found.offsets[number], first_block - 1):  # the first mate's introns
                            block.repeated |= blocks[other].end == end and blocks[other + 1].start == start
                    end = start
                    clipped = 0
                    count += 1
            first = last + 1
        found.offsets[number + 1] = count


def cut_into_blocks(candidates: Candidates, sites: Sites) -> Blocks:
    """Each candidate's blocks from left to right, the first mate's first. An indel does not end a block."""
    found = Blocks(np.zeros(len(candidates.cigars), BLOCK), np.zeros(len(candidates.records) + 1, np.int64))
    _fill_blocks(candidates.records, candidates.cigars, sites, found)
    return found._replace(records=found.records[: found.offsets[-1]])
