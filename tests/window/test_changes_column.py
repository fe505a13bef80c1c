import pytest

from flatengine.matcher.stored.edits import HIT_EDIT
from flatgui.panels.hits.columns import CALL_COLUMNS, HIT_COLUMNS


def edit(kind, offset, **fields):
    return dict.fromkeys(HIT_EDIT.to_schema()) | {"kind": kind, "offset": offset, "length": 1} | fields


SHORTER = edit("insertion", 3, called_base="A", flow=4, signal=1.53, called_length=2, matched_length=1)
LONGER = edit("deletion", 9, matched_base="T", flow=12, called_length=0, matched_length=2)
OTHER_BASE = edit("mismatch", 16, called_base="A", matched_base="G")


@pytest.mark.parametrize(
    ("edits", "of_hit", "of_call"),
    [
        ([], "", "as called"),
        ([SHORTER, edit("clip", 20)], "AA → A (flow 4: 1.53)", "AA → A (flow 4)"),
        ([LONGER, LONGER, OTHER_BASE], "no T → TT (flow 12) +1", "no T → TT (flow 12), A → G (base 17)"),
        ([edit("deletion", 4, matched_base="C")], "no C → C (base 5)", "no C → C (base 5)"),
        ([edit("insertion", 4, called_base="N")], "N → no N (base 5)", "N → no N (base 5)"),
    ],
)
def test_changes_are_worded_from_the_edits(edits, of_hit, of_call):
    columns = (column for column in (*HIT_COLUMNS, *CALL_COLUMNS) if column.name == "changes")
    assert [column.cell({"edits": edits, "tail": None}) for column in columns] == [of_hit, of_call]
