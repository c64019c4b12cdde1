"""The rules for a reply that announces its answer: "The answer is B", "B şıkkı doğru cevaptır".

These are `marker` and `marked-text`. They decide nearly all real replies.
"""

import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from judge_service.graders.choice.folded_reply import FoldedReply, Span
from judge_service.graders.choice.letters import NOUN, Letters, fills_line, is_letter, letters_at
from judge_service.graders.choice.mentions import is_denied, mentions_in, opens_review
from judge_service.graders.choice.option_texts import option_at, own_text

# Only the last so many are read, so that a reply that loops costs little.
MAX_MARKERS = 300

_GAP = r"(?:[\s:;=,>#|→⇒👉✅✔•–—]|-(?!\.?\d)|\](?!\Z)|\.\.\.|…|{filler}|\((?={noun_before})){0,80}+"
_ITEM = re.compile(r"[ #>•\-]*+\(?[A-Z][.)]")
_TWO_LETTERS = re.compile("[a-z]{2}")
# The numerals I, V and X, and X as in the echoed instruction "The answer is (X)".
_NO_CLAIM = "IVX"


class Claim(NamedTuple):
    """What a statement commits to. No letters means that it names no single option."""

    letters: str
    span: Span
    by_text: bool = False


def marker(reply: FoldedReply) -> Claim | None:
    """The last sure announcement of a letter, or that no option is right."""
    claims = _sure_claims(reply, by_text=False)
    claim = next(claims, None)
    if declared := _declared(reply, claim.span[1] if claim else 0):
        return declared
    if claim and _gives_up_after_examples(reply, claim, claims):
        return Claim("", claim.span)
    return claim


def marked_text(reply: FoldedReply) -> Claim | None:
    """The last sure announcement of an option's text or value."""
    return next(_sure_claims(reply, by_text=True), None)


def _sure_claims(reply: FoldedReply, by_text: bool) -> Iterator[Claim]:
    claims = (claim for claim in marked_claims(reply) if claim.by_text == by_text)
    return (claim for claim in claims if not is_hypothetical(reply, claim))


def _declared(reply: FoldedReply, start: int) -> Claim | None:
    """A marker that follows its letter, as in "(B) is the correct answer"."""
    rest = start, len(reply.text)
    claims = []
    for mention in mentions_in(reply, rest) if reply.within(rest, "{is_answer}") else []:
        if said := reply.after(mention.found.end, r"[\x20)]{0,9}" + NOUN + ",? ?{is_answer}"):
            claim = claim_of(mention.found._replace(end=said.end()))
            if not mention.denied and not is_hypothetical(reply, claim):
                claims.append(claim)
    if claims and reply.options.several:
        # Each names one of several, so they add up, and do not replace a marker's whole answer.
        letters = "".join({letter for claim in claims for letter in claim.letters})
        return None if start else Claim(letters, (claims[0].span[0], claims[-1].span[1]))
    return claims[-1] if claims else None


def _gives_up_after_examples(reply: FoldedReply, last: Claim, earlier: Iterator[Claim]) -> bool:
    """Whether it answers the prompt's worked examples again, and then refuses the question itself."""
    next_line = reply.text.find("\n", last.span[1])
    if next_line < 0 or not reply.gives_up(next_line):
        return False
    letters = [claim.letters for claim in islice(earlier, 4)]
    return len(letters) == 4 and len(set(letters)) > 1


def marked_claims(reply: FoldedReply) -> Iterator[Claim]:
    """What follows each marker, last first."""
    for marker in reversed(deque(reply.words["{marker}"].finditer(reply.low), MAX_MARKERS)):
        if not _is_disowned(reply, marker.start()) and (claim := _claim(reply, *marker.span())):
            yield claim


def claim_of(found: Letters, start: int | None = None) -> Claim:
    span = found.start if start is None else start, found.end
    return Claim("" if found.undecided else found.letters, span)


def is_hypothetical(reply: FoldedReply, claim: Claim) -> bool:
    """Whether the claim is only supposed, as in "If it were larger, the answer would be B"."""
    start, end = claim.span
    stop = min(end + 30, reply.sentence_end(end))
    pause = reply.within((end, stop), "[,;]")
    clause = reply.sentence_start(start), pause.start() if pause else stop
    for doubt in reply.words["{hypothetical}"].finditer(reply.low, *clause):
        # "B might be tempting, but the answer is C" is sure of C.
        overcome = reply.within((doubt.start(), start), "{but}") and doubt.end() <= start
        # So is "While B is tempting, the answer is C".
        conceded = reply.after(clause[0], r"\W*{although}") and reply.within((doubt.end(), start), ",")
        if not (overcome or conceded) and doubt[0] not in own_text(reply.options, claim.letters):
            return True
    return False


def _is_disowned(reply: FoldedReply, start: int) -> bool:
    """Whether the words before a marker cancel it, as in "a wrong answer is", or it only ends a word."""
    inside_word = _TWO_LETTERS.match(reply.low, start - 1) if start else None
    return bool(inside_word or reply.before(start, "{disowned}", 30))


def _claim(reply: FoldedReply, start: int, end: int) -> Claim | None:
    gap = reply.after(end, _GAP)
    offset = gap.end() if gap else end
    found = letters_at(reply, offset)
    if "\n" in reply.text[start:offset] and _leads_to_an_item(reply, start, offset, found):
        return None
    if found and _names_options(reply, found) and not is_denied(reply, found):
        return claim_of(found, start)
    sentence = start, reply.sentence_end(offset)
    if lettered := _letter_in_sentence(reply, offset, sentence):
        return lettered
    if by_text := option_at(reply, offset):
        return Claim(by_text, sentence, by_text=True)
    return Claim("", sentence) if reply.after(offset, r"[(\[]? ?{none}") else None


def _leads_to_an_item(reply: FoldedReply, start: int, offset: int, found: Letters | None) -> bool:
    """Whether the next line is part of a review, which the marker heads or ends an item of."""
    ends_an_item = (
        _ITEM.match(reply.text, reply.line_start(start), start) and ":" not in reply.text[start:offset]
    )
    heading = not found and reply.after(offset, r"[a-z]{3,20}:")  # "Açıklama:" may be an option's text too.
    return bool(
        ends_an_item or (found and opens_review(reply, found)) or (heading and option_at(reply, offset))
    )


def _names_options(reply: FoldedReply, found: Letters) -> bool:
    if not set(found.letters) <= set(reply.options.letters):
        alone = fills_line(reply, found) and reply.text[found.start : found.end].isupper()
        return alone and not option_at(reply, found.start) and found.letters not in _NO_CLAIM
    labelled = found.bracketed or found.with_text or fills_line(reply, found)
    if not labelled and (by_text := option_at(reply, found.start)):
        return by_text == found.letters  # "B cells", "C. elegans"
    numeral = found.letters == "I" and not (found.bracketed or found.with_text)
    if numeral and ("I" not in reply.options.offered or reply.after(found.end, r" ?(?:,|{and}) ?i[iv]")):
        return False
    return is_letter(reply, found)


def _letter_in_sentence(reply: FoldedReply, offset: int, sentence: Span) -> Claim | None:
    """Find a letter later in the sentence, as in "The answer is 12 m/s, which is option C"."""
    mentions = [mention for mention in mentions_in(reply, (offset, sentence[1] + 1)) if not mention.denied]
    if len({mention.found.letters for mention in mentions}) != 1:
        return None
    last = mentions[-1]
    if last.stated or reply.after(last.found.end, NOUN + r"\)? ?(?:[.。\n]|\Z|{copula_after})"):
        return claim_of(last.found, sentence[0])
    return None
