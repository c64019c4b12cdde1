"""The questions that the choice and answer graders hand to the judge when their rules give up."""

import json
import re
from collections import Counter
from statistics import fmean
from string import ascii_uppercase

from judge_service.graders.answer.comparison import Terms
from judge_service.graders.fields import field_text
from judge_service.graders.verdicts import counted_marks
from judge_service.judge import Panel, Question
from judge_service.judge.criterion import Criterion
from judge_service.reading.reply import reply_text
from judge_service.result import Mark, Usage, Verdict
from judge_service.sample import Sample

NONE = "none"

# A small judge leans towards yes, so by probabilities it must find a yes twice as likely as a no.
_CONFIRMED_ABOVE = 2 / 3
# Shorter words and single digits occur in any text. A Chinese character is a word by itself.
_TELLING_WORD = re.compile(r"[\u4e00-\u9fff]|[^\W\d\u4e00-\u9fff]{4,}|\d{2,}")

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
    share = _share_of_yes(counted_marks(verdicts, "same_answer"), above=0.5)
    if share and confirms_answers(panel) and not (answer and _are_numbers(answer, targets)):
        confirmed, confirmations = await confirm_answer(panel, question.texts[0], sample, targets, usage)
        if confirmed < share:  # The reason that a result shows is its first verdict's.
            return confirmed, confirmations + verdicts
        verdicts += confirmations
    return share, verdicts


def confirms_answers(panel: Panel) -> bool:
    """Whether a judged answer may take a second call. Older rubrics must get by on their cached verdicts."""
    return panel.format_version >= 3


async def confirm_answer(
    panel: Panel, text: str, sample: Sample, targets: list[str], usage: Usage
) -> tuple[float, list[Verdict]]:
    """The share of verdicts which find that the text itself holds a target, in whatever words.

    Shown the task and its reference, a judge tends to accept any text that says nothing against the
    reference, such as ":" or "Let's solve this step by step". Without the task it has only the text to go
    by. A text that has the target's own words needs no such check.
    """
    asked = _stems(sample.input_text or "")
    own_words = [_stems(target) - asked for target in targets]
    if any(words and len(words & _stems(text)) >= len(words) / 2 for words in own_words):
        return 1, []
    quoted = " or ".join(json.dumps(target, ensure_ascii=False) for target in targets)
    # The question is put together here, so the limit on the length of a rubric's texts does not apply.
    criterion = Criterion.model_construct(ask=f"Could some words of the text be another way to say {quoted}?")
    verdicts = await panel.ask(Question((text,), {}, {"holds_answer": criterion}), usage)
    return _share_of_yes(counted_marks(verdicts, "holds_answer"), above=_CONFIRMED_ABOVE), verdicts


def _share_of_yes(marks: list[Mark], above: float) -> float:
    return fmean(mark.level == "yes" and (mark.probability or 1) > above for mark in marks)


def _stems(text: str) -> set[str]:
    return {word[:4] for word in _TELLING_WORD.findall(text.casefold())}


def _are_numbers(answer: str, targets: list[str]) -> bool:
    """A number that the reply gives as its answer is plainly an answer, whether or not it is right."""
    return all(any(map(str.isdigit, text)) for text in (answer, *targets))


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
