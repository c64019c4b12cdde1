"""How much faster two workers on Postgres finish a judge-bound job than one, and what killing one costs.

    python -m benchmarks.workers postgresql://postgres@127.0.0.1/postgres

It makes a database of its own on that server, and drops it. One worker is the `serve` process that takes the
job, and the second is a `worker`. The judge is scripted, on loopback. It exits 1 if the target is missed.
"""

import argparse
import os
import sys
import time
from collections.abc import Callable
from tempfile import TemporaryDirectory

from tests.jobs.cluster import JUDGED, Caller, Cluster, by_number, fresh_database, numbered
from tests.scripted_judge import MODEL, ScriptedJudge

TARGET = 1.8


def time_job(caller: Caller, word: str, count: int, halfway: Callable[[], None] | None = None) -> float:
    """The seconds from submitting to the report. It stops unless each result is there once, in its place."""
    started = time.monotonic()
    id_ = caller.submit(JUDGED, numbered(count, word))  # another word, so that nothing is in the cache
    if halfway:
        caller.when(id_, lambda job: job["done"] >= count / 2, seconds=3600)
        halfway()
    caller.when(id_, lambda job: job["finished"], seconds=3600)
    seconds = time.monotonic() - started
    caller.assert_whole(id_, count)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("server", help="the URL of a Postgres server")
    parser.add_argument("--samples", type=int, default=480)
    parser.add_argument("--latency", type=float, default=0.5, help="the judge's seconds a call")
    parser.add_argument("--concurrency", type=int, default=8, help="for each worker")
    given = parser.parse_args()

    for name in [name for name in os.environ if name.startswith("JUDGE_")]:
        del os.environ[name]
    with (
        TemporaryDirectory() as folder,
        fresh_database(given.server) as url,
        ScriptedJudge(by_number, given.latency) as judge,
        Cluster() as cluster,
    ):
        os.environ.update(JUDGE_DATABASE_URL=url, JUDGE_HOME=folder, JUDGE_MODEL=MODEL, JUDGE_URL=judge.url)
        os.environ["JUDGE_CONCURRENCY"] = str(given.concurrency)
        _, caller = cluster.serve()
        time_job(caller, "warm", given.concurrency)
        one = time_job(caller, "one", given.samples)
        second = cluster.worker()
        time_job(caller, "warmer", 6 * given.concurrency)
        two = time_job(caller, "two", given.samples)
        before = judge.calls
        killed = time_job(caller, "killed", given.samples, halfway=second.kill)
        repeated = judge.calls - before - given.samples

    print(f"{given.samples} samples, {given.latency} s a call, {given.concurrency} calls at once a worker")
    print(f"one worker          {one:6.1f} s")
    print(f"two workers         {two:6.1f} s   {one / two:.2f} times as fast (target {TARGET})")
    print(f"one killed halfway  {killed:6.1f} s   no result lost or doubled; {repeated} calls made again")
    sys.exit(one / two < TARGET)


if __name__ == "__main__":
    main()
