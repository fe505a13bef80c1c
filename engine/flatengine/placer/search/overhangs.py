"""Seeds for the end of a read that no path explains, from short windows that are sought just downstream.

A variant or an error in an overhang spoils both its seed and the pattern of a scan. Near the rest of the read, a much
shorter window is rare enough.
"""

import numpy as np

from flatengine.core.kernels import int64, subkernel
from flatengine.placer.evidence.records import MIN_INTRON
from flatengine.placer.search.packed_reads import PackedRead, count_differences, read_word, text_word
from flatengine.placer.search.paths import SeedList, Tree, add_seed, path_score
from flatengine.placer.search.scanning import next_match
from flatengine.placer.search.splicing import SearchContext
from flatengine.placer.search.steps import borders_tail

_MIN_OVERHANG = 8  # bases; a shorter one cannot pay for both an intron and a mismatch. A guess.
_WINDOWS, _SPREAD = 3, 36  # so many windows are spread over so many of its first bases. A guess.
_MAX_WINDOW = 9  # bases; under it a window is half of the overhang, so that one mismatch spares one of them. A guess.
_CHANCE_HITS, _MAX_HITS = 4, 16  # a window is sought as far as it has so many by chance, up to so many. A guess.
_CHECKED_BASES, _BASES_PER_MISMATCH = 16, 7  # a hit must fit so many bases, with one mismatch in so many. A guess.


@subkernel
def seed_overhang(context: SearchContext, read: PackedRead, seeds: SeedList, tree: Tree) -> bool:
    """Add seeds for the bases past the tree's highest score. Returns whether any is new.

    They have no votes, so they are only joined by a canonical intron, and are not extended themselves.
    """
    node = tree.nodes[0]
    for number in range(1, tree.node_count):
        if path_score(tree.nodes[number]) > path_score(node):
            node = tree.nodes[number]
    reached, count = int64(node.reached), seeds.count
    overhang = read.length - reached
    if overhang < _MIN_OVERHANG or borders_tail(read, tree.orientation, reached):
        return False
    size, checked = min(overhang // 2, _MAX_WINDOW), min(overhang, _CHECKED_BASES)
    mask = ~np.uint64(0) << np.uint64(64 - 2 * size)
    reach = min(context.scoring.reach[len(context.scoring.reach) - 1], _CHANCE_HITS << 2 * size)
    for window in range(_WINDOWS):
        offset = reached + (min(overhang, _SPREAD) - size) * window // (_WINDOWS - 1)
        first = min(offset, read.length - checked)
        position = node.diagonal + offset + MIN_INTRON
        end = min(position + reach, tree.contig_end - size)
        tree.work += 8 + reach // 256
        for _ in range(_MAX_HITS):
            position = next_match(context.text, read_word(read, tree.orientation, offset), mask, position, end) + 1
            if position > end:
                break
            diagonal, middle = position - 1 - offset, offset + size // 2
            words = read_word(read, tree.orientation, first), text_word(context.text, diagonal + first)
            if _BASES_PER_MISMATCH * count_differences(words[0], words[1], checked) <= checked:
                if tree.orientation:
                    diagonal, middle = -diagonal - read.length, read.length - middle
                add_seed(seeds, diagonal, middle, int64(0))
    return seeds.count > count
