import pytest


@pytest.fixture(scope="session")
def saved(tmp_path_factory):
    """Saves synthetic content and gives its path."""
    path = tmp_path_factory.mktemp("logs") / "synthetic.log"

    def save(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save
