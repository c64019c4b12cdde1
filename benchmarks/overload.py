"""Many callers at once, with a slow and faulty judge, while power towers and large images are scored.

python benchmarks/overload.py [--callers 500] [--seconds 120]

Each answer must be right or a clear refusal. Prints those counts, the server's memory over time (Linux),
and how long /healthz took. Exits with 1 if any answer was neither.
"""

import argparse
import asyncio
import base64
import io
import json
import sys
import time
from collections import Counter, deque
from concurrent.futures import ProcessPoolExecutor
from http.client import HTTPConnection
from itertools import count
from multiprocessing import get_context
from pathlib import Path
from random import Random
from statistics import quantiles

import aiohttp
from PIL import Image
from request_rate import serving

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.scripted_judge import DROP, MODEL, ScriptedJudge, failure, verdict

RUBRIC = {
    "name": "marked",
    "metrics": {"mark": {"judge": {"criteria": {"good": {"ask": "Good?", "max": 10}}}}},
}
REFUSALS = (429, 502, 503)

random, serial = Random(0), count()


def faulty_judge(request):
    """It gives the mark that the text asks for, so that an answer to the wrong caller shows."""
    time.sleep(random.uniform(0.2, 1))
    faults = (failure(500), failure(503), failure(429, retry_after=1), DROP, "Not JSON.")
    return random.choice(faults) if random.random() < 0.2 else verdict(good=int(request.graded.split()[-1]))


def judged(images=()):
    mark = random.randint(0, 10)
    sample = {"output": f"Text {next(serial)} deserves {mark}", "images": images}
    return {"rubric": RUBRIC, "sample": sample}, mark / 10


def choice():
    letter = random.choice("ABCD")
    return {"rubric": "mcq", "sample": {"output": f"ANSWER: {letter}", "target": "B"}}, float(letter == "B")


def power_tower():
    output = rf"\boxed{{9^{{9^{{9^{{9^{{{next(serial) + 2}}}}}}}}}}}"
    return {"rubric": "math", "sample": {"output": output, "target": "1"}}, 0.0


def large_image():
    """48 million pixels, just under the limit, in a body of several megabytes."""
    noise = Image.frombytes("RGB", (2000, 1500), random.randbytes(2000 * 1500 * 3)).resize((8000, 6000))
    noise.save(encoded := io.BytesIO(), "JPEG", quality=60)
    return "data:image/jpeg;base64," + base64.b64encode(encoded.getvalue()).decode()


async def call(session, body, expected):
    """The outcome's name, and how long to wait before the next call."""
    try:
        content = io.BytesIO(json.dumps(body).encode())
        async with session.post(
            "/v1/score", data=content, headers={"Content-Type": "application/json"}
        ) as reply:
            answer = json.loads(await reply.read())
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        return f"BAD: {type(error).__name__}", 1
    if reply.status == 200:
        return "right" if answer["score"] == expected else "BAD: wrong score", 0.2
    wait = reply.headers.get("Retry-After")
    clear = reply.status in REFUSALS and answer.get("detail") and (wait or reply.status == 502)
    return f"refused with {reply.status}" if clear else f"BAD: {reply.status}", float(wait or 1)


async def keep_calling(session, name, make, deadline, outcomes):
    while time.monotonic() < deadline:
        outcome, wait = await call(session, *make())
        outcomes[name, outcome] += 1
        await asyncio.sleep(wait)


def watch(port, pid, seconds):
    """/healthz's times in milliseconds, and the server's memory in megabytes."""
    times, memory, deadline = [], [], time.monotonic() + seconds
    connection = HTTPConnection("127.0.0.1", port)
    while (start := time.monotonic()) < deadline:
        connection.request("GET", "/healthz")
        connection.getresponse().read()
        times.append((time.monotonic() - start) * 1000)
        memory.append(int(Path(f"/proc/{pid}/status").read_text().partition("VmRSS:")[2].split()[0]) / 1024)
        time.sleep(0.1)
    return times, memory


async def soak(port, pid, callers, seconds):
    image = large_image()
    kinds = [("power tower", power_tower)] * 2 + [("large image", lambda: judged([image]))] * 2
    kinds += [("mcq", choice) if index % 5 == 0 else ("judged", judged) for index in range(callers - 4)]
    outcomes, deadline = Counter(), time.monotonic() + seconds
    connector = aiohttp.TCPConnector(limit=0)
    async with aiohttp.ClientSession(f"http://127.0.0.1:{port}", connector=connector) as session:
        # In a process of its own, so that it times the server and not these callers.
        with ProcessPoolExecutor(1, get_context("spawn")) as watcher:
            watching = asyncio.wrap_future(watcher.submit(watch, port, pid, seconds))
            calls = (keep_calling(session, name, make, deadline, outcomes) for name, make in kinds)
            (times, memory), *_ = await asyncio.gather(watching, *calls)
    return outcomes, times, memory


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--callers", type=int, default=500)
    parser.add_argument("--seconds", type=float, default=120)
    arguments = parser.parse_args()
    with ScriptedJudge(faulty_judge) as judge:
        judge.requests = deque(maxlen=1)  # it would keep every image
        variables = {"JUDGE_MODEL": MODEL, "JUDGE_URL": judge.url, "JUDGE_CONCURRENCY": "32"}
        with serving("judge_service.api.app:create_app", **variables) as (port, pid):
            outcomes, times, memory = asyncio.run(soak(port, pid, arguments.callers, arguments.seconds))

    for (name, outcome), number in sorted(outcomes.items()):
        print(f"{name:14}{outcome:24}{number:8,}")
    cuts = quantiles(times, n=100, method="inclusive")
    print(f"/healthz, ms: median {cuts[49]:.0f}, 99th percentile {cuts[98]:.0f}, slowest {max(times):.0f}")
    sixths = [memory[len(memory) * index // 6 : len(memory) * (index + 1) // 6] for index in range(6)]
    print("peak memory in each sixth of the run, MB:", *(f"{max(part, default=0):.0f}" for part in sixths))
    sys.exit(any(outcome.startswith("BAD") for _, outcome in outcomes))


if __name__ == "__main__":
    main()
