from datetime import date

import pytest

from catalog.demo_feeds import write_feeds


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """Each source's demo documents, oldest first, for a demo on 2027-01-02."""
    directory = tmp_path_factory.mktemp("samples")
    write_feeds(directory, date(2027, 1, 2))
    return {folder.name: sorted(folder.iterdir()) for folder in directory.iterdir()}
