"""The rules of last resort: `verdict`, `set-apart`, `hedged`, `after-denial`, `only-letter`, `text`.

None of them decides any of the real replies that `benchmarks/choices.py` reads. They are for
replies to prompts that ask for no format, and for languages in which we have no real replies.
"""

import re
from typing import get_args

from judge_service.graders.choice.announcements import Claim, claim_of, is_hypothetical, marked_claims
from judge_service.graders.choice.folded_reply import WINDOW, FoldedReply, Span, fold_case
from judge_service.graders.choice.letters import ALPHANUMERIC
from judge_service.graders.choice.mentions import Opinion, in_review, mentions_in, opinion
from judge_service.graders.choice.option_texts import (
    TextMatch,
    has_number,
    is_value,
    joined,
    option_at,
    option_in,
    options_in,
    own_text,
)

_BOLD = re.compile(r"\*\*([^*\n]{1,300})\*\*(?!:)(?<!:\*\*)")
_UNIT = re.compile("[a-z/²³]")
_SHORT = 100
_LONE_CAPITAL = re.compile(rf"(?<!{ALPHANUMERIC})[A-Z](?!{ALPHANUMERIC})")
_ASSENT = (
    "{is_answer}|{right}|{copula}|{copula_after}|{therefore}|{noun_before}|{noun_after}|{assent}|{filler}"
)


def verdict(reply: FoldedReply) -> Claim | None:
    """The one option that a review calls right, or calls wrong where the question asks for that."""
    opinions = _opinions(reply)
    picked = _singled_out(reply, {letter: said for letter, (said, _) in opinions.items()})
    if not picked or (len(picked) > 1 and not reply.options.several):
        return None
    spans = [opinions[letter][1] for letter in picked]
    claim = Claim(picked, (min(spans)[0], max(spans)[1]))
    judged = sum(said is not None for said, _ in opinions.values())
    count = len(reply.options.offered)
    under_way = len(reply.text) > WINDOW or judged < len(opinions) < count
    cut_off = not reply.finished and judged < count and under_way
    return None if cut_off or reply.gives_up(claim.span[1]) or is_hypothetical(reply, claim) else claim


def set_apart(reply: FoldedReply) -> Claim | None:
    """The one option left out of a group, as in "A, B and D are metals, while C is a gas"."""
    groups = [set(mention.found.letters) for mention in mentions_in(reply) if not mention.found.undecided]
    together = max(groups, key=len, default=set())
    rest = set(reply.options.offered) - together
    if len(together) < 3 or len(rest) != 1 or any(group not in (together, rest) for group in groups):
        return None
    if reply.options.several or not reply.finished or reply.gives_up(0):
        return None
    alone = re.search(rf"(?<!{ALPHANUMERIC}){rest.pop()}(?!{ALPHANUMERIC})", reply.text)
    return Claim(alone[0], alone.span()) if alone else None


def _opinions(reply: FoldedReply) -> dict[str, tuple[Opinion | None, Span]]:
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


def _singled_out(reply: FoldedReply, opinions: dict[str, Opinion | None]) -> str:
    chosen, right, wrong, unjudged = (
        "".join(letter for letter in opinions if opinions[letter] == said)
        for said in (*get_args(Opinion), None)
    )
    if chosen or not (right or wrong):
        return chosen
    odd, several = _odd_one_out(reply, opinions), reply.options.several
    if reply.asks_for_the_wrong_one:
        if odd and not (several and wrong):
            return odd
        return wrong or ("" if unjudged or len(right) > 1 else right)
    # Many questions ask for a fault in words of their own, but not one that asks what is right.
    picks_several = len(right) > 1 and (several or reply.question.within((0, WINDOW), "{right}"))
    return right if picks_several else odd or right


def _odd_one_out(reply: FoldedReply, opinions: dict[str, Opinion | None]) -> str:
    """In a review of every option, the only one that is not called wrong, or not called right."""
    if len(opinions) != len(reply.options.offered) or len(opinions) < 3:
        return ""
    for common in ("wrong", "right"):
        if len(rest := [letter for letter, said in opinions.items() if said != common]) == 1:
            return rest[0]
    return ""


def hedged(reply: FoldedReply) -> Claim | None:
    """An answer given with doubt, as in "The answer might be B", if the reply then lets it stand."""
    claims = list(marked_claims(reply))
    if len({claim.letters for claim in claims}) != 1:
        return None
    rest = claims[0].span[1], len(reply.text)
    breaks_off = rest[1] - rest[0] > WINDOW and not reply.finished
    return None if breaks_off or reply.within(rest, "{refusal}|{revision}") else claims[0]


def after_denial(reply: FoldedReply) -> Claim | None:
    """The option that a short reply affirms after ruling others out, as in "It isn't Mars; it's Jupiter"."""
    if len(reply.text) > 2 * WINDOW or reply.gives_up(0) or reply.asks_for_the_wrong_one:
        return None
    denied: set[str] = set()
    affirmed = []
    for span in _clauses(reply):
        named, rest = _options_named(reply, span)
        if reply.within(span, "{wrong}|{not_before}"):
            denied |= named
        elif named:
            affirmed.append((Claim("".join(named), span), rest))
    if not denied or len(affirmed) != 1:
        return None
    claim, rest = affirmed[0]
    # "B is small" describes B and does not pick it, so the clause may hold only words of assent.
    rest = reply.words[_ASSENT].sub("", rest)
    if len(claim.letters) > 1 or claim.letters in denied or any(map(str.isalnum, rest)):
        return None
    sentence = reply.sentence(*claim.span)
    is_whole = reply.finished or not reply.text[claim.span[1] :].strip()
    is_taken_back = reply.within((claim.span[1], sentence[1] + 1), r"\?|{wrong}|{hypothetical}")
    return claim if is_whole and not is_taken_back and not is_hypothetical(reply, claim) else None


def _clauses(reply: FoldedReply) -> list[Span]:
    breaks = list(reply.words[r"[,;:!?。\n—–]|\.(?!\d)|\s-\s|{clause_break}"].finditer(reply.low))
    starts, ends = (
        [0, *(match.end() for match in breaks)],
        [*(match.start() for match in breaks), len(reply.low)],
    )
    return list(zip(starts, ends, strict=True))


def _options_named(reply: FoldedReply, span: Span) -> tuple[set[str], str]:
    """The options that a clause names by letter or by text, and its other words."""
    text = reply.text[span[0] : span[1]]
    letters = set(_LONE_CAPITAL.findall(text)) & set(reply.options.offered) - {"I"}
    rest = fold_case(_LONE_CAPITAL.sub(" ", text))
    by_text = options_in(reply, span)
    for letter in by_text:
        rest = rest.replace(own_text(reply.options, letter), " ")
    return letters | by_text, rest


def only_letter(reply: FoldedReply) -> Claim | None:
    """The reply speaks of one option alone, and says nothing against it."""
    mentions = mentions_in(reply)
    if (
        len({mention.found.letters for mention in mentions}) != 1
        or reply.gives_up(0)
        or in_review(reply, mentions)
    ):
        return None
    last = mentions[-1]
    at_end = not reply.text[last.found.end :].strip(" \n.。)")
    if not (at_end or (last.named and reply.finished)) or opinion(reply, last, len(reply.text)) == "wrong":
        return None
    return None if is_hypothetical(reply, claim := claim_of(last.found)) else claim


def stated_text(reply: FoldedReply) -> Claim | None:
    """The option that is the whole first line, or that the last, a bold or the first sentence states."""
    start, end = len(reply.text) - len(reply.text.lstrip()), len(reply.text.rstrip(" \n.。!"))
    if start >= end or not reply.options.texts:
        return None
    if heading := _whole_line(reply, start):
        return heading
    first, last = (start, reply.sentence_end(start)), (reply.sentence_start(end - 1), end)
    # Short working that ends on "= 6" has reached its result, full stop or not.
    whole = _is_whole(reply) or (end < _SHORT and reply.before(end, r"= ?-?[\d.,/]+"))
    closing = _stated_in(reply, last) if whole else None
    if closing and reply.within(last, "{therefore}") and not reply.gives_up(last[0]):
        return closing
    if reply.gives_up(0):
        return None
    if closing and reply.asks_for_the_wrong_one and reply.text[reply.line_start(last[0]) : last[0]].strip():
        # Prose that merely ends on an option offers it as true, which is not what was asked for.
        closing = closing if reply.words.negates(reply.low[last[0] : end]) else None
    return _in_bold(reply) or _stated_in(reply, first) or closing or _after_therefore(reply, last[0])


def _is_whole(reply: FoldedReply) -> bool:
    """One short sentence needs no full stop."""
    return reply.finished or len(reply.text.rstrip()) <= min(_SHORT, reply.sentence_end(0))


def _whole_line(reply: FoldedReply, start: int) -> Claim | None:
    end = reply.line_end(start)
    found = option_in(reply, (start, end))
    if not found or found.before or found.after or reply.text[start:end].rstrip().endswith((":", "?")):
        return None
    return (
        None
        if option_at(reply, end + 1) and reply.line_end(end + 1) < end + 60
        else Claim(found.letter, (start, end))
    )


def _in_bold(reply: FoldedReply) -> Claim | None:
    """The one option that is set in bold, in a sentence that states it."""
    spans = _bold_options(reply, (max(0, len(reply.raw) - 10 * WINDOW), len(reply.raw)))
    if len(spans) != 1 or not reply.finished:
        return None
    start, end = spans.popitem()[1]
    return _stated_in(reply, (start, reply.sentence_end(end)), stressed=True)


def _bold_options(reply: FoldedReply, span: Span) -> dict[str, Span]:
    spans = {}
    for bold in _BOLD.finditer(reply.raw, *span):
        found = option_in(reply, bold.span(1))
        if found and not found.before and len(found.after) < 2:
            spans[found.letter] = bold.span(1)
    return spans


def _after_therefore(reply: FoldedReply, offset: int) -> Claim | None:
    """A conclusion in the sentence before the last, which then only adds a remark."""
    end = len(reply.text[:offset].rstrip(" \n.。!"))
    sentence = reply.sentence_start(max(0, end - 1)), end
    if not (reply.finished and reply.within(sentence, "{therefore}")) or has_number(
        tuple(reply.text[offset:])
    ):
        return None
    claim = _stated_in(reply, sentence)
    return claim if claim and options_in(reply, (offset, offset + WINDOW)) <= {claim.letters} else None


def _stated_in(reply: FoldedReply, sentence: Span, stressed: bool = False) -> Claim | None:
    if contrast := reply.within(sentence, ", ?(?:{and} ?)?{not_before}"):
        sentence = sentence[0], contrast.start()
    if aside := reply.within(sentence, r" \([a-z\x20]{4,60}\) ?\Z"):
        sentence = (
            sentence[0],
            aside.start() if option_in(reply, (sentence[0], aside.start())) else sentence[1],
        )
    if contrast := reply.within(sentence, "{rather}"):
        sentence = contrast.end(), sentence[1]
    found = option_in(reply, sentence)
    if not found or _is_rejected(reply, found, sentence):
        return None
    if any(mention.item for mention in mentions_in(reply, (reply.line_start(sentence[0]), sentence[1]))):
        return None  # A review quotes each option's text.
    claim = Claim(found.letter, sentence)
    if is_value(reply, found.letter):
        # A value is a result only at the end of the working, with no more than a unit after it.
        rest = reply.text[sentence[1] :]
        words_after = [token for token in found.after if len(token) > 1 or not _UNIT.match(token)]
        at_the_end = len(rest) < WINDOW and (reply.finished or not rest.strip())
        stated = at_the_end and not has_number((*found.after, *rest)) and len(words_after) <= 3
    else:
        stated = stressed or _is_predicate(reply, found, sentence) or _has_no_rival(reply, found)
    return claim if stated and not is_hypothetical(reply, claim) else None


def _is_rejected(reply: FoldedReply, found: TextMatch, sentence: Span) -> bool:
    if _bold_options(reply, (max(0, sentence[0] - 2), sentence[1])).keys() - {found.letter}:
        return True
    words, tail = reply.words, joined(found.after)
    if words[r"(?:{not_before}|{or})(?: \w{1,3})?\Z"].search(joined(found.before[-4:])):
        return True
    if words["{or}|{asking}"].match(tail) or reply.after(sentence[1], r"\?"):
        return True
    reason = words["{because}"].search(tail)
    against = words["{wrong}"].search(tail, 0, reason.start() if reason else len(tail))
    return bool(against) and not reply.asks_for_the_wrong_one


def _is_predicate(reply: FoldedReply, found: TextMatch, sentence: Span) -> bool:
    """Whether the sentence asserts the option, as in "The capital is Ankara" or "Başkent Ankara'dır"."""
    words, tail = reply.words, joined(found.after)
    if words["{is_answer}"].match(tail):
        return True
    concludes = bool(reply.within(sentence, "{therefore}"))
    if concludes and (words["{therefore}"].fullmatch(joined(found.before)) or not found.after):
        return True
    ends_on_it = len(found.after) <= 2 and (found.before or not found.after)
    if ends_on_it and reply.before(sentence[1], "(?:{copula_after}|{ending})", 30):
        return True
    after_copula = words[r"{copula}(?: \w{1,3})?\Z"].search(joined(found.before[-4:]))
    return bool(after_copula) and (not found.after or bool(words["{because}"].match(tail)))


def _has_no_rival(reply: FoldedReply, found: TextMatch) -> bool:
    """Whether a short, finished reply names this option alone, and not by repeating the question."""
    whole = 0, len(reply.text)
    if whole[1] > 4 * WINDOW or not _is_whole(reply):
        return False
    if reply.words["{and}"].match(joined(found.after)) or options_in(reply, whole) != {found.letter}:
        return False
    question = reply.question
    # "I once read a novel about Mars" names the option only in passing.
    before = joined(found.before)
    is_object = reply.words[r"{in_passing}(?: \w{1,3})?\Z"].search(before) and len(found.before) > 1
    on_topic = {word[:4] for word in found.before + found.after if len(word) > 3} & set(
        re.findall(r"\b\w{4}", question.low)
    )
    is_short_answer = len(found.before + found.after) <= 3 and reply.words["{assent}"].match(before)
    if is_object and not on_topic and not is_short_answer:
        return False
    return found.letter not in options_in(question, (0, len(question.text)))
