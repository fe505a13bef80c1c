"""How the panels write numbers."""


def probability_text(value: float) -> str:
    """Never rounded to certainty."""
    return ">0.999" if 0.999 < value < 1 else "<0.001" if 0 < value < 0.001 else f"{value:.3f}"


def percent_text(share: float) -> str:
    """Never rounded to all or nothing."""
    return ">99.9%" if 0.999 < share < 1 else "<0.1%" if 0 < share < 0.001 else f"{share:.{int(0 < share < 1)}%}"


def position_text(contig: str | None, start: int | None) -> str:
    return f"{contig}:{start:,}" if contig else ""


def tiny(value: float) -> str:
    return f"{value:.2g}" if value > 1e-30 else "<1e-30"


def depth_text(depth: float) -> str:
    return f"{depth:,.1f}" if depth >= 1 else f"{depth:.2g}"
