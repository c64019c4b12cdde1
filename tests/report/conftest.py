import json
from types import SimpleNamespace

import pytest

from judge_service.cli import main


@pytest.fixture
def command(capsys, monkeypatch):
    """Run the command line in this process, which is quicker than `cli` where nothing is scored."""

    def run(*words):
        monkeypatch.setattr("sys.argv", ["judge-service", *map(str, words)])
        with pytest.raises(SystemExit) as ended:
            main()
        out, err = capsys.readouterr()
        parsed = json.loads(out) if "--json" in words and out else None
        return SimpleNamespace(code=ended.value.code or 0, out=out, err=err, json=parsed)

    return run
