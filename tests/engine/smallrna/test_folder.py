import polars as pl
import pytest

import flatengine
from flatengine.core.errors import FileError
from flatengine.core.jobs import finish
from flatengine.exports.small_rna_folder import check_counts_folder, write_counts
from flatengine.smallrna.tables import UNITS
from flatresources import example


def test_the_examples_tables_account_for_every_matched_read(tmp_path):
    run = flatengine.match(example.GENOME, example.SMALL_RNA_READS, annotation=example.ANNOTATION, out=tmp_path / "run")
    (library,) = run.summary.libraries
    finish(write_counts(run, folder := tmp_path / "counts"))
    tables = {path.stem: pl.read_csv(path, separator="\t", infer_schema_length=None) for path in folder.iterdir()}
    assert len(tables) == 9
    for unit in UNITS:
        assert tables[f"{unit}-matrix"][library.name].sum() == library.fates["exact"] + library.fates["non-exact"]
    assert tables["feature-counts"][f"{library.name} non-exact"].sum() == pytest.approx(
        library.fates["non-exact"], 0.05
    )
    assert {"miRNA", "tRNA"} <= set(tables["feature-counts"]["feature"])


def test_a_folder_that_cannot_take_the_tables_is_refused(tmp_path):
    reads = tmp_path / "locus-matrix.tsv"
    reads.touch()
    check_counts_folder(tmp_path / "new", [reads])
    for folder, message in ((reads, "is a file"), (tmp_path, "is an input"), (tmp_path / "a" / "b", "does not exist")):
        with pytest.raises(FileError, match=message):
            check_counts_folder(folder, [reads])


def matched(**settings):
    return flatengine.match(example.GENOME, example.SMALL_RNA_READS, **settings)


def test_a_second_run_replaces_all_the_tables_of_the_first_or_none(tmp_path):
    def contents():
        return {path.name: path.read_bytes() for path in folder.iterdir()}

    folder, plain = tmp_path / "counts", matched(min_length=20)
    finish(write_counts(matched(annotation=example.ANNOTATION), folder))
    (folder / "notes.tsv").write_text("mine")
    before, cancelled = contents(), write_counts(plain, folder)
    next(progress for progress in cancelled if "feature" in progress.stage)
    cancelled.close()
    assert contents() == before
    finish(write_counts(plain, folder))
    assert set(before) - set(contents()) == {"classes-by-length.tsv"}
    assert [name for name, content in contents().items() if content == before[name]] == ["notes.tsv"]
