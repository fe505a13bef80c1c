"""A flow order as a user types it. The form of settings checks one, so this must not import numba."""

import re

from flatengine.core.errors import FlatError


def typed_order(text: str) -> str:
    """In upper case, without spaces or commas. Empty text says that none is given."""
    order = re.sub(r"[\s,]", "", text).upper()
    if text and set(order) != set("ACGT"):
        raise FlatError(f"The flow order {text!r} must hold each of A, C, G and T, and nothing else.")
    return order
