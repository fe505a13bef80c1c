"""When a change is called, and how wide its interval is: the same for expression and for splicing."""

import polars as pl

FALSE_DISCOVERY_RATE = 0.05  # the q-value up to which a change is called, by convention
IS_CHANGED = (pl.col("q_value") <= FALSE_DISCOVERY_RATE).fill_null(False)
NORMAL_95 = 1.959964  # standard errors to either side of a 95% interval
