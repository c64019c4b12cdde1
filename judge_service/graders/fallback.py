"""The two questions that the choice and answer graders hand to the judge when their rules give up."""

from collections import Counter
from statistics import fmean
from string import ascii_uppercase

from judge_service.graders.answer.comparison import Terms
from judge_service.graders.fields import field_text
from judge_service.graders.judge import counted_marks
from judge_service.judge import Panel, Question
from judge_service.judge.criterion import Criterion
from judge_service.reading.reply import reply_text
from judge_service.result import Mark, Usage, Verdict
from judge_service.sample import Sample

NONE = "none"

_READ_CHOICE = (
    "Report which option the text finally commits to, right or wrong. Do not answer the question yourself. "
    "A text that stops short, refuses or leaves several open commits to none."
)
_SAME_ANSWER = (
    "The text answers a task. Compare its final answer with the reference, and do not solve the task "
    "yourself. It is correct if it names the same person, thing, place, time or value, even in other "
    "words, in a shorter or longer form, in another language or notation, or with added detail. "
    "It is wrong if it names a different one, however similar or plausible, gives none, or hedges "
    "between several."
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
    question = Question(
        (reply_text(sample),), _question(sample, letters), criteria, instructions=_READ_CHOICE
    )
    verdicts = await panel.ask(question, usage)
    # Where each option had a call of its own, the nth marks of all of them are one reading.
    readings = [
        _reading(dict(zip(criteria, marks, strict=True)))
        for marks in zip(*(counted_marks(verdicts, name) for name in criteria), strict=False)
    ]
    reading, votes = Counter(readings).most_common(1)[0]
    return reading if votes > len(readings) / 2 else None, verdicts


async def judge_answer(
    panel: Panel, sample: Sample, answer: str | None, targets: list[str], terms: Terms, usage: Usage
) -> tuple[float, list[Verdict]]:
    """The share of verdicts that take `answer`, or with None the whole output, to be the target."""
    context = _question(sample) | {"targets" if len(targets) > 1 else "target": "\n".join(targets)}
    if panel.format_version == 1 and panel.asking.marks == "reasoned":
        ask, levels = (
            "Are the text's answer and the reference different, or the same?",
            {"yes": "same", "no": "different"},
        )
    else:
        ask, levels = "Does the text give the same answer as the reference?", None
    criteria = {"same_answer": Criterion(ask=f"{ask} {_allowance(terms)}".strip(), levels=levels)}
    question = Question((answer or reply_text(sample),), context, criteria, instructions=_SAME_ANSWER)
    verdicts = await panel.ask(question, usage)
    # An answer is right or wrong, so from probabilities the likelier mark counts, and a tie earns nothing.
    marks = counted_marks(verdicts, "same_answer")
    return fmean(mark.level == "yes" and mark.probability != 0.5 for mark in marks), verdicts


def _reading(marks: dict[str, Mark]) -> str | None:
    if one := marks.get("option"):
        return None if one.level == NONE else one.level
    return "".join(sorted(name[-1] for name, mark in marks.items() if mark.level == "yes")) or None


def _allowance(terms: Terms) -> str:
    """The judge is held to what the rules allow."""
    said = []
    if terms.tolerance:
        said.append(f"A number within {terms.tolerance * 100:g}% of the reference is the same.")
    if terms.decimals:
        said.append(f"Numbers that agree when rounded to {terms.decimals} decimal places are the same.")
    return " ".join(said)


def _question(sample: Sample, letters: str = ascii_uppercase) -> dict[str, str]:
    return {name: text for name in ("input", "choices") if (text := field_text(sample, name, letters))}
