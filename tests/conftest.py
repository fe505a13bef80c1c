import os
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import flatengine
from flatengine.core.jobs import Workers, finish
from flatengine.genome.index import open_genome
from tests import experiments

os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, suppress_health_check=HealthCheck)
settings.load_profile("quick")


@pytest.fixture(scope="session", autouse=True)
def _own_data_folder(tmp_path_factory):
    """No test, and no process that a test starts, writes to the user's log."""
    os.environ["FLATGUI_DATA"] = str(tmp_path_factory.mktemp("data folder"))


@pytest.fixture(scope="session")
def shared():
    """The folder of public data files that lies beside some checkouts."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the public data files are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def workers():
    with ThreadPoolExecutor(2) as executor:
        yield Workers(executor, 2)


@pytest.fixture(scope="session")
def placed_groups(tmp_path_factory):
    """A run of `tests.experiments.genes_experiment`."""
    folder = tmp_path_factory.mktemp("placed groups")
    sheet = experiments.genes_experiment(folder)
    return flatengine.place(
        folder / "genome.fa", samples=sheet, annotation=folder / "genes.gtf", out=folder / "study.run"
    )


@pytest.fixture(scope="session")
def matched_groups(tmp_path_factory):
    """A run of `tests.experiments.small_rna_experiment`."""
    folder = tmp_path_factory.mktemp("matched groups")
    return flatengine.match(folder / "genome.fa", samples=experiments.small_rna_experiment(folder))


@pytest.fixture(scope="session")
def make_genome(tmp_path_factory, workers):
    """Index {name: sequence}. The FASTA file is the genome's `path`."""

    def make(contigs, step=None):
        folder = tmp_path_factory.mktemp("genome")
        path = folder / "genome.fa"
        path.write_text("".join(f">{name}\n{sequence}\n" for name, sequence in contigs.items()))
        return finish(open_genome(path, workers, folder / "index", step))

    return make


@pytest.fixture(scope="session")
def splicing_study(tmp_path_factory):
    """The folder of a simulated experiment with every kind of splicing event, and its genes."""
    from tests.splicing_study import write_study

    folder = tmp_path_factory.mktemp("splicing")
    return folder, write_study(folder)


@pytest.fixture(scope="session")
def spliced(splicing_study):
    """Its run, without the annotation."""
    folder, _ = splicing_study
    return flatengine.place(folder / "genome.fa", samples=folder / "samples.tsv", out=folder / "study.run")
