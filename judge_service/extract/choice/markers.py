"""Statements that announce an answer: "The answer is B", "\\boxed{B}", "B şıkkı doğru cevaptır"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from judge_service.extract.choice.letters import Letters, fills_line, is_closed, is_letter, letters_at
from judge_service.extract.choice.mentions import is_denied, mentions_in, opens_review
from judge_service.extract.choice.reply import Reply, Span
from judge_service.extract.choice.texts import option_at

MAX_MARKERS = 1000

_GAP = r"(?:[\s:=,>#|→⇒👉✅✔•–—]|-(?!\.?\d)|\](?!\Z)|\.\.\.|…|{filler}|\((?={noun_before})){0,80}+"
_ITEM = re.compile(r"[ #>•\-]*+\(?[A-Z][.)]")
_CLOSE = re.compile(r"[ .。)\]]{0,24}+\s{0,24}+\Z")
# The numerals I, V and X, and X as in the echoed instruction "The answer is (X)".
_NO_CLAIM = "IVX"


class Claim(NamedTuple):
    """What a statement commits to. No letters means that it names no single option."""

    letters: str
    span: Span
    by_text: bool = False


def marked_claims(reply: Reply) -> Iterator[Claim]:
    """What follows each marker, last first."""
    markers = list(reply.words["{marker}"].finditer(reply.low))
    for marker in reversed(markers[-MAX_MARKERS:]):
        start = marker.start()
        inside_word = start and re.fullmatch("[a-z]{2}", reply.low[start - 1 : start + 1])
        if not inside_word and not _is_disowned(reply, start) and (claim := _claim(reply, *marker.span())):
            yield claim


def claim_of(found: Letters, start: int | None = None) -> Claim:
    return Claim(
        "" if found.undecided else found.letters, (found.start if start is None else start, found.end)
    )


def is_hypothetical(reply: Reply, claim: Claim) -> bool:
    """As in "If it were larger, the answer would be B"."""
    start, end = claim.span
    stop = reply.sentence_end(end)
    comma = reply.text.find(",", end, stop)
    span = reply.sentence_start(start), min(end + 30, stop if comma < 0 else comma)
    doubt = reply.within(span, "{hypothetical}")
    # "B might be tempting, but the answer is C" is sure of C.
    return bool(doubt) and not (
        doubt and doubt.end() <= start and reply.within((doubt.end(), start), "{but}")
    )


def _is_disowned(reply: Reply, start: int) -> bool:
    return bool(reply.before(start, "{disowned}", 30))


def _claim(reply: Reply, start: int, end: int) -> Claim | None:
    gap = reply.after(end, _GAP)
    place = gap.end() if gap else end
    found = letters_at(reply, place)
    on_next_line = "\n" in reply.text[start:place]
    # In a review, "C) Sinop: the right answer" is followed by the next option.
    if (
        on_next_line
        and _ITEM.match(reply.text, reply.line_start(start), start)
        and ":" not in reply.text[start:place]
    ):
        return None
    if found and found.letters in reply.options.letters and _CLOSE.match(reply.text, found.end):
        return claim_of(found, start)
    if found and on_next_line and opens_review(reply, found):
        return None
    by_text = option_at(reply, place)
    if found and _names_options(reply, found, by_text) and not is_denied(reply, found):
        return claim_of(found, start)
    sentence = start, reply.sentence_end(place)
    if lettered := _letter_in_sentence(reply, place, sentence):
        return lettered
    if by_text:
        return Claim(by_text, sentence, by_text=True)
    return Claim("", sentence) if reply.after(place, r"[(\[]? ?{none}") else None


def _names_options(reply: Reply, found: Letters, by_text: str | None) -> bool:
    if not set(found.letters) <= set(reply.options.letters):
        alone = fills_line(reply, found) and reply.text[found.start : found.end].isupper()
        return alone and not by_text and found.letters not in _NO_CLAIM
    if by_text and not (found.bracketed or found.with_text or fills_line(reply, found)):
        return by_text == found.letters  # "B cells", "C. elegans"
    numerals = not is_closed(reply, found) and reply.after(found.end, r" ?{and} i[iv]")
    return is_letter(reply, found) and not numerals


def _letter_in_sentence(reply: Reply, place: int, sentence: Span) -> Claim | None:
    """As in "The answer is 12 m/s, which is option C"."""
    mentions = [each for each in mentions_in(reply, (place, sentence[1] + 1)) if not each.denied]
    if len({each.found.letters for each in mentions}) != 1:
        return None
    last = mentions[-1]
    if last.stated or reply.after(last.found.end, r" ?(?:{noun_after} ?)?\)? ?(?:[.。\n]|\Z|{copula_after})"):
        return claim_of(last.found, sentence[0])
    return None
