import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from judge_service.cli import main


@pytest.fixture
def rubric(monkeypatch, capsys):
    """Run `judge-service rubric ...` in this process, which imports LiteLLM only once."""
    monkeypatch.chdir(Path(__file__).parents[2])

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["judge-service", "rubric", *map(str, arguments)])
        with pytest.raises(SystemExit) as ending:
            main()
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ending.value.code, out=out, err=err)

    return run


@pytest.fixture
def write(tmp_path):
    def write(text, name="mine.yaml"):
        (tmp_path / name).write_text(text, "utf-8")
        return tmp_path / name

    return write
