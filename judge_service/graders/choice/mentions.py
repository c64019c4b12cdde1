"""Find every mention of an option's letter in a reply, and what the reply says about it there."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise
from typing import Literal, NamedTuple

from judge_service.graders.choice.folded_reply import WINDOW, FoldedReply, Span
from judge_service.graders.choice.letters import (
    ALPHANUMERIC,
    NOUN,
    PREDICATE,
    Letters,
    begins_line,
    fills_line,
    is_letter,
    letters_at,
)
from judge_service.graders.choice.option_texts import start_of_own_text

# Only the last so many lone capitals are looked at, so that a reply that loops costs little.
MAX_LETTERS = 1000

Opinion = Literal["chosen", "right", "wrong"]

_CANDIDATE = re.compile(
    rf"(?<!{ALPHANUMERIC})(?<![°'^/\\(\[-])(?:[(\[] {{0,24}}+)?"
    rf"(?:[A-Z]{{1,5}}(?!{ALPHANUMERIC})|[a-z](?=\)))"
)
_LABEL = re.compile(r" {0,24}+[.:、|\-–]")
_TWO = re.compile(r"II\b")
_CLAUSE_ENDS = r" ?(?:[.,;:。!\n]|\Z)"


class Mention(NamedTuple):
    """One mention of options by their letters."""

    found: Letters
    item: bool  # it begins a line or a sentence, as a label in a list does
    stated: bool  # "... is (C)", "... C seçeneğidir"
    named: bool  # surely an option: "option C", "C şıkkı", or the letter with its text
    denied: bool  # "not C", "C is wrong"


def mentions_in(reply: FoldedReply, span: Span | None = None) -> list[Mention]:
    """The mentions, in order."""
    span = span or (0, len(reply.text))
    if span not in reply.mentions:
        candidates = deque(_CANDIDATE.finditer(reply.text, *span), MAX_LETTERS)
        reply.mentions[span] = list(_mentions(reply, candidates))
    return reply.mentions[span]


def is_denied(reply: FoldedReply, found: Letters) -> bool:
    """Whether the words right after the letters take them back, or only ask about them."""
    return bool(reply.after(found.end, NOUN + r"(?:'[a-z]{1,3} )?(?:{denied}|{asking}|\?)"))


def in_review(reply: FoldedReply, mentions: list[Mention]) -> set[int]:
    """The starts of the labels that are items of one list, which goes through the options in turn."""
    items = [mention.found for mention in mentions if mention.item]
    pairs = [pair for pair in pairwise(items) if _continues(reply, *pair)]
    listed = {found.start for pair in pairs for found in pair}
    return listed | {found.start for found in items[:1] if _is_announced(reply, found)}


def opens_review(reply: FoldedReply, found: Letters) -> bool:
    """Whether the label at `found` is the first item of such a list rather than an answer."""
    if found.letters != reply.options.letters[0] or not begins_line(reply, found.start):
        return False
    candidates = islice(_CANDIDATE.finditer(reply.text, found.start, found.start + 5 * WINDOW), 40)
    items = (mention for mention in _mentions(reply, candidates) if mention.item)
    return found.start in in_review(reply, list(islice(items, 2)))


def opinion(reply: FoldedReply, mention: Mention, limit: int) -> Opinion | None:
    """What the reply says of the option: in that sentence or, for a label, in its paragraph up to `limit`."""
    offset, start = mention.found.start, mention.found.end
    end = _paragraph_end(reply, mention.found) if mention.item else reply.sentence_end(start)
    span = start, min(end + 1, limit)
    if mention.item and reply.within(span, "{this_one}"):
        return "chosen"
    # A tick or a cross may stand in place of a bullet.
    bullet = reply.line_start(offset) if begins_line(reply, offset) else offset, offset
    if mention.denied or reply.within(bullet, "{wrong}"):
        return "wrong"
    # A verdict that leads the comment outweighs a stray "not" in the reasons for it.
    if reply.after(start, NOUN + r"\W{0,12}(?:{copula} ?)?{right} ?(?![a-z\x20]|, ?{but})"):
        return "right"
    if reply.within(span, "{faultless}") or reply.within(bullet, "{right}"):
        return "right"
    if reply.within(span, "{wrong}"):
        return "wrong"
    return "right" if reply.within(span, "{right}") else None


def _paragraph_end(reply: FoldedReply, label: Letters) -> int:
    """The comment on a label that fills its line may come after a blank line."""
    start = reply.line_end(label.end) + 2 if fills_line(reply, label) else label.end
    blank_line = reply.text.find("\n\n", start, start + 2 * WINDOW)
    return blank_line if blank_line >= 0 else start + 2 * WINDOW


def _mentions(reply: FoldedReply, candidates: Iterable[re.Match[str]]) -> Iterator[Mention]:
    read_to = 0
    for candidate in candidates:
        if candidate.start() < read_to or candidate[0][-1].upper() not in reply.options.letters:
            continue
        if (found := letters_at(reply, candidate.start())) and (mention := _mention(reply, found)):
            read_to = found.end
            yield mention


def _mention(reply: FoldedReply, found: Letters) -> Mention | None:
    start, end = found.start, found.end
    noun = reply.before(start, "{noun_before} ?:?", 16)
    lead = noun.start() if noun else start
    labelled = found.bracketed or bool(_LABEL.match(reply.text, start + len(found.letters)))
    named = bool(noun or reply.after(end, " ?{noun_after}") or (found.with_text and labelled))
    # "Ankara (A)" is a label too.
    own = start_of_own_text(reply, found.letters, start) if found.bracketed else None
    named = named or own is not None or (len(found.letters) > 2 and end - start > len(found.letters))
    if is_numeral(reply, found) or (not named and _is_something_else(reply, found)):
        return None
    item = begins_line(reply, start if own is None else own) and (
        labelled or named or fills_line(reply, found)
    )
    item = item or (found.with_text and labelled and bool(reply.before(start, "[.:;。]", 6)))
    denied = is_denied(reply, found) or bool(reply.before(lead, "{not_before}", 30))
    stated = _is_stated(reply, found, lead) if named or found.bracketed else _is_stated_bare(reply, found)
    judged = denied or reply.after(end, " ?(?:{is_answer}|(?:{copula} ?)?{right}|{wrong})")
    at_an_edge = found.bracketed and (reply.after(end, _CLAUSE_ENDS) or reply.before(start, "[.;。]", 6))
    if named or item or stated or judged or at_an_edge:
        return Mention(found, item, stated and not denied, named, denied)
    return None


def _is_stated(reply: FoldedReply, found: Letters, lead: int) -> bool:
    if reply.after(found.end, PREDICATE) or reply.before(lead, "{copula} ?[:,]?"):
        return True
    # Without the options' texts, "B) İzmir seçeneğidir" shows where the label's text ends.
    if not reply.options.texts and reply.after(
        found.end, r"(?<=\))[^\n.,)]{1,80} (?={noun_after}){copula_after}"
    ):
        return True
    return bool(reply.before(lead, r"[^\n]:", 12)) and fills_line(reply, found)


def _is_stated_bare(reply: FoldedReply, found: Letters) -> bool:
    """A bare letter may be a point or a vitamin: it must be bold or at an end, and be in no option."""
    at_an_end = found.start < 12 or len(reply.text) - found.end < 80
    follows_copula = (
        (at_an_end or reply.raw.endswith("**", 0, found.start))
        and reply.after(found.end, _CLAUSE_ENDS)
        and reply.before(found.start, "(?:{copula}|{therefore}) ?[:,]?")
    )
    if not (follows_copula or reply.after(found.end, PREDICATE)):
        return False
    name = re.compile(rf"(?<=\w ){found.letters}\b|^{found.letters}$")
    return not any(name.search(text[:WINDOW]) for text in reply.options.texts)


def _is_something_else(reply: FoldedReply, found: Letters) -> bool:
    """Whether the letter is no option: part "(b)", the unit in "25 J", or the end of "(at point B)"."""
    before = reply.text[reply.line_start(found.start) : found.start]
    if reply.text[found.start : found.end].islower():
        return True
    if not found.bracketed:
        return before.rstrip()[-1:].isdigit() or not is_letter(reply, found)
    return reply.text[found.start] != "(" and before.rfind("(") > before.rfind(")")


def is_numeral(reply: FoldedReply, found: Letters) -> bool:
    """Whether I is a numeral, as in "Statement I" where a statement II follows or there is no option I."""
    if found.letters != "I" or found.with_text:
        return False
    return "I" not in reply.options.offered or bool(
        _TWO.search(reply.text, found.end, found.end + 5 * WINDOW)
    )


def _is_announced(reply: FoldedReply, found: Letters) -> bool:
    """Whether this is the first option, under a line such as "Let's test each option:"."""
    heading = reply.before(reply.line_start(found.start), r"{review} ?[.:]?\s{1,24}", 99)
    return bool(heading) and found.letters == reply.options.letters[0]


def _continues(reply: FoldedReply, first: Letters, second: Letters) -> bool:
    if second.letters[0] <= first.letters[-1]:
        return False
    between = reply.line_end(first.end), reply.line_start(second.start)
    introduced = reply.before(between[1], r"(?:{therefore}[^\n]{0,200}:|{copula} ?:?)\s{1,9}", WINDOW)
    if introduced and introduced.start() >= between[0]:
        return False
    # An option alone on its line, then a comment on the next one's: a verdict, then a review of the rest.
    verdict_first = fills_line(reply, first) and not fills_line(reply, second) and between[1] - between[0] > 1
    return not verdict_first and not reply.within(
        (between[0], min(between[1], between[0] + 5 * WINDOW)), "{others}"
    )
