import pytest

from tests.history.nights import recorded


@pytest.fixture
def night(tmp_path):
    with recorded(tmp_path / "history.db") as made:
        yield made
