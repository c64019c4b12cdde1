"""Extract the options that a reply commits to. Start reading this package here.

The reply is cut down to the part that deals with the sample's own question, since base models repeat
worked examples and invent new questions. Then the rules run in order, and the first claim decides.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from itertools import islice

from judge_service.graders.choice import rare_rules
from judge_service.graders.choice.announcements import Claim, marked_text, marker
from judge_service.graders.choice.folded_reply import (
    FOREIGN_LABEL,
    WINDOW,
    Reply,
    Span,
    fold_case,
    without_markup,
)
from judge_service.graders.choice.option_list import Options, Reading
from judge_service.graders.choice.option_texts import end_of_own_text
from judge_service.graders.choice.prose_rules import conclusion, opening, restatement
from judge_service.reading.substance import is_supposition, is_unreal, outlasts, substance_of, supposition_at
from judge_service.text.thinking import reply_span

Rule = Callable[[Reply], Claim | None]

_LETTER_RULES: dict[str, Rule] = {"marker": marker, "opening": opening}
# After one of these, a reply has answered, and a question that follows is its own invention.
_SURE_RULES: dict[str, Rule] = _LETTER_RULES | {"marked-text": marked_text}
_RULES: dict[str, Rule] = _SURE_RULES | {
    "conclusion": conclusion,
    "verdict": rare_rules.verdict,
    "set-apart": rare_rules.set_apart,
    "hedged": rare_rules.hedged,
    "restatement": restatement,
    "after-denial": rare_rules.after_denial,
    "only-letter": rare_rules.only_letter,
    "text": rare_rules.stated_text,
}

_SENTENCE_START = r"(?:[.!?。\n]|\A)[\s(\-]{0,9}+(?:{but},? ?)?"
MAX_QUESTIONS = 20
_MAX_SUPPOSITIONS = 3

_HEADING = r"\n[\x20#]{0,24}+{heading}|<\|(?:im|end|user)"
_HEADING_IN_A_LINE = r"(?<=[.。]) ?{heading}(?=[^\n]{0,300}\?)"
_LIST = re.compile(r"[\n?] *+\(?A[.):、]([^\n]{1,300}?)\s{1,9}+\(?B[.):、]")
# A question mark, a blank to fill in, or a line such as "Options:".
_ASKS = re.compile(r"(?:[?？]|__|[(（] *[)）]|\n\w{1,10}:)[\s。.*]*\Z")


def extract_choice(output: str, options: Options, announced_only: bool = False) -> Reading | None:
    """Return the options that the output finally commits to, or None if it commits to none.

    Args:
        output: The model's whole output.
        options: What is known of the question. Which option is right is not.
        announced_only: Whether to try only the rules `marker` and `opening`.
    """
    start, end = span = reply_span(output)
    said = output[start:end].strip()
    closing = _closing_marker(output, span, options)
    if closing and not ("\n" in said or "?" in said or "？" in said or "<|" in said):
        return closing  # It cannot hold a second question.
    parts = _split_questions(Reply.of(output[start:end], options, start))
    if closing and len(parts) == 1:
        return closing
    text, offset = substance_of(output)
    head, *rest = parts if text == output[start:end] else _split_questions(Reply.of(text, options, offset))
    rules = _LETTER_RULES if announced_only else _RULES
    reading = _read(head, _SURE_RULES if rest else rules)
    if rest and not reading:
        reading = _read(_own_part(head, rest), rules)
    elif not reading and not announced_only:
        reading = _before_closing_supposition(head)
    return reading if reading and reading.answer else None


def _closing_marker(output: str, span: Span, options: Options) -> Reading | None:
    """Read the last sentence alone, from a cache, if it is an announcement such as "The answer is (B).".

    Most replies end on one of a few such sentences, so a large run is much slower without this.
    `benchmarks/choices.py --mmlu-pro` measures by how much, and checks that no result differs.
    """
    said = output[span[0] : span[1]].rstrip()
    stop = said.rfind(". ")
    start = max(said.rfind("\n"), stop if said[stop - 2 : stop - 1] != "." else -1) + 1  # not after "e.g."
    if len(said) - start > 60 or not (reading := _read_sentence(said[start:], options.offered)):
        return None
    offset = span[0] + start
    return Reading(reading.answer, reading.rule, (offset + reading.span[0], offset + reading.span[1]))


@lru_cache(maxsize=1024)
def _read_sentence(sentence: str, letters: str) -> Reading | None:
    # What comes before these sentences decides how they are read.
    if (
        is_supposition(sentence)
        or FOREIGN_LABEL.search(sentence)
        or substance_of(f".{sentence}").text[1:] != sentence
    ):
        return None
    reply = Reply.of(sentence, Options(letters))
    reading = _read(reply, {"marker": marker})
    return reading if reading and reading.answer and not reply.text[reading.span[1] :].strip(" .。") else None


def _own_part(head: Reply, rest: list[Reply]) -> Reply:
    """The part that deals with the sample's own question, in a reply that does not begin with an answer."""
    if quoting := next(filter(_quotes_the_question, rest), None):
        rest = rest[rest.index(quoting) :]
    elif head.text.strip() and (_is_another_question(rest[0]) or _read(head, _RULES)):
        return head
    for index, part in enumerate(rest):
        if index and _is_another_question(part):
            break
        if _read(part, _RULES):
            return part
    return head


def _read(reply: Reply, rules: dict[str, Rule], depth: int = 0) -> Reading | None:
    """The first rule's reading. Its answer is empty if the reply says that no single option is right."""
    for name, rule in rules.items():
        if claim := rule(reply):
            if depth < _MAX_SUPPOSITIONS and (earlier := _before_supposition(reply, claim, depth)):
                return earlier
            if revised := _revision(reply, claim):
                name, claim = "revision", revised
            start, end = claim.span
            said = reply.raw[start:end]
            start += reply.offset + len(said) - len(said.lstrip())
            answer = reply.options.answer(claim.letters) or ""
            return Reading(answer, name, (start, start + len(said.strip())))
    return None


def _before_supposition(reply: Reply, claim: Claim, depth: int) -> Reading | None:
    """The answer that stands before a supposed one: the B of "It is B. If moons count, the answer is C"."""
    supposition = supposition_at(reply.raw, claim.span[0])
    if not supposition or not (earlier := _read(reply.part(0, supposition[0]), _RULES, depth + 1)):
        return None
    is_firm = earlier.rule in _SURE_RULES or is_unreal(reply.raw[slice(*supposition)])
    differs = earlier.answer and earlier.answer != reply.options.answer(claim.letters)
    return (
        earlier
        if is_firm and differs and outlasts(reply.raw, earlier.span[1] - reply.offset, supposition)
        else None
    )


def _before_closing_supposition(reply: Reply) -> Reading | None:
    """The answer that a last sentence obscures: the C of "C is correct. Were it hot, B would be correct"."""
    supposition = supposition_at(reply.raw, max(0, len(reply.raw.rstrip(" \n.。!*)")) - 1))
    if not supposition or not reply.finished or not is_unreal(reply.raw[slice(*supposition)]):
        return None
    earlier = _read(reply.part(0, supposition[0]), _RULES)
    stands = earlier and outlasts(reply.raw, earlier.span[1] - reply.offset, supposition)
    return earlier if stands and not reply.gives_up(0) else None


def _revision(reply: Reply, claim: Claim) -> Claim | None:
    """What the reply says instead, after taking a claim back with words such as "Wait", or after wavering."""
    offset = claim.span[1]
    if reply.options.answer(claim.letters):
        if not (turn := reply.within((offset, len(reply.text)), _SENTENCE_START + "{revision}")):
            return None
        offset = turn.end()
    rest = reply.part(offset)
    if revised := marked_text(rest) or conclusion(rest):
        return revised._replace(span=(revised.span[0] + offset, revised.span[1] + offset))
    is_retracted = rest.after(0, r"\W{0,9}{retraction}")
    return None if reply.finished and not is_retracted else Claim("", claim.span)


def _split_questions(reply: Reply) -> list[Reply]:
    """The reply, cut before each question that it sets out."""
    template = f"{_HEADING}|{_HEADING_IN_A_LINE}" if "?" in reply.text else _HEADING
    cuts = [heading.start() for heading in islice(reply.words[template].finditer(reply.low), MAX_QUESTIONS)]
    for options in islice(_LIST.finditer(reply.text), MAX_QUESTIONS):
        offset, asks = options.start(), _asks(reply, options)
        under_heading = any(0 <= offset - cut < WINDOW for cut in cuts)
        if asks and ":" not in asks[0] and not under_heading and _lists_other_options(reply, options):
            cuts.append(reply.line_start(asks.start()))
    if not cuts:
        return [reply]
    cuts.sort()
    return [reply.part(start, end) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def _quotes_the_question(part: Reply) -> bool:
    """Whether this part begins by repeating the sample's own question."""
    asked = _alphanumeric(fold_case(without_markup(part.options.question)))
    said = _alphanumeric(part.low[:WINDOW].lstrip().partition(":")[2] or part.low[:WINDOW])[:60]
    return len(said) > 10 and (said in asked or (len(asked) > 10 and said.startswith(asked)))


def _is_another_question(part: Reply) -> bool:
    """Whether this part sets out options that are neither the sample's nor comments on them."""
    options = _LIST.search(part.text, 0, 5 * WINDOW)
    if not options or not _lists_other_options(part, options):
        return False
    return bool(_asks(part, options)) and not part.within(options.span(1), "{right}|{wrong}")


def _asks(reply: Reply, options: re.Match[str]) -> re.Match[str] | None:
    return _ASKS.search(reply.raw, max(0, options.start() - 40), options.start() + 1)


def _lists_other_options(reply: Reply, options: re.Match[str]) -> bool:
    if not reply.options.texts:
        return _alphanumeric(fold_case(options[1])) not in _alphanumeric(
            fold_case(without_markup(reply.options.question))
        )
    return not (end_of_own_text(reply, "A", options.start(1)) and end_of_own_text(reply, "B", options.end()))


def _alphanumeric(low: str) -> str:
    return "".join(filter(str.isalnum, low))
