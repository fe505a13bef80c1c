"""The colours of the two groups that are compared."""

from collections.abc import Sequence

from flatengine.comparison.design import Contrast, group_names
from flatengine.figures.palette import GROUP_INKS, Ink
from flatengine.samples.table import Sample


def contrast_inks(samples: Sequence[Sample], contrast: Contrast) -> dict[str, Ink]:
    """As in the figures of all samples, unless that would give both one colour."""
    groups = group_names(samples)
    inks = [GROUP_INKS[groups.index(group) % len(GROUP_INKS)] for group in contrast]
    return dict(zip(contrast, inks if inks[0] != inks[1] else GROUP_INKS, strict=False))
