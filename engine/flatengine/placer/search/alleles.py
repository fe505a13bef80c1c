"""The sample's known variants in the search. `placer.models.variants` learns them, and says what each costs."""

import numpy as np

from flatengine.core.kernels import inlined, int64, subkernel
from flatengine.placer.evidence.records import VARIANT, Variant
from flatengine.placer.search.packed_reads import PackedRead, read_word
from flatengine.placer.search.paths import Tree, add_indel, finish_path
from flatengine.placer.search.splicing import Sites, first_site, indexed

NO_VARIANTS = indexed(np.zeros(0, VARIANT), 0)


@inlined
def snp_cost(variants: Sites, position: int, base: int) -> float:
    """Of a base as a known SNP's allele, which is infinite if it is none."""
    entry = first_site(variants, position)
    while variants.entries[entry].position == position:
        variant: Variant = variants.entries[entry]
        if not variant.shift and variant.bases == base:
            return np.float64(variant.cost)
        entry += 1
    return np.inf


@subkernel
def take_variants(variants: Sites, read: PackedRead, tree: Tree, number: int) -> float:
    """For a node that has stopped at a mismatch, add the known indels on its way there. Returns its `snp_cost`."""
    node = tree.nodes[number]
    entry = first_site(variants, node.diagonal + max(node.run_start, node.first_indel))
    while variants.entries[entry].position <= node.diagonal + node.reached:
        variant: Variant = variants.entries[entry]
        entry += 1
        split, shift = variant.position - node.diagonal, int64(variant.shift)
        inserted = max(-shift, 0)
        shown = min(inserted, read.length - split)
        bases = read_word(read, tree.orientation, split) >> np.uint64(1) >> np.uint64(63 - 2 * shown)
        if not shift or int64(bases) != int64(variant.bases) >> 2 * (inserted - shown):
            continue
        if split + inserted < read.length:
            add_indel(tree, number, split, shift, np.float64(variant.cost))
        elif node.reached > node.block_start:  # the read ends within the insertion
            finish_path(tree, number, np.float64(variant.cost))
    base = int64(read_word(read, tree.orientation, int64(node.reached)) >> np.uint64(62))
    return snp_cost(variants, node.diagonal + node.reached, base)
