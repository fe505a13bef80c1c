"""The sample's known variants in the search. `placer.models.variants` learns them, and says what each costs."""

import numpy as np

from flatengine.core.kernels import inlined, int64
from flatengine.placer.evidence.records import VARIANT, Variant
from flatengine.placer.search.packed_reads import PackedRead, read_word
from flatengine.placer.search.paths import Tree, add_indel, finish_path
from flatengine.placer.search.splicing import SearchContext, first_site, indexed

NO_VARIANTS = indexed(np.zeros(0, VARIANT), 0)


@inlined
def take_variants(context: SearchContext, read: PackedRead, tree: Tree, number: int) -> float:
    """For a node that has stopped at a mismatch, add the known indels on its way there.

    Returns the cost of the read's base as a known SNP's allele, which is infinite if it is none.
    """
    variants, node = context.variants, tree.nodes[number]
    snp_cost = np.inf
    entry = first_site(variants, node.diagonal + node.run_start)
    while variants.entries[entry].position <= node.diagonal + node.reached:
        variant: Variant = variants.entries[entry]
        entry += 1
        split, shift, cost = variant.position - node.diagonal, int64(variant.shift), np.float64(variant.cost)
        size = max(-shift, 0) if shift else 1
        shown = min(size, read.length - split)
        bases = read_word(read, tree.orientation, split) >> np.uint64(1) >> np.uint64(63 - 2 * shown)
        if int64(bases) != int64(variant.bases) >> 2 * (size - shown):
            continue
        if not shift:
            snp_cost = cost if split == node.reached else snp_cost
        elif split + size < read.length:
            if split >= node.first_indel:
                add_indel(tree, number, split, shift, cost)
        elif node.reached > node.block_start:  # the read ends within the insertion
            finish_path(tree, number, cost)
    return snp_cost
