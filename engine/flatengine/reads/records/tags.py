"""What BAM records declare beside their bases: UMIs, cell barcodes, and the flags that outputs must keep."""

import numpy as np

from flatengine.bam.format import NO_QUALITY
from flatengine.bam.records import Records
from flatengine.bam.tags import Tags
from flatengine.core.ragged import Ragged
from flatengine.core.read_names import Names, concatenated
from flatengine.core.spans import gather
from flatengine.reads.carried import KEPT_FLAGS, NO_QUALITIES, Carried

_UMIS, _CELLS = ("UB", "RX", "OX", "UR"), ("CB", "CR")  # corrected ones before raw ones
_ION = ("ZT", "YT")  # before and after the insert; Bowtie 2 and HISAT2 use both names for other things
_COMPANIONS = ("QX", "BZ", "UY", "CY", "MI")  # qualities of those bases, and the molecule's identifier
_IS_BASE = np.isin(np.arange(256), list(b"ACGTN"))
_IS_FOREIGN = ~_IS_BASE & ~np.isin(np.arange(256), list(b"-+_~ 0123456789"))  # these join parts, or number a well


def _row_sums(rows: Ragged, values: np.ndarray) -> np.ndarray:
    return np.diff(np.append(0, values.cumsum())[rows.offsets])


def _bases(tags: Tags, name: str) -> Names:
    """Empty where the tag holds something else."""
    spans = tags.texts(name)
    texts = gather(spans.text, spans.starts, spans.lengths)
    is_base = _IS_BASE[texts.values]
    bases = Names.of(Ragged.from_lengths(texts.values[is_base], _row_sums(texts, is_base)))
    return bases.only(_row_sums(texts, _IS_FOREIGN[texts.values]) == 0)


def first_given(*choices: Names) -> Ragged:
    """For each row, the first of the choices that is not empty."""
    best = np.argmax([choice.lengths > 0 for choice in choices], axis=0)
    return concatenated(*(choice.only(best == number) for number, choice in enumerate(choices)))


def _umis(tags: Tags, ion: list[Names]) -> Ragged | None:
    """Equal UMIs of different cells are different molecules, so a cell's barcode is put before its UMIs."""
    choices = [_bases(tags, name) for name in _UMIS if name in tags.found]
    choices += [Names.of(concatenated(*ion))] if ion else []
    if not choices or not len((umis := first_given(*choices)).values):
        return None
    if cells := [_bases(tags, name) for name in _CELLS if name in tags.found]:
        return concatenated(Names.of(first_given(*cells)).only(umis.lengths > 0), Names.of(umis))
    return umis


def lack_qualities(records: Records) -> np.ndarray:
    return (records.lengths > 0) & (records.rows.values.take(records.quality_starts, mode="clip") == NO_QUALITY)


def umis_and_carried(records: Records) -> tuple[Ragged | None, Carried | None]:
    """The UMIs, and the tags and flags to carry over, with a row for each record. Each is None if no record has any."""
    tags = Tags(records, *_UMIS, *_CELLS, *_COMPANIONS, *_ION)
    ion = {name: _bases(tags, name) for name in _ION if name in tags.found}
    kept = [tags.whole(name) for name in tags.found if name not in ion]
    kept += [tags.whole(name).only(bases.lengths > 0) for name, bases in ion.items()]
    flags = (records.fields["flags"] & KEPT_FLAGS | NO_QUALITIES * lack_qualities(records)).astype(np.uint16)
    rows = concatenated(*kept) if kept else Ragged.empty(np.zeros(len(records), np.int64))
    return _umis(tags, list(ion.values())), Carried(rows, flags) if len(rows.values) or flags.any() else None
