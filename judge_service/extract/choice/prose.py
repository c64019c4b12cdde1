"""The rules for a reply that has no marker."""

import re

from judge_service.extract.choice.letters import fills_line, letters_at
from judge_service.extract.choice.markers import Claim, claim_of, is_hypothetical
from judge_service.extract.choice.mentions import (
    Mention,
    in_review,
    is_denied,
    mentions_in,
    opens_review,
    opinion,
)
from judge_service.extract.choice.reply import REACH, Reply, Span
from judge_service.extract.choice.texts import has_number, is_value, option_at, option_in

_BOLD = re.compile(r"\*\*([^*\n]{1,300})\*\*(?!:)(?<!:\*\*)")


def opening(reply: Reply) -> Claim | None:
    """The reply begins with a letter, and not as the first item of a review."""
    lead = reply.after(0, r"[\s#>:\-]*+(?:{noun_before} ?:? ?)?")
    found = letters_at(reply, lead.end() if lead else 0)
    if not found or not set(found.letters) <= set(reply.options.letters):
        return None
    alone = fills_line(reply, found) or reply.after(
        found.end, r" ?(?:{noun_after} ?)?(?:{copula_after} ?)?(?:[.。,\n]|</|<\||\Z)"
    )
    if not alone:
        label = found.bracketed or found.with_text or reply.after(found.end, r" ?(?:[:、(]|[-–—]\s)")
        if not label or (reply.text[found.start : found.end].islower() and not found.with_text):
            return None
    if is_denied(reply, found) or opens_review(reply, found):
        return None
    if not fills_line(reply, found) and reply.after(found.end, r"\W{1,9}(?:{denied}|{wrong} ?[.,。:])"):
        return None
    return claim_of(found)


def conclusion(reply: Reply) -> Claim | None:
    """The last sentence that says what the option is, as in "... corresponds to (C)" or "... A seçeneğidir"."""
    mentions = mentions_in(reply)
    listed = in_review(reply, mentions)
    for mention in reversed(mentions):
        claim = claim_of(mention.found)
        if mention.found.start in listed or is_hypothetical(reply, claim):
            continue
        if (
            mention.stated
            or _stands_alone(reply, mention)
            or (mention is mentions[-1] and _sums_up(reply, mentions))
        ):
            return None if _gives_up(reply, claim.span[1]) else claim
    return None


def verdict(reply: Reply) -> Claim | None:
    """The one option that a review calls right, or calls wrong where the question asks for that."""
    mentions = mentions_in(reply)
    limits = [mention.found.start for mention in mentions[1:]] + [len(reply.text)]
    opinions: dict[str, tuple[str, Span]] = {}
    for mention, limit in zip(mentions, limits, strict=False):
        if not mention.found.undecided and (said := opinion(reply, mention, limit)):
            span = mention.found.start, reply.sentence_end(mention.found.end)
            opinions |= dict.fromkeys(mention.found.letters, (said, span))
    if not opinions:
        return None
    right = [letter for letter, (said, _) in opinions.items() if said == "right"]
    wrong = [letter for letter in opinions if letter not in right]
    picked = right
    if reply.asks_for_the_wrong_one and (len(opinions) > 1 or wrong):
        picked = wrong if right or len(wrong) == 1 else []
    if not picked or (len(picked) > 1 and not reply.options.several):
        return None
    spans = [opinions[letter][1] for letter in picked]
    claim = Claim("".join(picked), (min(spans)[0], max(spans)[1]))
    cut_off = not reply.finished and len(opinions) < len(reply.options.letters) and len(reply.text) > REACH
    return None if cut_off or _gives_up(reply, claim.span[1]) or is_hypothetical(reply, claim) else claim


def only_letter(reply: Reply) -> Claim | None:
    """The reply speaks of one option alone, and says nothing against it."""
    mentions = mentions_in(reply)
    if len({mention.found.letters for mention in mentions}) != 1 or _gives_up(reply, 0):
        return None
    last = mentions[-1]
    at_end = not reply.text[last.found.end :].strip(" \n.。)")
    if not (at_end or (last.named and reply.finished)) or opinion(reply, last, len(reply.text)) == "wrong":
        return None
    return None if is_hypothetical(reply, claim := claim_of(last.found)) else claim


def text(reply: Reply) -> Claim | None:
    """One option's text or value is the whole first line, or is what the last or the first sentence says."""
    start, end = len(reply.text) - len(reply.text.lstrip()), len(reply.text.rstrip(" \n.。!"))
    if start >= end or not reply.options.texts:
        return None
    first, last = (start, reply.sentence_end(start)), (reply.sentence_start(end - 1), end)
    line = start, reply.line_end(start)
    whole = option_in(reply, line)
    if whole and not whole[1] and not whole[2] and not option_at(reply, min(line[1] + 1, end)):
        return Claim(whole[0], line)
    if _gives_up(reply, 0) or len({each.found.letters for each in mentions_in(reply) if each.item}) > 1:
        summary = (
            reply.finished and reply.after(last[0], r"\W{0,9}{therefore}") and not _gives_up(reply, last[0])
        )
        return _said_in(reply, last, values=True) if summary else None
    closing = _said_in(reply, last, values=True) if reply.finished or first[1] >= end else None
    if closing and reply.within(last, "{therefore}"):
        return closing
    return _in_bold(reply) or _said_in(reply, first, values=False) or closing


def _said_in(reply: Reply, sentence: Span, values: bool) -> Claim | None:
    if not (found := option_in(reply, sentence)):
        return None
    letter, before, after = found
    if is_value(reply, letter) and (not values or has_number(after) or len(after) > 3):
        return None
    claim = Claim(letter, sentence)
    lead, tail = " ".join(before[-4:]), " ".join(after)
    words = reply.words
    joined = tail.replace(" ", "") if not tail.isascii() else tail
    if words[r"(?:{not_before}|{or})(?: \w{1,3})?\Z"].search(lead) or words["{denied}|{or}"].match(joined):
        return None
    if reply.after(sentence[1], r"\?") or is_hypothetical(reply, claim):
        return None
    if words["{wrong}"].search(joined) and not reply.asks_for_the_wrong_one:
        return None
    # Words that the question itself uses are no sign of a choice, unless the sentence ends on them.
    asked = option_in(stem := reply.question, (0, len(stem.text)))
    return None if after and asked and asked[0] == letter else claim


def _in_bold(reply: Reply) -> Claim | None:
    claims = {}
    for bold in _BOLD.finditer(reply.raw, max(0, len(reply.raw) - 20 * REACH)):
        found = option_in(reply, bold.span(1))
        if found and not found[1] and len(found[2]) < 2:
            claims[found[0]] = bold.span(1)
    if len(claims) != 1 or not reply.finished:
        return None
    span = claims.popitem()[1]
    return _said_in(reply, (span[0], reply.sentence_end(span[1])), values=len(reply.text) - span[1] < REACH)


def _stands_alone(reply: Reply, mention: Mention) -> bool:
    """A label on a line of its own: after a colon, or as the reply's last line."""
    if not mention.item or mention.denied:
        return False
    found = mention.found
    introduced = reply.before(reply.line_start(found.start), r"(?::|{copula})\s{1,24}")
    if fills_line(reply, found):
        is_last = not reply.text[found.end : found.end + REACH].strip(" \n.。)]")
        return is_last or bool(introduced and (found.letters != reply.options.letters[0] or reply.finished))
    return (
        bool(introduced)
        and not reply.before(found.start, r"{others}[^\n]{0,60}\s{1,9}\W{0,9}", 100)
        and (found.letters != reply.options.letters[0] or reply.finished)
        and opinion(reply, mention, reply.line_end(found.end)) != "wrong"
    )


def _sums_up(reply: Reply, mentions: list[Mention]) -> bool:
    """Whether the last mention is the only one in a sentence that draws a conclusion in its favour."""
    *earlier, last = mentions
    start = reply.sentence_start(last.found.start)
    if not reply.within((start, last.found.start), "{therefore}"):
        return False
    if any(
        each.found.start >= start and each.found.letters != last.found.letters and not each.denied
        for each in earlier
    ):
        return False
    # The last item of a review draws its own conclusion too.
    if any(each.item and each.found.start >= reply.line_start(start) for each in earlier[-2:]):
        return False
    against = opinion(reply, last, len(reply.text)) == "wrong"
    return (not against or reply.asks_for_the_wrong_one) and reply.sentence_end(last.found.end) < len(
        reply.text
    ) + reply.finished


def _gives_up(reply: Reply, place: int) -> bool:
    return bool(reply.within((place, len(reply.text)), "{refusal}"))
