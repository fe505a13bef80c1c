"""The two jobs, by the names of their commands."""

from enum import StrEnum


class Kind(StrEnum):
    MATCH = "match"
    PLACE = "place"
