"""The colours of data: Okabe and Ito's, which readers with any colour vision tell apart."""

from enum import Enum


class Ink(Enum):
    """A colour on light and on dark ground."""

    TEXT = ("#1F2430", "#E8EAEE")
    MUTED = ("#667085", "#9AA3B2")
    GREY = ("#B4BCC8", "#5F6978")
    SILVER = ("#D5DAE2", "#434A57")
    FAINT = ("#ECEFF3", "#2E333C")
    PAPER = ("#FFFFFF", "#1D2027")
    BLACK = ("#1F2430", "#16181D")
    HIGHLIGHT = ("#FDEBC2", "#54431C")
    GREEN = ("#009E73", "#1FBF92")
    BLUE = ("#0072B2", "#4BA6E3")
    RED = ("#D55E00", "#F07F2B")
    ORANGE = ("#E69F00", "#E6B23C")
    SKY = ("#56B4E9", "#A3D8F5")
    PURPLE = ("#B8609A", "#D98FBA")

    def hex(self, dark: bool = False) -> str:
        return self.value[dark]

    @property
    def lettering(self) -> "Ink":
        """What can be read on top of it."""
        return {Ink.GREY: Ink.TEXT, Ink.ORANGE: Ink.BLACK, Ink.SKY: Ink.BLACK}.get(self, Ink.PAPER)


BASE_INKS = {"A": Ink.GREEN, "C": Ink.BLUE, "G": Ink.TEXT, "T": Ink.RED, "U": Ink.RED, "N": Ink.GREY}
SERIES_INKS = (Ink.BLUE, Ink.ORANGE, Ink.GREEN, Ink.PURPLE, Ink.SKY, Ink.RED, Ink.TEXT, Ink.MUTED)
GROUP_INKS = SERIES_INKS[:5]  # the others mark findings and choices
