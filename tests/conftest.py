import compileall
import os
import re
import signal
import socket
import subprocess
import threading
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import settings

from tests.scripted_judge import MODEL, ScriptedJudge
from tests.warm_command import Command

ROOT = Path(__file__).parent.parent

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=100)
settings.load_profile("seeded")

# A script that starts pytest with `&` makes it ignore Ctrl-C, and the commands under test would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_sessionstart(session):
    """Where Python is told to write no bytecode, every process under test would compile the package anew."""
    if not hasattr(session.config, "workerinput"):
        compileall.compile_dir(ROOT / "judge_service", quiet=2)


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Keep each test away from the user's settings, keys and cache."""
    for name in list(os.environ):
        if name.startswith(("JUDGE_", "OPENAI_", "AZURE_", "ANTHROPIC_", "GEMINI_", "GOOGLE_")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("JUDGE_HOME", str(tmp_path / "home"))
    return tmp_path / "home"


@pytest.fixture
def judge(home, monkeypatch):
    """A scripted judge on loopback, set as this test's judge."""
    with ScriptedJudge() as scripted:
        monkeypatch.setenv("JUDGE_MODEL", MODEL)
        monkeypatch.setenv("JUDGE_URL", scripted.url)
        yield scripted


@pytest.fixture
def cli(home):
    """Run the command line as a user would, from the repository's root."""

    def run(*arguments, stdin=""):
        command = Command(*arguments, stdin=stdin)
        done = subprocess.CompletedProcess(arguments, command.wait(), command.stdout, command.stderr)
        assert "Traceback" not in done.stderr, done.stderr
        return done

    return run


def without_origin(results):
    """Only the command line knows where a file lay."""
    return re.sub(r',"origin":\{[^{}]*\}', "", results)


@pytest.fixture
def start_service(home):
    """Start the service in a thread, with the variables that are set by then, and return its URL."""
    import uvicorn

    from judge_service.api.app import create_app

    def start():
        listener = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        server = uvicorn.Server(uvicorn.Config(create_app(), log_config=None, ws="none"))
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        stack.callback(thread.join, 30)
        stack.callback(setattr, server, "should_exit", True)
        return f"http://127.0.0.1:{listener.getsockname()[1]}"

    with ExitStack() as stack:
        yield start
