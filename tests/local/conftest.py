import sys
from importlib.machinery import ModuleSpec
from types import SimpleNamespace

import pytest

from judge_service.judge.backends import local
from tests.scripted_judge import ScriptedJudge


@pytest.fixture
def gguf(tmp_path):
    path = tmp_path / "model.gguf"
    path.write_bytes(b"GGUF weights")
    return path


@pytest.fixture
def llama(monkeypatch):
    """A scripted judge in llama.cpp's place. `started` holds the parameters of each start."""

    def params():
        return SimpleNamespace(
            **{name: SimpleNamespace() for name in ("model", "mmproj", "cpuparams", "cpuparams_batch")}
        )

    def server(given):
        scripted.started.append(given)
        return SimpleNamespace(listening_address=scripted.origin)

    module = SimpleNamespace(CommonParams=params, Server=server, __spec__=ModuleSpec("xllamacpp", None))
    monkeypatch.setitem(sys.modules, "xllamacpp", module)
    monkeypatch.setattr(local, "_engines", {})
    with ScriptedJudge() as scripted:
        scripted.started = []
        yield scripted
