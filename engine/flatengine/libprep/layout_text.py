"""Layouts, and the causes of lost reads, in the words of both jobs' summaries."""

from collections.abc import Iterable, Sequence

from flatengine.genome.names import some_of
from flatengine.kits.layout import Layout, LayoutUse

_SHOWN_LOSSES = 3
_SHOWN_BASES = 33  # of a 3' adapter, which may run on through an index; trimming uses the first 23


def _adapter(sequence: str, name: str) -> str:
    return f"{sequence} ({name})" if name else sequence or "none"


def _umi(layout: Layout) -> str:
    sizes = {
        "before the insert": layout.random5 * layout.random_is_umi,
        "after the insert": layout.random3 * layout.random_is_umi,
        "after the 3' adapter": layout.umi_after_adapter,
    }
    return " and ".join(f"{size} bases {where}" for where, size in sizes.items() if size)


def layout_facts(layout: Layout) -> dict[str, str]:
    """Each part in words, by its name. The key and the adapters are listed even where there are none."""
    barcodes = (
        each.name if each.name == each.sequence else f"{each.name} {each.sequence}"
        for each in layout.barcodes or layout.inner_barcodes
    )
    is_random = (layout.random5 or layout.random3) and not layout.random_is_umi
    adapter3 = layout.adapter3[:_SHOWN_BASES] + "…" * (len(layout.adapter3) > _SHOWN_BASES)
    facts = {
        "key": layout.key or "none",
        "barcodes": ", ".join(barcodes) + {5: ", before the insert", 3: ", after the insert"}.get(layout.inner_end, ""),
        "5' adapter": _adapter(layout.adapter5, layout.adapter5_name),
        "spacer": layout.spacer5 and f"{layout.spacer5} before the insert",
        "tail": " and ".join(f"poly-{base}" for base in layout.tails),
        "3' adapter": _adapter(adapter3, layout.adapter3_name),
        "random bases": f"{layout.random5} before the insert and {layout.random3} after it" if is_random else "",
        "UMI": _umi(layout),
    }
    return {name: text for name, text in facts.items() if text}


def describe_layout(layout: Layout) -> str:
    """On one line, with only the parts that it has."""
    parts = [f"{name} {text}" for name, text in layout_facts(layout).items() if text != "none"]
    return "; ".join(parts) or "no layout of its own"


def mixture_facts(uses: Sequence[LayoutUse]) -> dict[str, str]:
    total = sum(use.reads for use in uses)
    return {
        f"layout {number}": f"{use.reads / total:.1%} of the reads: {describe_layout(use.layout)}"
        for number, use in enumerate(sorted(uses, key=lambda use: -use.reads), 1)
    }


def describe_layouts(uses: Sequence[LayoutUse]) -> str:
    """On one line, which is empty if there are none."""
    return describe_layout(uses[0].layout) if len(uses) == 1 else ". ".join(mixture_facts(uses).values())


def loss_notes(kind: str, losses: Iterable[tuple[str, int, str]]) -> list[str]:
    """From each sample's name, lost reads, and what those have in common. A cause that many share is said once."""
    by_cause: dict[str, dict[str, int]] = {}
    for name, reads, cause in losses:
        if cause:
            by_cause.setdefault(cause, {})[name] = reads
    worst = sorted(by_cause.items(), key=lambda item: -sum(item[1].values()))[:_SHOWN_LOSSES]
    return [f"Of the {sum(lost.values()):,} {kind} of {some_of(lost)}, {cause}." for cause, lost in worst]
