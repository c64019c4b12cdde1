"""Score one sample with the choice grader: read the target and the reply, and compare them."""

import re
from dataclasses import replace

from judge_service.graders.base import Context, Pending
from judge_service.graders.choice import ChoiceGrader
from judge_service.graders.choice.extraction import STILL_CHECKING, extract_choice
from judge_service.graders.choice.option_list import (
    Options,
    Reading,
    letters_for,
    options_in_prompt,
    read_target,
)
from judge_service.graders.fallback import judge_choice
from judge_service.reading.reply import Reply, reply_of
from judge_service.result import Evidence, MetricResult
from judge_service.sample import Sample

_LETTERS = r"([A-Z](?:,? ?[A-Z]){0,25})"
_FORMATS = {"letter": re.compile(_LETTERS), "answer-line": re.compile(rf"ANSWER: ?{_LETTERS}")}


def score_choice(grader: ChoiceGrader, sample: Sample, context: Context) -> MetricResult | Pending:
    """Score the options that the sample's output commits to.

    Returns:
        The result, or a coroutine for it if the judge has to read the reply.

    Raises:
        GradingError: The target names no option, or there are more than 26 options.
    """
    texts = sample.choices or _options_in_input(sample, grader.letters)
    letters = grader.letters or letters_for(texts)
    target = read_target(sample.target, letters, texts)
    several = len(target) > 1 and sample.metadata.get("any_target") is not True
    options = Options(letters, texts, several=several, question=sample.input_text or "")
    reply = reply_of(sample)
    formatted = _read_format(reply, options, grader.format)
    in_format = formatted is not None

    reading = formatted if grader.strict else extract_choice(reply, options)
    if reading and reading.rule == STILL_CHECKING:
        reason: str | None = "the reply breaks off while it is still checking a guess"
        return MetricResult(value=0, reason=reason, evidence=Evidence(in_format=in_format))
    if reading:
        evidence = Evidence(rule=reading.rule, span=reading.span, in_format=in_format)
        return _result(grader, reading.answer, target, options, evidence)
    reason = reply.why_empty or (None if grader.strict else _why_too_many(reply, options))
    if not reason and grader.fallback:
        return _ask_judge(grader, sample, context, options, target, in_format)
    reason = reason or _why_unread(grader, sample, letters)
    return MetricResult(value=0, reason=reason, evidence=Evidence(in_format=in_format))


def _options_in_input(sample: Sample, letters: str | None) -> list[str]:
    prompt: object = sample.input
    if isinstance(sample.input, list):
        prompt = [{"role": message.role, "content": message.text} for message in sample.input]
    return options_in_prompt(prompt, sample.target, letters) or []


async def _ask_judge(
    grader: ChoiceGrader,
    sample: Sample,
    context: Context,
    options: Options,
    target: set[str],
    in_format: bool,
) -> MetricResult:
    shown = sample.model_copy(update={"choices": list(options.texts)}) if options.texts else sample
    answer, verdicts = await judge_choice(
        context.panel, shown, options.letters, options.several, context.usage
    )
    evidence = Evidence(rule="judge", in_format=in_format, verdicts=verdicts)
    if answer is None:
        return MetricResult(value=0, reason=_why_unread(grader, sample, options.letters), evidence=evidence)
    return _result(grader, answer, target, options, evidence)


def _result(
    grader: ChoiceGrader, answer: str, target: set[str], options: Options, evidence: Evidence
) -> MetricResult:
    picked = set(answer)
    is_right = picked == target if options.several else len(picked) == 1 and picked <= target
    value = 1 if is_right else grader.partial if picked < target else 0
    return MetricResult(value=value, answer=answer, evidence=evidence)


def _why_unread(grader: ChoiceGrader, sample: Sample, letters: str) -> str:
    if grader.strict:
        allowed = f"upper-case {', '.join(letters[:-1])} or {letters[-1]}"
        if grader.format == "letter":
            return f"not in the format asked for: the reply must be {allowed}, and nothing else"
        return f'not in the format asked for: the last line must be "ANSWER: " and {allowed}'
    if sample.truncated:
        return "the reply was cut off before it committed to an option"
    return "the reply commits to no option, or to more than the question allows"


def _why_too_many(reply: Reply, options: Options) -> str | None:
    """Several letters, announced for a question with one right option. A judge must not pick among them."""
    reading = (
        None
        if options.several
        else extract_choice(reply, replace(options, several=True), announced_only=True)
    )
    if reading and reading.rule in ("marker", "opening") and len(reading.answer) > 1:
        return f"the reply picks {', '.join(reading.answer)}, but the question has one right option"
    return None


def _read_format(reply: Reply, options: Options, name: str | None) -> Reading | None:
    """The answer, if the reply is in the named format; with no name, in either."""
    text, offset = reply.final
    text = text.rstrip()
    if not text[-1:].isupper():
        return None
    for rule, said in (("letter", text), ("answer-line", text.rpartition("\n")[2])):
        found = name in (None, rule) and _FORMATS[rule].fullmatch(text, len(text) - len(said.lstrip()))
        if found and (answer := options.answer(list(filter(str.isalpha, found[1])))):
            return Reading(answer, rule, (offset + found.start(), offset + found.end()))
    return None
