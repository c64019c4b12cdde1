"""The rules for a reply that has no marker: `opening`, `conclusion` and `restatement`."""

import re
from collections.abc import Iterator

from judge_service.graders.choice.announcements import Claim, claim_of, is_hypothetical
from judge_service.graders.choice.folded_reply import WINDOW, FoldedReply, Span
from judge_service.graders.choice.letters import NOUN, Letters, fills_line, letters_at
from judge_service.graders.choice.mentions import (
    Mention,
    in_review,
    is_denied,
    is_numeral,
    mentions_in,
    opens_review,
    opinion,
)
from judge_service.graders.choice.option_texts import is_value, options_in, own_text
from judge_service.graders.choice.rare_rules import verdict

# The start of a word, so that endings do not count, or a Chinese character.
_STEM = re.compile(r"([a-z]{3,4}|[\u4e00-\u9fff])[a-z]*")
_CLAUSE_END = re.compile(r"[,;]|\Z")


def opening(reply: FoldedReply) -> Claim | None:
    """The reply begins with a letter, and not as the first item of a review."""
    lead = reply.after(0, r"[\s#>:\-]*+(?:{noun_before} ?:? ?)?")
    found = letters_at(reply, lead.end() if lead else 0)
    if not found or not set(found.letters) <= set(reply.options.letters) or not _is_label(reply, found):
        return None
    if _is_dismissed(reply, found) or opens_review(reply, found) or is_numeral(reply, found):
        return None
    return None if _opens_running_review(reply, found) else claim_of(found)


def conclusion(reply: FoldedReply) -> Claim | None:
    """The last sentence that says which option it is: "... corresponds to (C)", "... A seçeneğidir"."""
    mentions = mentions_in(reply)
    listed = in_review(reply, mentions)
    summary = _summary(reply, mentions, listed)
    claims = [
        claim_of(mention.found)
        for mention in mentions
        if mention.found.start not in listed
        and (mention.stated or mention is summary or _stands_alone(reply, mention))
    ]
    claims = [claim for claim in claims if not is_hypothetical(reply, claim)]
    if len({claim.letters for claim in claims}) > 1:
        # A review in prose says this of each option in turn, so only an inference counts.
        claims = [claim for claim in claims if _is_inferred(reply, claim)]
    if not claims or reply.gives_up(claims[-1].span[1]):
        return None
    one_of_several = reply.options.several and len(claims[-1].letters) == 1 and verdict(reply)
    return None if one_of_several else claims[-1]


def _is_inferred(reply: FoldedReply, claim: Claim) -> bool:
    """Whether a word such as "therefore" leads to the claim, and the reply does not break off later."""
    start, end = claim.span
    gap = reply.before(start, r"\s{1,24}", 24)
    lead = reply.sentence_start(max(0, (gap.start() if gap else start) - 1)), start
    breaks_off_later = not reply.finished and reply.after(reply.sentence_end(end), r"\W{1,99}+\w")
    return bool(reply.within(lead, "{therefore}")) and not breaks_off_later


def _is_label(reply: FoldedReply, found: Letters) -> bool:
    """Whether the letter labels an option, unlike in "B cells make antibodies" or the part "(a) ..."."""
    if found.with_text or fills_line(reply, found):
        return True
    if reply.after(found.end, NOUN + r"(?:{copula_after} ?)?(?:[.。,\n]|</|<\||\Z)"):
        return True
    labelled = found.bracketed or reply.after(found.end, r" ?(?:[:、(]|[-–—]\s)")
    return bool(labelled) and not reply.text[found.start : found.end].islower()


def _opens_running_review(reply: FoldedReply, found: Letters) -> bool:
    """Whether one line goes through the options in turn, as in "(A) is a gas. (B) is a metal. (C) ..."."""
    if found.with_text or reply.after(found.end, NOUN + r"(?:{copula_after} ?)?[.。]"):
        return False
    line = mentions_in(reply, (found.start, reply.line_end(found.start)))
    return [mention.found.letters for mention in line[:3]] == list(reply.options.letters[:3])


def _is_dismissed(reply: FoldedReply, found: Letters) -> bool:
    """Whether the option is rejected at once, as in "A is not it" or "A) Mars: wrong."."""
    comment = not fills_line(reply, found) and reply.after(found.end, r"\W{1,9}(?:{denied}|{wrong} ?[.,。:])")
    return bool(comment or is_denied(reply, found)) and not reply.asks_for_the_wrong_one


def _stands_alone(reply: FoldedReply, mention: Mention) -> bool:
    """A label on a line of its own: after a colon, or as the reply's last line."""
    found, line = mention.found, reply.line_start(mention.found.start)
    if not mention.item or not reply.options.answer(found.letters) or _is_dismissed(reply, found):
        return False
    if reply.after(found.end, NOUN + r"[\s.。)\]]{0,99}+\Z"):
        return True
    # The first option, in a reply that then breaks off, began a review.
    if found.letters == reply.options.letters[0] and not reply.finished:
        return False
    heads_the_others = reply.before(line, r"{others}[^\n]{0,60}\s{1,9}", 99)
    return bool(reply.before(line, r"(?::|{copula})\s{1,24}")) and not heads_the_others


def _summary(reply: FoldedReply, mentions: list[Mention], listed: set[int]) -> Mention | None:
    """The last mention, or the last before a review that does not overturn it, if it sums up."""
    if not mentions:
        return None
    if mentions[-1].found.start not in listed and _sums_up(reply, mentions, after_review=bool(listed)):
        return mentions[-1]
    others = reply.within((mentions[0].found.end, len(reply.text)), "{others}")
    review = others.start() if others else min(listed, default=0)
    before = [mention for mention in mentions if mention.found.start < review]
    leads = len(before) == 1 and before[0].found.with_text and not (before[0].item or before[0].denied)
    if not before or not (leads or _sums_up(reply, before, after_review=False)):
        return None
    overturned = not others and (later := verdict(reply)) and later.letters != before[-1].found.letters
    return None if overturned else before[-1]


def _sums_up(reply: FoldedReply, mentions: list[Mention], after_review: bool) -> bool:
    """Whether the last mention is alone in a whole sentence that draws a conclusion in its favour."""
    *earlier, last = mentions
    start, end = reply.sentence(last.found.start, last.found.end)
    rivals = [
        mention for mention in earlier if mention.found.letters != last.found.letters and not mention.denied
    ]
    in_an_item = any(
        mention.item and mention.found.start >= reply.line_start(start) for mention in earlier[-9:]
    )
    breaks_off = end == len(reply.text) and not reply.finished
    has_company = not reply.options.answer(last.found.letters) or (rivals and rivals[-1].found.start >= start)
    if in_an_item or breaks_off or has_company:
        return False
    returns_to_it = after_review and any(mention.found.letters == last.found.letters for mention in earlier)
    if not (returns_to_it or reply.within((start, last.found.start), "{therefore}")):
        return False
    said = opinion(reply, last, len(reply.text))
    if said == "right":  # A review in prose may draw such a conclusion for each option.
        in_prose = (rival for rival in rivals if not rival.item)
        return all(opinion(reply, rival, reply.sentence_end(rival.found.end)) != said for rival in in_prose)
    return said != "wrong" or reply.asks_for_the_wrong_one


def restatement(reply: FoldedReply) -> Claim | None:
    """The one option of which the reply says what the question asks, and in the same sense."""
    if len(reply.text) > 10 * WINDOW or not reply.finished or reply.gives_up(0):
        return None
    question = reply.question
    asked = _stems(question, (0, len(question.text)))
    if len(asked) < 2:
        return None
    claims = [claim for sentence in _sentences(reply) if (claim := _restated(reply, sentence, asked))]
    if len({claim.letters for claim in claims}) != 1:
        return None
    return None if claims[-1].letters in options_in(question, (0, len(question.text))) else claims[-1]


def _restated(reply: FoldedReply, sentence: Span, asked: set[str]) -> Claim | None:
    """Read up to the clause that completes the question's words. Later ones may name other options."""
    start = sentence[0]
    for stop in _CLAUSE_END.finditer(reply.text, *sentence):
        said = _stems(reply, span := (start, stop.start()))
        if 2 * len(asked & said) <= len(asked) or not (letters := _named(reply, span)):
            continue
        claim = Claim(letters, span)
        unsure = reply.after(sentence[1], r"\?") or is_hypothetical(reply, claim)
        return claim if len(letters) == 1 and not unsure and _has_the_same_sense(reply, claim) else None
    return None


def _named(reply: FoldedReply, span: Span) -> str:
    by_letter = {letter for mention in mentions_in(reply, span) for letter in mention.found.letters}
    return "".join(by_letter | {letter for letter in options_in(reply, span) if not is_value(reply, letter)})


def _has_the_same_sense(reply: FoldedReply, claim: Claim) -> bool:
    start = claim.span[0]
    said = reply.low[start : reply.sentence_end(start)].replace(own_text(reply.options, claim.letters), "")
    return reply.words.negates(said) == reply.asks_for_the_wrong_one


def _stems(reply: FoldedReply, span: Span) -> set[str]:
    return set(_STEM.findall(reply.words["{interrogative}"].sub(" ", reply.low[span[0] : span[1]])))


def _sentences(reply: FoldedReply) -> Iterator[Span]:
    start = 0
    while start < len(reply.text):
        end = reply.sentence_end(start)
        yield start, end
        start = end + 1
