"""The two questions that the choice and answer graders hand to the judge when their rules give up."""

from collections import Counter
from statistics import fmean

from judge_service.extract.thinking import reply_span
from judge_service.graders.text import field_text
from judge_service.judge import Panel, write_prompt
from judge_service.result import Usage, Verdict
from judge_service.rubric.graders import Criterion, JudgeSpec
from judge_service.sample import Sample

NONE = "none"

_READ_CHOICE = (
    "Report which option the text finally commits to, right or wrong. Do not answer the question yourself. "
    "A text that stops short, refuses or leaves several open commits to none."
)
_SAME_ANSWER = JudgeSpec(
    instructions=(
        "The text answers a task. Compare its final answer with the reference, and do not solve the task "
        "yourself. It is correct if it names the same person, thing, place, time or value, even in other "
        "words, in a shorter or longer form, in another language or notation, or with added detail. "
        "It is wrong if it names a different one, however similar or plausible, gives none, or hedges "
        "between several."
    ),
    criteria={
        "same_answer": Criterion(
            ask="Are the text's answer and the reference different, or the same?",
            levels={"yes": "same", "no": "different"},
        )
    },
)


async def judge_choice(
    panel: Panel, sample: Sample, letters: str, several: bool, usage: Usage
) -> tuple[str | None, list[Verdict]]:
    """The options that the output commits to, sorted and joined, or None. The judge never sees the target.

    A panel's reading is the one that most of its verdicts give.
    """
    if several:
        criteria = {
            f"option_{letter}": Criterion(ask=f"Does it commit to option {letter}?") for letter in letters
        }
    else:
        criteria = {"option": Criterion(ask="Which option does it commit to?", levels=[NONE, *letters])}
    spec = JudgeSpec(instructions=_READ_CHOICE, criteria=criteria)
    prompt = write_prompt(spec, _reply(sample), _context(sample, "input", "choices"), criteria)
    verdicts = await panel.ask(prompt, usage)
    reading, votes = Counter(map(_reading, verdicts)).most_common(1)[0]
    return reading if votes > len(verdicts) / 2 else None, verdicts


async def judge_answer(
    panel: Panel, sample: Sample, answer: str | None, usage: Usage
) -> tuple[float, list[Verdict]]:
    """The share of verdicts that take `answer`, or with None the whole output, to be the target."""
    context = _context(sample, "input")
    targets = sample.target if isinstance(sample.target, list) else [sample.target]
    context["targets" if len(targets) > 1 else "target"] = "\n".join(map(str, targets))
    prompt = write_prompt(_SAME_ANSWER, answer or _reply(sample), context, _SAME_ANSWER.criteria)
    verdicts = await panel.ask(prompt, usage)
    return fmean(verdict.marks["same_answer"].mark for verdict in verdicts), verdicts


def _reading(verdict: Verdict) -> str | None:
    if one := verdict.marks.get("option"):
        return None if one.level == NONE else one.level
    return "".join(sorted(name[-1] for name, mark in verdict.marks.items() if mark.mark)) or None


def _reply(sample: Sample) -> str:
    return sample.output[slice(*reply_span(sample.output))].strip()


def _context(sample: Sample, *names: str) -> dict[str, str]:
    return {name: text for name in names if (text := field_text(sample, name))}
