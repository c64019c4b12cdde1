"""Which samples a rubric holds as its examples or tests. A judge's agreement on those proves nothing."""

import hashlib
from contextlib import suppress

from judge_service.errors import GradingError
from judge_service.graders.fields import reviewed_text
from judge_service.result import Result
from judge_service.rubric.model import Rubric
from judge_service.sample import parse_sample


def held_keys(rubric: Rubric) -> list[str]:
    """A short hash of each sample that the rubric holds, for its results to record."""
    judges = [metric.judge for metric in rubric.metrics.values() if metric.judge]
    keys = [_key(example.input, example.text) for judge in judges for example in judge.worked_examples]
    if any(metric.traits.judge == "always" for metric in rubric.metrics.values()):
        tests = (parse_sample(example.sample) for example in rubric.examples)
        keys += [_key(sample.input_text, sample.output) for sample in tests]
    return list(dict.fromkeys(keys))


def is_held(result: Result) -> bool:
    """Whether the rubric that scored this result holds its sample."""
    if not (held := result.setup.holds):
        return False
    sample, texts = result.sample, [result.sample.output]
    for setup in result.setup.metrics.values():
        with suppress(GradingError):
            thinking = bool((setup.asked or {}).get("thinking"))
            texts.append(reviewed_text(sample, setup.reviews or "output", thinking, readable=True))
    return any(_key(task, text) in held for text in texts for task in (sample.input_text, None))


def _key(task: str | None, text: str) -> str:
    words = [*(task or "").split(), "\0", *text.split()]
    return hashlib.sha256(" ".join(words).encode()).hexdigest()[:10]
