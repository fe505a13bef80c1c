"""Between the arrays that the placer computes with and the tables that a run keeps. Only this module knows both."""

from typing import Any, NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from flatengine.core.arrays import ByteArray, FloatArray, IntArray
from flatengine.core.bases import CODES, LETTERS
from flatengine.core.ragged import Ragged, row_ids
from flatengine.placer.evidence.columns import Blocks, Candidates, Evidence, Extras, Priors, Reads
from flatengine.placer.evidence.records import BLOCK, BOUNDED, CANDIDATE, IN_REPEAT, READ_THROUGH, TOO_SHORT, Records
from flatengine.placer.stored import schema
from flatengine.placer.stored.mates import WholeReads
from flatengine.placer.stored.references import ReferenceBases
from flatengine.reads.carried import NO_QUALITIES, Carried

_PHRED_OFFSET = 33
_LETTER_OF_CODE = LETTERS.tobytes().ljust(256, b"N")
_SEARCH_FLAGS = {"read_through": READ_THROUGH, "bounded": BOUNDED, "repetitive": IN_REPEAT, "too_short": TOO_SHORT}
_INPUT_FLAGS = {"qc_failed": 0x200, "duplicate": 0x400, "qualities_assumed": NO_QUALITIES}


class EvidenceTables(NamedTuple):
    searches: pl.DataFrame
    candidates: pl.DataFrame
    operations: pl.DataFrame
    blocks: pl.DataFrame


def _candidate_fields(records: Records) -> dict[str, NDArray[Any]]:
    """Views of the fields that a run keeps, by their columns' names. The others serve only to estimate the priors."""
    by_mate = {
        "locus": records["loci"],
        "axis_start": records["starts"],
        "axis_end": records["ends"],
        "reverse": records["reverse"].view(np.bool_),
        "edits": records["edits"],
        "operations": records["operations"],
    }
    return {
        **{f"{name}_{mate + 1}": values[:, mate] for name, values in by_mate.items() for mate in range(2)},
        "locus": records["locus"],
        "strand": records["strand"],
        "insert_size": records["insert_size"],
        "bases": records["sequence_loglik"],
        "intron_lengths": records["intron_lengths"],
        "splice_sites": records["splice_sites"],
        "mate_gap": records["mate_gap"],
        "first_operation": records["cigar"],
    }


def _block_fields(records: Records) -> dict[str, NDArray[Any]]:
    return {
        "axis_start": records["start"],
        "axis_end": records["end"],
        "spliced": records["spliced"],
        "junction_id": records["junction"],
        "repeated": records["repeated"],
    }


def _fill(fields: dict[str, NDArray[Any]], table: pl.DataFrame) -> None:
    for name, values in fields.items():
        values[:] = table[name].to_numpy()


def _unpacked(flags: NDArray[Any], bits: dict[str, int]) -> dict[str, NDArray[np.bool_]]:
    return {name: flags & bit > 0 for name, bit in bits.items()}


def _packed(table: pl.DataFrame, bits: dict[str, int]) -> IntArray:
    return np.sum([table[name].to_numpy() * bit for name, bit in bits.items()], axis=0)


def _offsets(lengths: pl.Series) -> IntArray:
    return np.append(0, lengths.to_numpy().cumsum(dtype=np.int64))


def _translated(values: ByteArray, table: bytes) -> ByteArray:
    """As indexing `table` with `values`, but three times as fast."""
    return np.frombuffer(bytearray(values).translate(table), np.uint8)


def operations_table(cigars: NDArray[np.uint32]) -> pl.DataFrame:
    """From operations as BAM packs them."""
    kinds = pl.Series((cigars & 15).astype(np.uint8)).cat.to(schema.OPERATION)
    return schema.OPERATIONS.of(operation=kinds, length=cigars >> 4)


def evidence_tables(first_pair: int, reads: Reads, evidence: Evidence, shares: FloatArray | None) -> EvidenceTables:
    """Of a whole chunk."""
    candidates, blocks = evidence.candidates, evidence.blocks
    searches = schema.SEARCHES.of(
        pair_id=first_pair + np.arange(reads.pairs),
        read=reads.names.as_strings(),
        mates=reads.mates,
        first_candidate=candidates.offsets[:-1],
        candidates=np.diff(candidates.offsets),
        name_hash=candidates.hashes,
        molecule_share=shares,
        **_unpacked(candidates.flags, _SEARCH_FLAGS),
    )
    return EvidenceTables(
        searches,
        schema.CANDIDATES.of(
            pair_id=first_pair + row_ids(candidates.offsets),
            expression=evidence.priors.expression,
            junction_frequency=evidence.priors.junctions,
            first_block=blocks.offsets[:-1],
            blocks=np.diff(blocks.offsets),
            **_candidate_fields(candidates.records),
        ),
        operations_table(candidates.cigars),
        schema.BLOCKS.of(mate=blocks.records["mate"] + 1, **_block_fields(blocks.records)),
    )


def evidence_of(tables: EvidenceTables) -> Evidence:
    """Each table holds just the rows of the one before it, in their order; `first_operation` counts in those given."""
    records, blocks = np.zeros(len(tables.candidates), CANDIDATE), np.zeros(len(tables.blocks), BLOCK)
    _fill(_candidate_fields(records), tables.candidates)
    _fill(_block_fields(blocks), tables.blocks)
    blocks["mate"] = tables.blocks["mate"].to_numpy() - 1
    candidates = Candidates(
        records=records,
        cigars=tables.operations["length"].to_numpy() << 4 | tables.operations["operation"].to_physical().to_numpy(),
        offsets=_offsets(tables.searches["candidates"]),
        flags=_packed(tables.searches, _SEARCH_FLAGS).astype(np.uint8),
        hashes=tables.searches["name_hash"].to_numpy(),
    )
    priors = Priors(
        expression=tables.candidates["expression"].to_numpy(),
        junctions=tables.candidates["junction_frequency"].to_numpy(),
    )
    return Evidence(candidates, Blocks(blocks, _offsets(tables.candidates["blocks"])), priors)


def read_keys(first_pair: int, mates: int, rows: IntArray) -> dict[str, IntArray]:
    """`pair_id` and `mate` of some rows of a chunk's reads."""
    return {"pair_id": first_pair + rows // mates, "mate": rows % mates + 1}


def read_texts(bases: Ragged, qualities: ByteArray) -> dict[str, pl.Series]:
    """`bases` and `qualities`, from base codes and Phred values."""
    return {
        "bases": Ragged(_translated(bases.values, _LETTER_OF_CODE), bases.offsets).as_strings(),
        "qualities": Ragged(qualities + np.uint8(_PHRED_OFFSET), bases.offsets).as_strings(),
    }


def reads_table(first_pair: int, whole: WholeReads) -> pl.DataFrame:
    reads = whole.reads
    return schema.READS.of(
        **read_keys(first_pair, reads.mates, np.arange(reads.bases.rows)),
        **read_texts(reads.bases, reads.qualities),
        cut_5=whole.cut_5,
        cut_3=whole.cut_3,
    )


def extras_table(first_pair: int, extras: Extras) -> pl.DataFrame:
    rows, mates = np.arange(len(extras.flags)), len(extras.flags) // extras.umis.rows
    return schema.READ_EXTRAS.of(
        **read_keys(first_pair, mates, rows),
        umi=extras.umis.as_strings().gather(rows // mates),
        tags=extras.carried.tags.as_bytes(),
        **_unpacked(extras.flags, _INPUT_FLAGS),
    )


def _extras_of(table: pl.DataFrame) -> Extras:
    tags = table["tags"].cast(pl.List(pl.UInt8)).explode(empty_as_null=False).to_numpy(writable=True)
    carried = Carried(Ragged(tags, _offsets(table["tags"].bin.size())), _packed(table, _INPUT_FLAGS).astype(np.uint16))
    return Extras.joined(Ragged.from_strings(table.filter(mate=1)["umi"]), carried)


def whole_reads_of(names: pl.Series, table: pl.DataFrame, extras: pl.DataFrame | None = None) -> WholeReads:
    """`names` are by pair. All the pairs have the same number of mates."""
    letters, qualities = Ragged.from_strings(table["bases"]), Ragged.from_strings(table["qualities"]).values
    bases = Ragged(_translated(letters.values, CODES.tobytes()), letters.offsets)
    reads = Reads.of(Ragged.from_strings(names), bases, qualities - np.uint8(_PHRED_OFFSET))
    cut_5, cut_3 = (table[name].to_numpy().astype(np.int64) for name in ("cut_5", "cut_3"))
    return WholeReads(reads, cut_5, cut_3, None if extras is None else _extras_of(extras))


def reference_table(known: ReferenceBases) -> pl.DataFrame:
    bases = pl.Series(known.codes).cat.to(schema.REFERENCE_BASE)
    return schema.REFERENCE_BASES.of(axis_position=known.positions, base=bases)


def reference_of(table: pl.DataFrame) -> ReferenceBases:
    """From the rows of any chunks."""
    table = table.unique("axis_position").sort("axis_position")
    return ReferenceBases(table["axis_position"].to_numpy(), table["base"].to_physical().to_numpy())
