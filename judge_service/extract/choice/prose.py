"""The rules for a reply that has no marker."""

from typing import get_args

from judge_service.extract.choice.letters import fills_line, letters_at
from judge_service.extract.choice.markers import Claim, claim_of, is_hypothetical
from judge_service.extract.choice.mentions import (
    Mention,
    Opinion,
    in_review,
    is_denied,
    is_numeral,
    mentions_in,
    opens_review,
    opinion,
)
from judge_service.extract.choice.reply import REACH, Reply, Span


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
    if is_denied(reply, found) or opens_review(reply, found) or is_numeral(reply, found):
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
            return None if reply.gives_up(claim.span[1]) else claim
    return None


def verdict(reply: Reply) -> Claim | None:
    """The one option that a review calls right, or calls wrong where the question asks for that."""
    opinions = _opinions(reply)
    picked = _singled_out(reply, {letter: said for letter, (said, _) in opinions.items()})
    if not picked or (len(picked) > 1 and not reply.options.several):
        return None
    spans = [opinions[letter][1] for letter in picked]
    claim = Claim(picked, (min(spans)[0], max(spans)[1]))
    judged = sum(said is not None for said, _ in opinions.values())
    cut_off = not reply.finished and judged < len(reply.options.letters) and len(reply.text) > REACH
    return None if cut_off or reply.gives_up(claim.span[1]) or is_hypothetical(reply, claim) else claim


def only_letter(reply: Reply) -> Claim | None:
    """The reply speaks of one option alone, and says nothing against it."""
    mentions = mentions_in(reply)
    if len({mention.found.letters for mention in mentions}) != 1 or reply.gives_up(0):
        return None
    last = mentions[-1]
    at_end = not reply.text[last.found.end :].strip(" \n.。)")
    if not (at_end or (last.named and reply.finished)) or opinion(reply, last, len(reply.text)) == "wrong":
        return None
    return None if is_hypothetical(reply, claim := claim_of(last.found)) else claim


def _opinions(reply: Reply) -> dict[str, tuple[Opinion | None, Span]]:
    """The last opinion of each option that is mentioned, and where it is."""
    mentions = [mention for mention in mentions_in(reply) if not mention.found.undecided]
    limits = [mention.found.start for mention in mentions[1:]] + [len(reply.text)]
    opinions: dict[str, tuple[Opinion | None, Span]] = {}
    for mention, limit in zip(mentions, limits, strict=False):
        said = opinion(reply, mention, limit)
        for letter in mention.found.letters:
            if said or letter not in opinions:
                opinions[letter] = said, (mention.found.start, reply.sentence_end(mention.found.end))
    return opinions


def _singled_out(reply: Reply, opinions: dict[str, Opinion | None]) -> str:
    chosen, right, wrong, unjudged = (
        "".join(letter for letter in opinions if opinions[letter] == said)
        for said in (*get_args(Opinion), None)
    )
    if chosen or not (right or wrong):
        return chosen
    left_over = unjudged if len(unjudged) == 1 and len(opinions) == len(reply.options.letters) else ""
    if reply.asks_for_the_wrong_one and (wrong or len(right) > 1):
        return wrong or left_over
    return right or left_over


def _stands_alone(reply: Reply, mention: Mention) -> bool:
    """A label on a line of its own: after a colon, or as the reply's last line."""
    found = mention.found
    if not mention.item or mention.denied:
        return False
    line = reply.line_start(found.start)
    if fills_line(reply, found) and not reply.text[found.end : found.end + REACH].strip(" \n.。)]"):
        return True
    if not reply.before(line, r"(?::|{copula})\s{1,24}") or reply.before(
        line, r"{others}[^\n]{0,60}\s{1,9}", 99
    ):
        return False
    # The first option, in a reply that then breaks off, began a review.
    if found.letters == reply.options.letters[0] and not reply.finished:
        return False
    return reply.asks_for_the_wrong_one or opinion(reply, mention, reply.line_end(found.end)) != "wrong"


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
