import pytest


@pytest.fixture(autouse=True)
def sample_data(monkeypatch, tmp_path):
    """Run in an empty folder, on the sample data."""
    monkeypatch.delenv("WSUB_DATA", raising=False)
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def write(tmp_path):
    def write(content, name="input.txt"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return write
