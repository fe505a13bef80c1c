import pytest

import flatengine
from flatresources import example
from flatresources.example import virus


@pytest.fixture(scope="session")
def matched():
    return flatengine.match(str(example.GENOME), str(example.SMALL_RNA_READS), annotation=str(example.ANNOTATION))


@pytest.fixture(scope="session")
def called():
    return flatengine.match(virus.GENOME, virus.READS, annotation=virus.ANNOTATION)


@pytest.fixture(scope="session")
def placed():
    return flatengine.place(example.GENOME, *example.RNA_SEQ_READS, annotation=example.ANNOTATION)
