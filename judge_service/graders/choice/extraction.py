"""Extract the options that a reply commits to. Start reading this package here.

The reply is cut down to the part that deals with the sample's own question, since base models repeat
worked examples and invent new questions. Then the rules run in order, and the first claim decides.
"""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache
from itertools import islice

from judge_service.graders.choice import rare_rules
from judge_service.graders.choice.announcements import Claim, marked_text, marker
from judge_service.graders.choice.folded_reply import (
    FOREIGN_LABEL,
    WINDOW,
    FoldedReply,
    fold_case,
    without_markup,
)
from judge_service.graders.choice.option_list import Options, Reading
from judge_service.graders.choice.option_texts import end_of_own_text
from judge_service.graders.choice.prose_rules import conclusion, opening, restatement
from judge_service.reading.commitment import (
    answers_before_supposition,
    follow_ups,
    is_about_the_past,
    is_still_checking,
    is_supposition,
    retraction_of,
)
from judge_service.reading.reply import Passage, Reply, reply_of
from judge_service.reading.substance import substance_of

Rule = Callable[[FoldedReply], Claim | None]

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
# The rule of a reading with no answer, where the reply breaks off while it is checking a guess.
STILL_CHECKING = "still-checking"

_LIST = re.compile(r"[\n?] *+\(?A[.):、]([^\n]{1,300}?)\s{1,9}+\(?B[.):、]")
# A question mark, a blank to fill in, or a line such as "Options:".
_ASKS = re.compile(r"(?:[?？]|__|[(（] *[)）]|\n\w{1,10}:)[\s。.*]*\Z")


def extract_choice(output: Reply | str, options: Options, announced_only: bool = False) -> Reading | None:
    """Return the options that the output finally commits to, or None if it commits to none.

    A guess that it was still checking is returned with no answer, under the rule `STILL_CHECKING`.

    Args:
        output: The model's whole output, or what `reply_of` made of its sample.
        options: What is known of the question. Which option is right is not.
        announced_only: Whether to try only the rules `marker` and `opening`.
    """
    output = reply_of(output)
    final = output.final
    closing = None if output.cut_off else _closing_marker(final, options)
    if closing and not _may_set_out_a_question(final.text):
        return closing
    parts = _split_questions(FoldedReply.of(final.text, options, final.offset))
    if closing and len(parts) == 1:
        return closing
    text, offset = substance_of(output)
    part, *rest = parts if text == final.text else _split_questions(FoldedReply.of(text, options, offset))
    rules = _LETTER_RULES if announced_only else _RULES
    reading = _read(part, _SURE_RULES if rest else rules)
    if rest and not reading:
        part = _own_part(part, rest)
        reading = _read(part, rules)
    elif not reading and not announced_only:
        reading = _before_closing_supposition(part)
    if not reading or not reading.answer:
        return None
    start, end = (edge - part.offset for edge in reading.span)
    is_last_part = part.offset + len(part.raw) == offset + len(text)
    cut_off = output.cut_off if is_last_part else None
    if is_still_checking(part.raw, (start, end), cut_off, output.thinks_aloud):
        return Reading("", STILL_CHECKING, reading.span)
    return reading


def _closing_marker(final: Passage, options: Options) -> Reading | None:
    """Read the last sentence alone, from a cache, if it is an announcement such as "The answer is (B).".

    Most replies end on one of a few such sentences, so a large run is much slower without this.
    `benchmarks/choices.py --mmlu-pro` measures by how much, and checks that no result differs.
    """
    said = final.text.rstrip()
    stop = said.rfind(". ")
    start = max(said.rfind("\n"), stop if said[stop - 2 : stop - 1] != "." else -1) + 1  # not after "e.g."
    if len(said) - start > 60 or not (reading := _read_sentence(said[start:], options.offered)):
        return None
    offset = final.offset + start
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
    reply = FoldedReply.of(sentence, Options(letters))
    reading = _read(reply, {"marker": marker})
    return reading if reading and reading.answer and not reply.text[reading.span[1] :].strip(" .。") else None


def _own_part(head: FoldedReply, rest: list[FoldedReply]) -> FoldedReply:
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


def _read(reply: FoldedReply, rules: dict[str, Rule]) -> Reading | None:
    """The first rule's reading. In "It is B. If moons count, the answer is C" the B stands."""
    if not (reading := _first_reading(reply, rules)):
        return None
    for earlier, is_unreal in _before_supposition(reply, reading.span[0]):
        if earlier.answer not in ("", reading.answer) and (is_unreal or earlier.rule in _SURE_RULES):
            return _in_output(reply, earlier)
    return _in_output(reply, reading)


def _first_reading(reply: FoldedReply, rules: dict[str, Rule]) -> Reading | None:
    """Its span is in the part, and its answer is empty if the reply says that no single option is right."""
    for name, rule in rules.items():
        if claim := rule(reply):
            if revised := _revision(reply, claim):
                name, claim = "revision", revised
            said = reply.raw[slice(*claim.span)]
            start = claim.span[0] + len(said) - len(said.lstrip())
            return Reading(
                reply.options.answer(claim.letters) or "", name, (start, start + len(said.strip()))
            )
    return None


def _in_output(reply: FoldedReply, reading: Reading) -> Reading:
    return reading._replace(span=(reading.span[0] + reply.offset, reading.span[1] + reply.offset))


def _before_supposition(reply: FoldedReply, offset: int) -> Iterator[tuple[Reading, bool]]:
    return answers_before_supposition(
        reply.raw, offset, lambda end: _first_reading(reply.part(0, end), _RULES)
    )


def _before_closing_supposition(reply: FoldedReply) -> Reading | None:
    """The answer that a last sentence obscures: the C of "C is correct. Were it hot, B would be correct"."""
    if not reply.finished or reply.gives_up(0):
        return None
    standing = _before_supposition(reply, max(0, len(reply.raw.rstrip(" \n.。!*)")) - 1))
    return next((_in_output(reply, earlier) for earlier, is_unreal in standing if is_unreal), None)


def _revision(reply: FoldedReply, claim: Claim) -> Claim | None:
    """What the reply says instead, after taking a claim back with words such as "Wait", or after wavering."""
    offset, retraction = claim.span[1], None
    if reply.options.answer(claim.letters):
        retraction = retraction_of(reply.raw, claim.span)
        if retraction and reply.asks_for_the_wrong_one:
            retraction = retraction_of(reply.raw, claim.span, names_a_fault=True)
        if not (
            turn := reply.within((offset, len(reply.text)), _SENTENCE_START + "{revision}") or retraction
        ):
            return None
        offset = turn.end()
    rest = reply.part(offset)
    if revised := marked_text(rest) or conclusion(rest):
        return revised._replace(span=(revised.span[0] + offset, revised.span[1] + offset))
    is_retracted = retraction and not is_about_the_past(reply.raw, claim.span, retraction)
    return None if reply.finished and not is_retracted else Claim("", claim.span)


def _may_set_out_a_question(text: str) -> bool:
    """A quick test that spares most replies the folding that `_split_questions` needs."""
    if follow_ups(text, may_number_answers=True):
        return True
    plain = without_markup(text)
    return bool(_LIST.search(plain) or (not plain.isascii() and FOREIGN_LABEL.search(plain)))


def _split_questions(reply: FoldedReply) -> list[FoldedReply]:
    """The reply, cut before each question that it sets out."""
    cuts = follow_ups(reply.raw, may_number_answers=True)[:MAX_QUESTIONS]
    for options in islice(_LIST.finditer(reply.text), MAX_QUESTIONS):
        offset, asks = options.start(), _asks(reply, options)
        under_heading = any(0 <= offset - cut < WINDOW for cut in cuts)
        if asks and ":" not in asks[0] and not under_heading and _lists_other_options(reply, options):
            cuts.append(reply.line_start(asks.start()))
    if not cuts:
        return [reply]
    cuts.sort()
    return [reply.part(start, end) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]


def _quotes_the_question(part: FoldedReply) -> bool:
    """Whether this part begins by repeating the sample's own question."""
    asked = _alphanumeric(fold_case(without_markup(part.options.question)))
    said = _alphanumeric(part.low[:WINDOW].lstrip().partition(":")[2] or part.low[:WINDOW])[:60]
    return len(said) > 10 and (said in asked or (len(asked) > 10 and said.startswith(asked)))


def _is_another_question(part: FoldedReply) -> bool:
    """Whether this part sets out options that are neither the sample's nor comments on them."""
    options = _LIST.search(part.text, 0, 5 * WINDOW)
    if not options or not _lists_other_options(part, options):
        return False
    return bool(_asks(part, options)) and not part.within(options.span(1), "{right}|{wrong}")


def _asks(reply: FoldedReply, options: re.Match[str]) -> re.Match[str] | None:
    return _ASKS.search(reply.raw, max(0, options.start() - 40), options.start() + 1)


def _lists_other_options(reply: FoldedReply, options: re.Match[str]) -> bool:
    if not reply.options.texts:
        return _alphanumeric(fold_case(options[1])) not in _alphanumeric(
            fold_case(without_markup(reply.options.question))
        )
    return not (end_of_own_text(reply, "A", options.start(1)) and end_of_own_text(reply, "B", options.end()))


def _alphanumeric(low: str) -> str:
    return "".join(filter(str.isalnum, low))
