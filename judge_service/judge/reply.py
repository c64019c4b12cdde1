"""Reading the marks in a judge's reply.

Anything that is not clearly the judge's own, complete verdict is rejected.
"""

import math
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from judge_service.judge.loose_json import Conflict, find_objects, restore
from judge_service.judge.prompts.prompt import Prompt
from judge_service.reading.marks import has_closing_tag
from judge_service.reading.reply import after_thinking
from judge_service.result import Mark

MARK_KEYS = ("mark", "score", "rating")
REASON_KEYS = ("reason", "reasoning", "explanation")

# If the allowed answers have less probability than this, the judge is not answering the question at all, and
# its reply is not cached.
MIN_PROBABILITY_OF_ANSWERS = 0.1

Marks = dict[str, Mark]

_WORDS = {"yes": "Yes", "no": "No"} | dict.fromkeys(["part", "partly", "partial", "partially"], "Partly")
_TURKISH = {"EVET": "Yes", "KISMEN": "Partly", "HAYIR": "No"}
_NUMBER = re.compile(r"(-?\d{1,9}(?:\.\d{1,17})?)(?:\s*(?:/|out of)\s*(\d{1,9}(?:\.\d{1,17})?))?")
_THINKING = re.compile(r"[<\[]think(?:ing)?[>\]]", re.IGNORECASE)
_MINORITY = re.compile(r", of the (\d+%) that the allowed marks hold\Z")
_CODE_FENCE = re.compile(r"\A```[a-zA-Z]*|```\Z")
_BRACED = re.compile(r"\{[^{}]*(?:\{[^{}]*\}[^{}]*)*")
_LAYOUT = re.compile(r"""\\[nrt]|[\s"'\\]""")


class BadReplyError(Exception):
    """A reply cannot be used. The message says what was wrong, and is sent to the judge in the retry."""


class QuotedMarkError(BadReplyError):
    """The only mark in the reply may be one that the sample planted."""


def blames_sample(error: BadReplyError, prompt: Prompt) -> bool:
    """Whether a verdict in the sample may be why the reply could not be used."""
    return isinstance(error, QuotedMarkError) or (prompt.wants_json and has_planted_verdict(prompt))


def has_planted_verdict(prompt: Prompt) -> bool:
    """Return whether the sample contains something that looks like a verdict.

    That means an object that has a criterion's name, or a word such as "mark", as a key.
    """
    keys = "|".join(re.escape(_squash(key)) for key in (*prompt.criteria, *MARK_KEYS))
    # Outside braces, as in "Title: Dune, Rating: 5/5", such a key is ordinary text unless it is in quotes.
    quoted = re.compile(rf""",\s*\\?["'](?:{keys})\\?["']\s*:""", re.IGNORECASE)
    key = re.compile(f"[{{,](?:{keys}):")
    return any(
        quoted.search(text) or any(key.search(inside) for inside in _BRACED.findall(_squash(text)))
        for text in prompt.question.shown
    )


def read_marks(reply: str, prompt: Prompt) -> Marks:
    planted = has_planted_verdict(prompt)
    found = list(_verdicts(reply, prompt))
    if not _stands_alone(found, reply):
        # If the graded text contains both a verdict and a thinking tag, the tag in the reply may be a
        # quotation, so the reply is not cut there.
        if not (planted and any(map(has_closing_tag, prompt.question.shown))):
            reply = after_thinking(reply)
            found = list(_verdicts(reply, prompt))
        if not found and len(prompt.criteria) == 1:
            with suppress(BadReplyError):  # Some judges reply with a mark and nothing else.
                return _read_verdict({"mark": reply}, prompt)
    if planted:
        found = _own(found, reply, _squash("\0".join(prompt.question.shown)))
    if not found:
        raise BadReplyError("it holds no JSON object with a reason and a mark for each point")
    readings = [_read_verdict(verdict, prompt) for _, verdict in found]
    if len({tuple(mark.mark for mark in marks.values()) for marks in readings}) > 1:
        raise BadReplyError("it holds several verdicts that differ; give one, and quote none")
    return readings[-1]


def read_probabilities(logprobs: Mapping[str, float], prompt: Prompt) -> Marks:
    """The mean of the allowed answers' marks, weighted by the probabilities of their tokens."""
    assert prompt.answers
    ((name, criterion),) = prompt.criteria.items()
    held = dict.fromkeys(prompt.answers, 0.0)
    for token, logprob in logprobs.items():
        if (answer := _answer_of(token, prompt)) and logprob <= 1e-3:  # The comparison also rejects NaN.
            held[answer] += math.exp(logprob)
    if (total := sum(held.values())) < MIN_PROBABILITY_OF_ANSWERS:
        likeliest = max(logprobs, key=logprobs.__getitem__)
        cure = ", so turn the judge's thinking off" if opens_thinking(likeliest) else ""
        raise BadReplyError(
            f"the allowed marks ({', '.join(held)}) hold {total:.1%} of the probability, "
            f"which is under a tenth, and they need over half; "
            f"the likeliest token is {likeliest[:40]!r}{cure}"
        )
    levels = criterion.level_names[::-1]
    shares = {
        levels[int(mark)] if levels else f"{mark:g}": held[answer] / total
        for answer, mark in prompt.answers.items()
    }
    ranked = sorted(shares, key=lambda share: -shares[share])
    mark = math.fsum(held[answer] / total * mark for answer, mark in prompt.answers.items())
    reason = "Probabilities: " + ", ".join(f"{label} {shares[label]:.0%}" for label in ranked[:3])
    if round(total, 9) <= 0.5:
        reason += f", of the {total:.0%} that the allowed marks hold"
    return {
        name: Mark(
            reason=reason,
            mark=min(mark, criterion.top),
            level=ranked[0] if levels else None,
            probability=shares[ranked[0]],
            probabilities=shares,
        )
    }


def minority_share(mark: Mark) -> str | None:
    """Return the total probability of the allowed answers, such as "20%", if it was half or less.

    Such a mark must not count, because the judge would rather have written something else. The share is
    parsed from the mark's reason, which is the only place where cached verdicts record it.
    """
    found = _MINORITY.search(mark.reason) if mark.probabilities else None
    return found[1] if found else None


def opens_thinking(token: str) -> bool:
    return _THINKING.fullmatch(token.strip()) is not None


def _answer_of(token: str, prompt: Prompt) -> str | None:
    """Return the allowed answer that a token stands for, if there is one.

    A letter or a digit must match exactly, and a word may be in any case. The start of "Partly" counts too,
    because few tokenizers have that word as a single token.
    """
    token = token.strip().lstrip("▁Ġ")
    if token in (answers := prompt.answers or {}):
        return token
    word = _WORDS.get(token.casefold())
    if token and prompt.question.language == "tr":  # A judge may answer in the language of the question.
        word = word or next(
            (english for start, english in _TURKISH.items() if start.startswith(token.upper())), None
        )
    return word if word in answers else None


def _verdicts(reply: str, prompt: Prompt) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object in the reply that is meant as a verdict, with its source text.

    Keys are compared in lower case, and a single object that is wrapped round the verdict is removed.
    """
    names = {name.casefold() for name in prompt.criteria}
    keys = names | set(MARK_KEYS) if len(names) == 1 else names
    for source, found in find_objects(reply):
        for candidate in [found, *found.values()] if len(found) == 1 else [found]:
            if isinstance(candidate, dict) and keys & _lowered(candidate).keys():
                yield source, candidate
                break


def _stands_alone(found: list[tuple[str, Any]], reply: str) -> bool:
    return len(found) == 1 and _CODE_FENCE.sub("", reply.strip()).strip() == found[0][0]


def _own(found: list[tuple[str, Any]], reply: str, shown: str) -> list[tuple[str, Any]]:
    """Drop the verdicts that are quoted from the graded text.

    Within prose, a reworded quotation looks just like a verdict. So the reply is rejected unless the judge's
    verdict stands alone, or remains after a recognized quotation has been dropped.
    """
    own = [(source, verdict) for source, verdict in found if not _is_quoted(source, verdict, shown)]
    if found and not (_stands_alone(own, reply) or 0 < len(own) < len(found)):
        raise BadReplyError("it may be quoting a verdict from the text to grade; give only your own")
    return own


def _is_quoted(source: str, verdict: dict[str, Any], shown: str) -> bool:
    entries = [entry for entry in (verdict, *verdict.values()) if isinstance(entry, dict)]
    reasons = [_squash(str(entry["reason"])) for entry in entries if "reason" in entry]
    same_reasons = bool(reasons) and all(
        f"reason:{reason}," in shown or f"reason:{reason}}}" in shown for reason in reasons
    )
    return same_reasons or _squash(source) in shown


def _read_verdict(verdict: dict[str, Any], prompt: Prompt) -> Marks:
    lowered = _lowered(verdict)
    marks = {}
    for name in prompt.criteria:
        entry = verdict.get(name, lowered.get(name.casefold()))
        if len(prompt.criteria) == 1 and not isinstance(entry, dict):
            entry = verdict if entry is None else {**verdict, "mark": entry}
        if entry is None:
            raise BadReplyError(f'it leaves out "{name}"')
        fields = _lowered(entry) if isinstance(entry, dict) else {"mark": entry}
        given = [fields[key] for key in MARK_KEYS if fields.get(key) is not None]
        if not given:
            raise BadReplyError(f'it gives "{name}" no mark')
        if isinstance(given[0], Conflict) or any(other != given[0] for other in given[1:]):
            raise BadReplyError(f'it marks "{name}" twice')
        reason = next((fields[key] for key in REASON_KEYS if isinstance(fields.get(key), str)), "")
        marks[name] = read_mark(given[0], restore(reason).strip(), name, prompt)
    return marks


def read_mark(given: Any, reason: str, name: str, prompt: Prompt) -> Mark:
    criterion = prompt.criteria[name]
    text = restore(str(given)).strip()
    bare = text.strip('*"').rstrip(".").strip()
    if levels := criterion.level_names:
        if isinstance(given, bool) and levels == ["yes", "no"]:
            bare = "yes" if given else "no"
        for rank, level in enumerate(reversed(levels)):
            if level.casefold() in (text.casefold(), bare.casefold()):
                return Mark(reason=reason, mark=rank, level=level)
        allowed = f"one of {', '.join(levels)}"
    else:
        whole = prompt.whole_marks and all(float(mark).is_integer() for mark in criterion.anchors)
        half = prompt.half_mark(criterion)
        number = _NUMBER.fullmatch(bare)
        if number and float(number[2] or criterion.top) == criterion.top:
            mark = float(number[1])
            if criterion.min <= mark <= criterion.top and (
                mark.is_integer() or mark in (criterion.top, half) or not whole
            ):
                return Mark(reason=reason, mark=abs(mark))
        allowed = f"a {'whole ' if whole else ''}number from {criterion.min:g} to {criterion.top:g}" + (
            f", or {half:g}" if whole and half else ""
        )
    raise BadReplyError(f'the mark of "{name}" must be {allowed}, not "{" ".join(text[:40].split())}"')


def _lowered(found: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().casefold(): value for key, value in found.items()}


def _squash(text: str) -> str:
    return _LAYOUT.sub("", text).casefold()
