import pytest

from fairweave.io import read_table


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """`read_table` of a file with this text, or these bytes."""
    path = tmp_path_factory.mktemp("tables") / "table.csv"

    def read(content, **options):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read
