"""A condition on a table's column, as a user types it."""

import operator
import re

import polars as pl

from flatengine.core.errors import FlatError

_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d+)?"
_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}


def column_condition(column: str, dtype: pl.DataType, text: str) -> pl.Expr:
    """For numbers `> 0.9`, `20-24` or `21`; for text a part of it, or `=` and all of it. `not` turns either round."""
    text = text.strip()
    if text.lower().startswith("not "):
        return ~column_condition(column, dtype, text[4:]).fill_null(False)
    if dtype.is_numeric():
        return _number_condition(pl.col(column), text)
    if dtype == pl.Boolean:
        return pl.col(column) == (text.lower() in ("yes", "true"))
    values = pl.col(column).cast(pl.String)
    if text.startswith("="):
        return values == text[1:].strip()
    return values.str.contains(f"(?i){pl.escape_regex(text)}")


def _number_condition(values: pl.Expr, text: str) -> pl.Expr:
    # A comma parts thousands in 1,500 and is a decimal comma in 0,95.
    plain = re.sub(r"(?<![\d.,])[1-9]\d{0,2}(,\d{3})+(?!\d)", lambda found: found[0].replace(",", ""), text.lower())
    plain = plain.replace(",", ".").replace("≤", "<=").replace("≥", ">=").replace(" ", "")
    if found := re.fullmatch(rf"({_NUMBER})(?:-|–|to)({_NUMBER})", plain.replace("..", "to")):
        return values.is_between(float(found[1]), float(found[2]))
    if found := re.fullmatch(rf"(<=|>=|<|>|=)?({_NUMBER})", plain):
        return _COMPARISONS.get(found[1], operator.eq)(values, float(found[2]))
    raise FlatError(f"“{text}” is not a condition on a number; write it like > 0.9, 20-24 or 21.")
