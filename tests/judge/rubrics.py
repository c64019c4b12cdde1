"""Small judged rubrics, and samples for them."""

import asyncio
import json

from judge_service import Scorer
from judge_service.judge import JudgePool, Panel
from judge_service.judge.backends.base import Backend
from judge_service.judge.limits import Clock
from judge_service.settings import Settings

TONE = {
    "name": "tone",
    "metrics": {"tone": {"judge": {"criteria": {"tone": {"ask": "Is it kind?", "max": 10}}}}},
}


class SkippingClock(Clock):
    """It jumps ahead in place of waiting."""

    skipped = 0.0

    def now(self):
        return super().now() + self.skipped

    async def sleep(self, seconds):
        self.skipped += seconds
        await asyncio.sleep(0)


def unwaiting(rubric, clock=None, **given):
    """A scorer that waits out no back-off and no pause."""
    settings = Settings(**given)
    return Scorer(rubric, judge=Panel(settings, JudgePool(Backend(settings), clock or SkippingClock())))


def judged(criteria, **judge):
    return {"name": "judged", "metrics": {"judged": {"judge": {"criteria": criteria, **judge}}}}


def samples(count):
    return [{"id": index, "output": f"reply {index}"} for index in range(count)]


def write_run(folder, count):
    """The arguments of a `score` command on `count` samples."""
    (folder / "tone.json").write_text(json.dumps(TONE))
    (folder / "samples.jsonl").write_text("".join(json.dumps(sample) + "\n" for sample in samples(count)))
    return [
        "score",
        folder / "samples.jsonl",
        "--rubric",
        folder / "tone.json",
        "--out",
        folder / "out.jsonl",
    ]


def read_lines(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]
