"""A library's strandedness as a sign. It loads no kernel, since the window needs it as it starts."""

from flatengine.placer.settings import Strandedness

STRANDS: dict[Strandedness, int] = {"unstranded": 0, "forward": 1, "reverse": -1}
# The share of pairs that must agree for a library to be stranded. A guess: stranded kits give over 0.9, and others 0.5.
_MIN_STRANDED_SHARE = 0.8


def strand_of(sense_share: float) -> int:
    """1 if the first mate is the transcript's sense, -1 if it is antisense, 0 if it may be either."""
    return int(sense_share >= _MIN_STRANDED_SHARE) - int(1 - sense_share >= _MIN_STRANDED_SHARE)
