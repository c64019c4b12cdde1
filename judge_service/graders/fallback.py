"""The two questions that the choice and answer graders hand to the judge when their rules give up."""

from judge_service.judge import Panel
from judge_service.result import Usage, Verdict
from judge_service.sample import Sample


async def judge_choice(
    panel: Panel, sample: Sample, letters: str, several: bool, usage: Usage
) -> tuple[str | None, list[Verdict]]:
    """The options that the output commits to, sorted and joined, or None. The judge never sees the target."""
    raise NotImplementedError


async def judge_answer(
    panel: Panel, sample: Sample, answer: str | None, usage: Usage
) -> tuple[float, list[Verdict]]:
    """The share of verdicts that take `answer`, or with None the whole output, to be the target."""
    raise NotImplementedError
