"""Runs the command line in forks of a process that has imported LiteLLM, which takes seconds each time.

Each command still has a process, a session, an environment and streams of its own, and ends as a program
does. `Command` is the tests' side, and `serve` is the process that forks.
"""

import atexit
import gc
import json
import os
import selectors
import signal
import socket
import subprocess
import sys
import threading
from functools import cache
from importlib import import_module
from pathlib import Path
from tempfile import NamedTemporaryFile

ROOT = Path(__file__).parent.parent
# These are slow to import too, and read no variable while they are imported.
PRELOADED = ["openai.resources", "judge_service.cli.many_files", "judge_service.calibration.calibrate"]

_starting = threading.Lock()


class Command:
    """A running `judge-service`, with the methods of `Popen`. Its streams are files, so it never blocks."""

    def __init__(self, *arguments, stdin="", **variables):
        self.returncode = None
        self._streams = [NamedTemporaryFile("a+b") for _ in range(3)]  # noqa: SIM115
        os.pwrite(self._streams[0].fileno(), stdin.encode(), 0)
        self._channel, theirs = socket.socketpair()
        with _starting, theirs:
            socket.send_fds(_server(), [b"."], [theirs.fileno(), *(file.fileno() for file in self._streams)])
        environment = os.environ | {name: str(value) for name, value in variables.items()}
        self._channel.sendall(json.dumps([list(map(str, arguments)), environment]).encode())
        self._channel.shutdown(socket.SHUT_WR)
        self.pid = self._receive()

    @property
    def stdout(self):
        return self._written(1)

    @property
    def stderr(self):
        return self._written(2)

    def poll(self, timeout=0):
        if self.returncode is None:
            with selectors.DefaultSelector() as selector:
                selector.register(self._channel, selectors.EVENT_READ)
                if selector.select(timeout):
                    self.returncode = self._receive()
        return self.returncode

    def wait(self, timeout=120):
        if self.poll(timeout) is None:
            self.kill()
            raise TimeoutError(f"the command is still running, and has said: {self.stderr}")
        return self.returncode

    def send_signal(self, number):
        if self.poll() is None:
            os.kill(self.pid, number)

    def terminate(self):
        self.send_signal(signal.SIGTERM)

    def kill(self):
        self.send_signal(signal.SIGKILL)

    def _receive(self):
        return int(self._channel.recv(10, socket.MSG_WAITALL))

    def _written(self, number):
        return Path(self._streams[number].name).read_text("utf-8")

    def __del__(self):
        for held in (self._channel, *self._streams):
            held.close()


@cache
def _server():
    ours, theirs = socket.socketpair()
    with theirs:
        process = subprocess.Popen([sys.executable, "-m", "tests.warm_command"], cwd=ROOT, stdin=theirs)
    atexit.register(process.wait)
    atexit.register(ours.close)
    return ours


def serve():
    from judge_service.__main__ import main
    from judge_service.judge.backends.live import load_litellm

    before = dict(os.environ)
    load_litellm().encoding.encode("")
    for name in PRELOADED:
        import_module(name)
    for_litellm = dict(os.environ.items() - before.items())
    gc.freeze()
    if (request := _fork_for_each_request(socket.socket(fileno=os.dup(0)))) is None:
        return
    arguments, environment = request
    os.environ.clear()
    os.environ.update(for_litellm | environment)
    sys.path[1:1] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
    sys.argv = ["judge-service", *arguments]
    main()


def _fork_for_each_request(requests):
    """Return a request in the process that is to run it, and None here once the tests are over."""
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    while descriptors := socket.recv_fds(requests, 1, 4)[1]:
        if os.fork() == 0:
            requests.close()
            return _start(*descriptors)
        for descriptor in descriptors:
            os.close(descriptor)
    return None


def _start(channel, *streams):
    """Fork again, so that this process can report how the command ended, even if that was by a signal."""
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    with socket.socket(fileno=channel) as tests, tests.makefile("rb") as sent:
        request = json.load(sent)
        if command := os.fork():
            tests.sendall(b"%10d" % command)
            tests.sendall(b"%10d" % os.waitstatus_to_exitcode(os.waitpid(command, 0)[1]))
            os._exit(0)
    os.setsid()
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    return request


if __name__ == "__main__":
    serve()
