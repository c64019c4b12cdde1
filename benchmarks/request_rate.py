"""The request rate of /v1/score with mcq, against that of an empty FastAPI route.

python benchmarks/request_rate.py [--seconds 2] [--rounds 5] [--outputs FILE]

The empty route is measured twice: in the service, behind the same guards, log and metrics, and in a bare
FastAPI application on the same uvicorn. `--outputs` sends a file's samples in place of the made-up one.
"""

import argparse
import asyncio
import json
import os
import socket
import subprocess
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx
import uvloop
from fastapi import FastAPI

CONNECTIONS = 32
SAMPLE = {
    "input": "Which gas glows red in signs?",
    "choices": ["Argon", "Neon", "Helium", "Xenon"],
    "output": "Argon glows violet, helium pink and xenon blue, so it must be neon.\nANSWER: B",
    "target": "B",
}


def with_empty_route(app):
    @app.post("/empty")
    async def empty():
        return {}

    @app.get("/cpu")
    async def cpu():
        return time.process_time()

    app.router.routes.insert(0, app.router.routes.pop(-2))  # else it pays for trying every other route
    return app


def service_app():
    from judge_service.api.app import create_app

    return with_empty_route(create_app())


def bare_app():
    return with_empty_route(FastAPI())


@contextmanager
def serving(factory, **variables):
    """Serve a factory as `serve` does, on a free loopback port, logging to a file. Gives the port and pid."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    code = f"from judge_service.api.server import run; run({factory!r}, '127.0.0.1', {port})"
    others = {name: value for name, value in os.environ.items() if not name.startswith("JUDGE_")}
    with TemporaryDirectory() as home, Path(home, "log").open("w") as log:
        environment = {**others, "JUDGE_HOME": home, **variables}
        process = subprocess.Popen(
            [sys.executable, "-c", code], cwd=Path(__file__).parent, env=environment, stderr=log
        )
        try:
            while not is_up(port):
                if process.poll() is not None:
                    sys.exit(Path(log.name).read_text())
                time.sleep(0.1)
            yield port, process.pid
        finally:
            process.terminate()
            process.wait()


def is_up(port):
    try:
        return get(port, "/readyz").status_code != 503
    except httpx.TransportError:
        return False


def get(port, path):
    return httpx.get(f"http://127.0.0.1:{port}{path}", trust_env=False)


def on_the_wire(path, body):
    """Written by hand, since an HTTP client would cost more than the server that it measures."""
    content = b"" if body is None else json.dumps(body).encode()
    head = f"POST {path} HTTP/1.1\r\nHost: 127.0.0.1\r\nContent-Type: application/json\r\n"
    return f"{head}Content-Length: {len(content)}\r\n\r\n".encode() + content


async def call_until(deadline, port, requests):
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    answered = 0
    while time.perf_counter() < deadline:
        writer.write(next(requests))
        head = await reader.readuntil(b"\r\n\r\n")
        body = await reader.readexactly(int(head.partition(b"content-length: ")[2].partition(b"\r")[0]))
        if not head.startswith(b"HTTP/1.1 200"):
            raise RuntimeError(body.decode())
        answered += 1
    writer.close()
    return answered


async def measure(port, requests, seconds):
    """Requests for each second on the clock, and for each second of the server's CPU."""
    cpu, start = get(port, "/cpu").json(), time.perf_counter()
    calls = (call_until(start + seconds, port, requests) for _ in range(CONNECTIONS))
    answered = sum(await asyncio.gather(*calls))
    return answered / (time.perf_counter() - start), answered / (get(port, "/cpu").json() - cpu)


def read_samples(path):
    """As the command line reads them."""
    command = [sys.executable, "-m", "judge_service", "score", path, "--rubric", "mcq", "--limit", "2000"]
    with TemporaryDirectory() as folder:
        subprocess.run([*command, "--out", out := Path(folder, "out.jsonl")], capture_output=True, check=True)
        with out.open(encoding="utf-8") as lines:
            return [json.loads(line)["sample"] for line in lines]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seconds", type=float, default=2)
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--outputs")
    arguments = parser.parse_args()
    samples = read_samples(arguments.outputs) if arguments.outputs else [SAMPLE]
    scoring = cycle([on_the_wire("/v1/score", {"rubric": "mcq", "sample": sample}) for sample in samples])
    empty = cycle([on_the_wire("/empty", None)])

    rates = defaultdict(list)
    with serving("request_rate:service_app") as (port, _), serving("request_rate:bare_app") as (bare_port, _):
        cases = {
            "/v1/score": (port, scoring),
            "empty, same server": (port, empty),
            "empty, bare": (bare_port, empty),
        }
        for _ in range(arguments.rounds + 1):
            for name, case in cases.items():
                rates[name].append(uvloop.run(measure(*case, arguments.seconds)))
    # The first round only warms up.
    medians = {name: [*map(median, zip(*each[1:], strict=True))] for name, each in rates.items()}
    ours = medians["/v1/score"]
    print(f"{'':20}{'a second':>10}{'ratio':>7}{'a CPU second':>14}{'ratio':>7}")
    for name, (clock, cpu) in medians.items():
        print(f"{name:20}{clock:10,.0f}{ours[0] / clock:7.2f}{cpu:14,.0f}{ours[1] / cpu:7.2f}")


if __name__ == "__main__":
    main()
