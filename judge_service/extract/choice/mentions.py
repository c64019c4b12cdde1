"""Every place where a reply speaks of an option by its letter, and what it says there."""

import re
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from judge_service.extract.choice.letters import (
    ALPHANUMERIC,
    Letters,
    begins_line,
    fills_line,
    is_closed,
    letters_at,
)
from judge_service.extract.choice.reply import REACH, Reply, Span

MAX_MENTIONS = 1000

_CANDIDATE = re.compile(
    rf"(?<!{ALPHANUMERIC})(?<![°'^/\\(\[-])(?:[(\[] {{0,24}}+)?"
    rf"(?:[A-Z]{{1,5}}(?!{ALPHANUMERIC})|[a-z](?=\)))"
)
_LABEL = re.compile(r" {0,24}+[.:、\-–]")
_NOUN = " ?(?:{noun_after} ?)?"
_CLAUSE_ENDS = r" ?(?:[.,;。!\n]|\Z)"


class Mention(NamedTuple):
    found: Letters
    item: bool  # it begins a line, as a label does
    stated: bool  # "... is (C)", "... C seçeneğidir"
    named: bool  # surely an option: "option C", "C şıkkı", or the letter with its text
    denied: bool  # "not C", "C is wrong"


def mentions_in(reply: Reply, span: Span | None = None) -> list[Mention]:
    """The mentions in order. Only a reply that loops has more than are returned."""
    return list(islice(_mentions(reply, *(span or (0, len(reply.text)))), MAX_MENTIONS))


def is_denied(reply: Reply, found: Letters) -> bool:
    """Whether the words right after the letters take them back, or only ask about them."""
    return bool(reply.after(found.end, _NOUN + r"(?:'[a-z]{1,3} )?(?:{denied}|{asking}|\?)"))


def in_review(reply: Reply, mentions: list[Mention]) -> set[int]:
    """The starts of the labels that are items of one list, which goes through the options in turn."""
    items = [mention.found for mention in mentions if mention.item]
    pairs = [pair for pair in pairwise(items) if _continues(reply, *pair)]
    return {found.start for pair in pairs for found in pair}


def opens_review(reply: Reply, found: Letters) -> bool:
    """Whether the label at `found` is the first item of such a list rather than an answer."""
    if found.letters != reply.options.letters[0] or not begins_line(reply, found.start):
        return False
    return found.start in in_review(reply, mentions_in(reply, (found.start, found.start + 5 * REACH)))


def opinion(reply: Reply, mention: Mention, limit: int) -> Literal["right", "wrong"] | None:
    """What the reply says of the option: in that sentence or, for a label, in its paragraph up to `limit`."""
    if mention.denied:
        return "wrong"
    start = mention.found.end
    end = reply.sentence_end(start)
    if mention.item:
        blank_line = reply.text.find("\n\n", reply.line_end(start) + 2, start + 2 * REACH)
        end = (
            reply.line_end(start) if limit == len(reply.text) and not fills_line(reply, mention.found) else 0
        )
        end = end or (blank_line if blank_line >= 0 else start + 2 * REACH)
    span = start, min(end, limit)
    # A verdict that leads the comment outweighs a stray "not" in the reasons for it.
    if reply.after(start, _NOUN + r"[\W]{0,12}(?:{copula} ?)?{right} ?(?:[^\w\s]|[\n\u4e00-\u9fff]|\Z)"):
        return "right"
    if reply.within(span, "{wrong}"):
        return "wrong"
    return "right" if reply.within(span, "{right}") else None


def _mentions(reply: Reply, start: int, end: int) -> Iterator[Mention]:
    for candidate in _CANDIDATE.finditer(reply.text, start, end):
        if candidate.start() < start or candidate[0][-1].upper() not in reply.options.letters:
            continue
        if (found := letters_at(reply, candidate.start())) and (mention := _mention(reply, found)):
            start = found.end
            yield mention


def _mention(reply: Reply, found: Letters) -> Mention | None:
    start, end = found.start, found.end
    noun = reply.before(start, "{noun_before} ?:?")
    lead = noun.start() if noun else start
    noun_follows = reply.after(end, " ?{noun_after}")
    labelled = found.bracketed or _LABEL.match(reply.text, start + len(found.letters))
    named = bool(noun or noun_follows or (found.with_text and labelled))
    if not named and (reply.text[start:end].islower() or _closes_a_remark(reply, found)):
        return None
    item = begins_line(reply, start) and bool(labelled or named or fills_line(reply, found))
    denied = is_denied(reply, found) or bool(reply.before(lead, "{not_before}"))
    # A bare letter may be a point or a vitamin, so it must end its clause, and be in no option's text.
    bare = not (named or found.bracketed)
    ends = reply.after(end, _CLAUSE_ENDS)
    stated = bool(
        reply.after(end, "(?: ?{noun_after})?? ?{copula_after}")
        or (reply.before(lead, "{copula} ?[:,]?") and (ends if bare else is_closed(reply, found) or named))
        or (reply.before(lead, ":") and named and not item and fills_line(reply, found))
    ) and not (bare and _is_a_name(reply, found.letters))
    judged = reply.after(end, " ?(?:{is_answer}|{denied}|(?:{copula} ?)?{right})")
    if named or item or stated or judged or (found.bracketed and (ends or denied)):
        return Mention(found, item, stated and not denied, named, denied)
    return None


def _closes_a_remark(reply: Reply, found: Letters) -> bool:
    """As in "(at point B)"."""
    before = reply.text[reply.line_start(found.start) : found.start]
    return found.bracketed and reply.text[found.start] != "(" and before.rfind("(") > before.rfind(")")


def _is_a_name(reply: Reply, letter: str) -> bool:
    return any(re.search(rf"(?<=\w ){letter}\b|^{letter}$", text[:REACH]) for text in reply.options.texts)


def _continues(reply: Reply, first: Letters, second: Letters) -> bool:
    if second.letters[0] <= first.letters[-1]:
        return False
    between = reply.line_end(first.end), reply.line_start(second.start)
    introduced = reply.before(between[1], r"(?:{therefore}[^\n]{0,200}:|{copula} ?:?)\s{1,9}", REACH)
    if introduced and introduced.start() >= between[0]:
        return False
    # An option alone on its line, then a comment on the next one's: a verdict, then a review of the rest.
    verdict_first = fills_line(reply, first) and not fills_line(reply, second) and between[1] - between[0] > 1
    return not verdict_first and not reply.within(
        (between[0], min(between[1], between[0] + 5 * REACH)), "{others}"
    )
