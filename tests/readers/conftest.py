import json

import pytest

from tests.readers.saving import as_lines


@pytest.fixture
def save(tmp_path, monkeypatch):
    """Write a file: bytes and text as they are, a list as JSON Lines, and an object as JSON."""
    monkeypatch.chdir(tmp_path)

    def write(content, name="run"):
        if isinstance(content, list | dict):
            content = as_lines(content) if isinstance(content, list) else json.dumps(content, indent=1)
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path.relative_to(tmp_path)

    return write
