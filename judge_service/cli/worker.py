"""`judge-service worker`."""

import signal
import time
from contextlib import suppress

from judge_service.cli import options
from judge_service.cli.terminal import note


def worker(
    judge: options.Judge = None, judge_url: options.JudgeUrl = None, concurrency: options.Concurrency = None
) -> None:
    """Work on jobs, and answer no HTTP.

    It shares jobs with every `serve` and `worker` that has the same JUDGE_DATABASE_URL, or without one, the
    same JUDGE_HOME. Ctrl-C or SIGTERM finishes the calls in hand.

    \b
    JUDGE_DATABASE_URL=postgresql://judge@db/judge judge-service worker --concurrency 32
    """
    from judge_service.api.jobs import make_jobs
    from judge_service.api.service import Service
    from judge_service.api.settings import ServiceSettings
    from judge_service.settings import load_settings

    settings = load_settings(ServiceSettings, model=judge or None, url=judge_url, concurrency=concurrency)
    jobs = make_jobs(Service(settings))
    place = jobs.open()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    jobs.start()
    with suppress(KeyboardInterrupt):
        jobs.working.wait()
        note(f"Working on the jobs in {place}.")
        while True:
            time.sleep(3600)
    note("Finishing the calls in hand.")
    jobs.stop()
