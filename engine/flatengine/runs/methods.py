"""What the Methods of both jobs share: sentences on trimming and on UMIs."""

from collections.abc import Iterable, Sequence

from flatengine.core.words import counted
from flatengine.kits.layout import Layout, LayoutUse

UMI_PAPER = (
    "Smith T, Heger A, Sudbery I (2017). UMI-tools: modeling sequencing errors in Unique Molecular Identifiers to "
    "improve quantification accuracy. Genome Research 27:491–499."
)
UMI_METHOD = (
    "A UMI one base away from a commoner one at the same position was counted by its posterior probability of being a "
    "molecule of its own, which extends the directional method of Smith et al. (2017), and molecules that drew the "
    "same UMI were allowed for."
)


def listed(words: Iterable[str]) -> str:
    *others, last = dict.fromkeys(words)
    return f"{', '.join(others)} and {last}" if others else last


def by_name(phrases: Iterable[tuple[str, str]], link: str = "in") -> str:
    """From names with a phrase each: the one phrase that all share, or each phrase with its names."""
    names: dict[str, list[str]] = {}
    for name, phrase in phrases:
        names.setdefault(phrase, []).append(name)
    if len(names) == 1:
        return next(iter(names))
    return "; ".join(f"{phrase} {link} {listed(own)}" for phrase, own in names.items())


def _trimmed(layout: Layout) -> str:
    kind = "UMI" if layout.random_is_umi else "random"
    parts = {
        f"the key {layout.key}": layout.key,
        "the barcode": layout.barcodes or layout.inner_barcodes,
        f"the 5′ adapter {layout.adapter5}": layout.adapter5,
        f"{counted(layout.random5, f'{kind} base')} before the insert": layout.random5,
        f"the spacer {layout.spacer5}": layout.spacer5,
        f"{counted(layout.random3, f'{kind} base')} after the insert": layout.random3,
        f"the poly-{' or poly-'.join(layout.tails)} tail": layout.tails,
        f"the 3′ adapter {layout.adapter3}": layout.adapter3,
        f"the {layout.umi_after_adapter}-base UMI after it": layout.umi_after_adapter,
    }
    present = [words for words, is_present in parts.items() if is_present]
    return listed(present) if present else "nothing"


def trimmed_parts(uses: Sequence[LayoutUse]) -> str:
    if len(uses) < 2:
        return _trimmed(uses[0].layout) if uses else "nothing"
    total = max(sum(use.reads for use in uses), 1)
    return ", or of ".join(f"{_trimmed(use.layout)} ({use.reads / total:.1%} of the reads)" for use in uses)


def trimming_sentence(subject: str, phrases: Sequence[tuple[str, str]]) -> str:
    if all(phrase == "nothing" for _, phrase in phrases):
        return ""
    return f"{subject} were trimmed {by_name((name, f'of {phrase}') for name, phrase in phrases)}."
