import pytest

from tests.curation.lab import Lab


@pytest.fixture
def lab(catalog):
    with Lab(catalog.database_url) as lab:
        yield lab
