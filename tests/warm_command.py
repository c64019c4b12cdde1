"""Runs the command line in a fork of a process that has imported LiteLLM, which takes seconds each time.

Each command still has a process, an environment and streams of its own. This program reads a request a line,
and answers each with the command's exit code.
"""

import gc
import json
import os
import signal
import sys

from judge_service.__main__ import main
from judge_service.judge.backends.live import load_litellm

SECONDS = 120


def serve():
    before = dict(os.environ)
    load_litellm()
    for_litellm = dict(os.environ.items() - before.items())
    gc.freeze()
    for line in sys.stdin:
        if child := os.fork():
            print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
            continue
        request = json.loads(line)
        for number, path in enumerate(request["streams"]):
            os.dup2(os.open(path, os.O_WRONLY | os.O_APPEND if number else os.O_RDONLY), number)
        os.environ.clear()
        os.environ.update(for_litellm | request["environment"])
        sys.path[1:1] = filter(None, os.environ.get("PYTHONPATH", "").split(os.pathsep))
        sys.argv = ["judge-service", *request["arguments"]]
        signal.alarm(SECONDS)
        return main()
    return None


if __name__ == "__main__":
    serve()
