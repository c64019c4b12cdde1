"""Reading a criterion that is a plain count, such as "in exactly two sentences", as checks.

It reads English, and only where every word of the criterion is accounted for. A count that was misread
would blame a judge that is right, so all that is unclear is left to the judge.
"""

import re
from functools import lru_cache
from typing import Any, NamedTuple

from judge_service.graders.rule.checklist import Checklist, explain, holds
from judge_service.patterns import TimeLimit
from judge_service.result import CountCheck, CriterionResult
from judge_service.sample import Sample

_SMALL = """one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen
    seventeen eighteen nineteen"""
_TENS = "twenty thirty forty fifty sixty seventy eighty ninety"
_NUMBERS = {"single": 1} | {word: n for n, word in enumerate(_SMALL.split(), 1)}
_NUMBERS |= {word: 10 * n for n, word in enumerate(_TENS.split(), 2)}
# The words that may stand around a count: those that add nothing, and those that only a judge can weigh.
_FILLER = """a all an and answer but consisting do in into just keep length limit long of only reply response
    restrict so structure this to total use using with within write"""
_FILLERS = frozenset(_FILLER.split())
_QUALIFIERS = frozenset(
    {"complete", "complex", "compound", "paragraph", "short", "simple", "structured", "succinct"}
)

_COUNT = re.compile(
    rf"""\b(?: (?P<max> no\ more\ than | not\ more\ than | at\ most | up\ to | a\ maximum\ of
                      | (?:without|not)\ exceeding )
             | (?P<below> fewer\ than | less\ than | under )
             | (?P<min> at\ least | no\ fewer\ than | no\ less\ than | a\ minimum\ of )
             | (?P<exactly> exactly | precisely ) )?
        \ ?\b (?P<number> [1-9]\d{{0,4}} | {"|".join(_NUMBERS)} )
        (?: ,?\ (?P<kind> {"|".join(sorted(_QUALIFIERS))} ) )?
        [ -] (?P<unit> word | sentence | paragraph | line ) s?\b
        (?P<or_less> \ or\ (?:less|fewer) | \ limit )?""",
    re.VERBOSE,
)
# "Within four sentences" and "limit it to four" allow fewer, but "within a four-sentence reply" does not.
_ALLOWS_FEWER = re.compile(r"\b(?:within|(?:limit|restrict|keep)\b.* to) $")
# Names for the whole reply. "The answer", or the pronoun in "answer it", may stand for one part of it.
_THE_REPLY = re.compile(
    r"\b(?:(?:keep|limit|do) it|your (?:answer|description)"
    r"|(?:the|your) (?:reply|response)|(?<=response )that includes)\b"
)
_EACH_AFTER = re.compile(r" (?:(?:for|on|about|in|to describe) (?:each|every)\b|per\b|apiece|each\b(?! \w))")
_EACH_BEFORE = re.compile(r"\b(?:each|every)\b[^.;]*$")
_WORD = re.compile(r"[^\s.,;:'\"]+")


class StatedCount(NamedTuple):
    """A criterion's checks. It is `qualified` if it asks for more, as "one simple sentence" does."""

    checklist: Checklist
    qualified: bool


def check_count(judged: CriterionResult, text: str, sample: Sample, decide: bool) -> CriterionResult:
    """Add what code finds to the result of a sample's own criterion, if that is a plain count.

    Args:
        judged: The criterion, as the judge marked it.
        text: The text under review.
        sample: Its sample.
        decide: Whether the count's value and reason replace the judge's.
    """
    if judged.ask is None or (stated := read_count(judged.ask, sample.input_text or "")) is None:
        return judged
    outcome = stated.checklist.run(list(stated.checklist.given), text, sample, TimeLimit(), loose=False)
    fits, reason = holds(outcome), explain(outcome)
    settles = not (fits and stated.qualified)  # One sentence may still be no simple one.
    contradicted = settles and (judged.value < 0.5 if fits else judged.value > 0.5)
    update: dict[str, Any] = {"count": CountCheck(holds=fits, reason=reason, contradicted=contradicted)}
    if decide and settles:
        update |= {"value": float(fits), "reason": reason, "values": None}
    return judged.model_copy(update=update)


def read_count(criterion: str, task: str = "") -> StatedCount | None:
    """Read a criterion as a count of the whole reply.

    Args:
        criterion: Its text.
        task: What the model was asked, of which the criterion may be a fragment.

    Returns:
        The checks, or None if the criterion is anything else, or the task puts its meaning in doubt.
    """
    text = " ".join(criterion.lower().split())
    stated = _read_alone(text) if len(text) <= 200 else None
    return None if stated and any(_is_in_doubt(found, task) for found in _COUNT.finditer(text)) else stated


@lru_cache(maxsize=4096)  # The same criteria come with every reply to a task.
def _read_alone(text: str) -> StatedCount | None:
    checks: dict[str, Any] = {}
    for found in _COUNT.finditer(text):
        key, relation = f"{found['unit']}s", _relation(found)
        if relation is None or key in checks:
            return None
        checks[key] = {relation: _number(found)}
    rest = _WORD.findall(_COUNT.sub(" ", _THE_REPLY.sub("", text)))
    if not checks or not (_FILLERS | _QUALIFIERS).issuperset(rest):
        return None
    # In "three sentences of five words", the words are those of each sentence.
    if len(checks) > 1 and next(iter(checks.values())) != {"exactly": 1} and "total" not in rest:
        return None
    qualified = not _QUALIFIERS.isdisjoint(_WORD.findall(_COUNT.sub(r" \g<kind> ", text)))
    return StatedCount(Checklist.model_validate(checks), qualified)


def _number(found: re.Match[str]) -> int:
    return _NUMBERS.get(found["number"]) or int(found["number"])


def _relation(found: re.Match[str]) -> str | None:
    if stated := next((key for key in ("max", "below", "min", "exactly") if found[key]), None):
        return stated
    is_adjective = found.string[found.start("unit") - 1] == "-"
    if found["or_less"] or (not is_adjective and _ALLOWS_FEWER.search(found.string[: found.start("number")])):
        return "max"
    # "In 100 words" means about 100.
    return None if found["unit"] == "word" and _number(found) > 20 else "exactly"


def _is_in_doubt(found: re.Match[str], task: str) -> bool:
    """Whether the task gives this unit only other numbers, or gives this count to each of several things."""
    task = " ".join(task.lower().split())
    of_unit = [match for match in _COUNT.finditer(task) if match["unit"] == found["unit"]]
    same = [match for match in of_unit if _number(match) == _number(found)]
    return bool(of_unit) and all(
        _EACH_AFTER.match(task, match.end())
        or _EACH_BEFORE.search(task[max(0, match.start() - 200) : match.start()])
        for match in same
    )
