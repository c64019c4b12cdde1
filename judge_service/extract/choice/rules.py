"""The rules that read a reply, in order. The first that finds a claim decides."""

from collections.abc import Callable
from functools import lru_cache
from itertools import islice

from judge_service.extract.choice import prose
from judge_service.extract.choice.markers import Claim, claim_of, is_hypothetical, marked_claims
from judge_service.extract.choice.mentions import mentions_in
from judge_service.extract.choice.options import Options, Reading
from judge_service.extract.choice.questions import is_another_question, quotes_the_question, split_questions
from judge_service.extract.choice.reply import REACH, Reply, Span
from judge_service.extract.choice.statements import stated_text
from judge_service.extract.thinking import reply_span

Rule = Callable[[Reply], Claim | None]

_TOO_SHORT_TO_SAY_MORE = 8
_SENTENCE_START = r"(?:[.!?。\n]|\A)[\s(\-]{0,9}+(?:{but},? ?)?"


def extract_choice(output: str, options: Options) -> Reading | None:
    """The options that the reply finally commits to, or None."""
    span = reply_span(output)
    said = output[span[0] : span[1]].strip()
    if "\n" not in said and "<|" not in said and (reading := _closing_marker(output, span, options)):
        return reading
    head, *rest = split_questions(Reply.of(output, span, options))
    if rest:
        reading = _read(head, _SURE_RULES) or _read(_own_part(head, rest), RULES)
    else:
        reading = _closing_marker(output, span, options) or _read(head, RULES)
    return reading if reading and reading.answer else None


def _closing_marker(output: str, span: Span, options: Options) -> Reading | None:
    """A short cut. Most replies end on one of a few sentences, such as "The answer is (B).", read once each."""
    said = output[span[0] : span[1]].rstrip()
    stop = said.rfind(". ")
    start = max(said.rfind("\n"), stop if said[stop - 2 : stop - 1] != "." else -1) + 1  # not after "e.g."
    if len(said) - start > 60 or not (reading := _read_sentence(said[start:], options.letters)):
        return None
    offset = span[0] + start
    return Reading(reading.answer, reading.rule, (offset + reading.span[0], offset + reading.span[1]))


@lru_cache(maxsize=1024)
def _read_sentence(sentence: str, letters: str) -> Reading | None:
    reply = Reply.of(sentence, (0, len(sentence)), Options(letters))
    reading = _read(reply, {"marker": _marker})
    return reading if reading and reading.answer and not reply.text[reading.span[1] :].strip(" .。") else None


def _own_part(head: Reply, rest: list[Reply]) -> Reply:
    """Where a reply that does not begin with an answer deals with its own question."""
    if quoting := next(filter(quotes_the_question, rest), None):
        return quoting if _read(quoting, RULES) else head
    own = [head]
    for part in rest:
        if (is_another_question(part) and any(each.text.strip() for each in own)) or _read(
            own[-1], _SURE_RULES
        ):
            break
        own.append(part)
    return own[-1] if _read(own[-1], RULES) else head


def _read(reply: Reply, rules: dict[str, Rule]) -> Reading | None:
    """The first rule's reading. Its answer is empty if the reply says that no single option is right."""
    for name, rule in rules.items():
        if claim := rule(reply):
            if revised := _revision(reply, claim):
                name, claim = "revision", revised
            start, end = claim.span
            said = reply.raw[start:end]
            start += reply.offset + len(said) - len(said.lstrip())
            return Reading(
                reply.options.answer(claim.letters) or "", name, (start, start + len(said.strip()))
            )
    return None


def _marker(reply: Reply) -> Claim | None:
    """The last sure statement of a letter as the answer, or that there is none."""
    claims = (
        claim for claim in marked_claims(reply) if not claim.by_text and not is_hypothetical(reply, claim)
    )
    claim = next(claims, None)
    start = claim.span[1] if claim else 0
    if len(reply.text) - start < _TOO_SHORT_TO_SAY_MORE and claim:
        return claim
    if declared := _declared(reply, start):
        return declared
    # Several different answers and then a refusal: those were for the prompt's worked examples.
    if claim and reply.gives_up(start):
        others = list(islice(claims, 4))
        if (
            len(others) == 4
            and len({other.letters for other in others}) > 1
            and "\n" in reply.text[start:].rstrip()
        ):
            return Claim("", claim.span)
    return claim


def _declared(reply: Reply, start: int) -> Claim | None:
    """A marker that follows its letter, as in "(B) is the correct answer"."""
    if not reply.within((start, len(reply.text)), "{is_answer}"):
        return None
    claims = []
    for mention in mentions_in(reply, (start, len(reply.text))):
        if said := reply.after(mention.found.end, r"[\x20)]{0,9}(?:{noun_after} ?)?,? ?{is_answer}"):
            claim = claim_of(mention.found._replace(end=said.end()))
            claims += [] if mention.denied or is_hypothetical(reply, claim) else [claim]
    if claims and reply.options.several:
        letters = "".join({letter: None for claim in claims for letter in claim.letters})
        return None if start else Claim(letters, (claims[0].span[0], claims[-1].span[1]))
    return claims[-1] if claims else None


def _marked_text(reply: Reply) -> Claim | None:
    claims = (claim for claim in marked_claims(reply) if claim.by_text)
    return next((claim for claim in claims if not is_hypothetical(reply, claim)), None)


def _hedged(reply: Reply) -> Claim | None:
    """An answer given with doubt, as in "The answer might be B", if the reply then lets it stand."""
    claims = list(marked_claims(reply))
    if len({claim.letters for claim in claims}) != 1:
        return None
    rest = claims[0].span[1], len(reply.text)
    doubted = reply.within(rest, "{refusal}|{revision}") or len(reply.text[rest[0] :].strip()) > REACH
    return None if doubted else claims[0]


def _revision(reply: Reply, claim: Claim) -> Claim | None:
    """What the reply says instead, after taking a claim back with words such as "Wait", or after wavering."""
    place = claim.span[1]
    if len(reply.text) - place < _TOO_SHORT_TO_SAY_MORE:
        return None
    if reply.options.answer(claim.letters):
        if not (turn := reply.within((place, len(reply.text)), _SENTENCE_START + "{revision}")):
            return None
        place = turn.end()
    rest = reply.part(place)
    if revised := _marked_text(rest) or prose.conclusion(rest):
        return revised._replace(span=(revised.span[0] + place, revised.span[1] + place))
    return None


_SURE_RULES: dict[str, Rule] = {"marker": _marker, "opening": prose.opening, "marked-text": _marked_text}
RULES: dict[str, Rule] = _SURE_RULES | {
    "conclusion": prose.conclusion,
    "verdict": prose.verdict,
    "hedged": _hedged,
    "only-letter": prose.only_letter,
    "text": stated_text,
}
