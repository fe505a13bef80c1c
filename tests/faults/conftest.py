import shutil

import pytest

from tests.faults.study import JOBS, Study, contents, flatgui, write_inputs
from tests.window.conftest import _collected_by_hand, _private, make_window, window  # noqa: F401


@pytest.fixture(scope="session")
def untroubled(tmp_path_factory):
    """The study after both jobs, with nothing gone wrong."""
    study = Study(*map(tmp_path_factory.mktemp, ("data", "index", "results")))
    write_inputs(study.data)
    assert [flatgui(*study.command(job))[0] for job in JOBS] == [0, 0]
    return study


@pytest.fixture
def study(untroubled, tmp_path):
    """A copy of it, with the index and the earlier results."""
    return Study(*(shutil.copytree(folder, tmp_path / name) for name, folder in vars(untroubled).items()))


@pytest.fixture
def unharmed(study, untroubled):
    """Checks that inputs and results are those of the untroubled study, and that nothing is left beside them."""

    def check():
        assert contents(study.data) == contents(untroubled.data)
        assert contents(study.results) == contents(untroubled.results)

    return check
