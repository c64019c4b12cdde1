"""Score one sample with the answer grader: find the final answer, and compare it with each target."""

import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, replace
from functools import partial
from math import factorial

from judge_service.errors import GradingError
from judge_service.execution.process_pool import OverLimitError, ProcessPool
from judge_service.graders import fallback
from judge_service.graders.answer.comparison import MAX_LENGTH, Comparison, Finding, Terms, best
from judge_service.graders.answer.equivalence import NeedsAlgebraError, check, compare
from judge_service.graders.answer.finding import PROSE_RULES, FinalAnswer, find_answer, stops_before_answer
from judge_service.graders.answer.grids import is_grid
from judge_service.graders.answer.literals import exact_value, is_list_of, read_literal
from judge_service.graders.answer.numbers import NUMBER
from judge_service.graders.answer.question import asks_to_complete_assertion, is_about_code
from judge_service.graders.answer.solution import final_answer
from judge_service.graders.answer.target_reading import read_target
from judge_service.graders.answer.verbatim import as_written, is_json_list, is_json_string
from judge_service.graders.answer.words import listed, pattern
from judge_service.graders.base import Context, Pending
from judge_service.graders.target_lists import lists_alternatives, target_vector
from judge_service.reading.reply import Reply, reply_of
from judge_service.result import Evidence, MetricResult, Verdict
from judge_service.sample import Sample

_AskJudge = Callable[[FinalAnswer | None], Pending]

_MAX_DECIMALS = 100
_QUESTION_ENDS = 2000  # Of a long question, only so many first and last characters are read.
_RESTATED = "the answer restates the question, and is not worked out"
_CANNOT_TELL = "cannot tell whether the answer is the target"
_TIMED_OUT = f"{_CANNOT_TELL}: the formula ran out of time or memory"
_OR = re.compile(pattern("or"))
_ALTERNATIVES = re.compile(r"(?<=\S) ?\\# ?\\# ?(?=\S)")  # as in GAOKAO-Bench's `\frac{3}{10} \# \# 0.3`
_DECIMAL_COMMA = re.compile("|".join(listed("decimal_comma_signs")))
MATH_WORKERS = ProcessPool(
    "judge_service.graders.answer.algebra:run_task", warm_up=["check", r"\sqrt{4x^2}", "2|x|", {}]
)


def score_answer(
    sample: Sample, context: Context, tolerance: float, use_judge: bool
) -> MetricResult | Pending:
    """Score the sample's final answer against its targets.

    Args:
        sample: The sample, which must have a target.
        context: The judges, for the fallback.
        tolerance: How far a number may be off, as a share of the target.
        use_judge: Whether to ask the judge where the rules cannot tell.

    Returns:
        The result, or a coroutine for it if a worker or the judge is needed.

    Raises:
        GradingError: The target is missing, or `float_round` is not a number.
    """
    sample = _with_list_as_value(sample)
    terms = Terms(
        tolerance=tolerance,
        decimals=_decimals(sample.metadata.get("float_round")),
        answer_type=str(sample.metadata.get("answer_type", "")).strip().lower() or None,
        decimal_comma=bool(_DECIMAL_COMMA.search(sample.output)),
        question=_question(sample),
        is_vector=target_vector(sample) is not None,
    )
    references = _targets(sample, terms)
    ask_judge = partial(_ask_judge, sample, context, references, terms) if use_judge else None
    targets = [target for reference in references if (target := _answer_in(reference, terms))]
    reply = reply_of(sample)
    found = find_answer(reply, sample.input_text or "")
    is_exact = any(
        is_grid(target) or target.startswith("[[") or exact_value(target, terms)
        for target in targets or references
    )
    if is_exact or (found and "assert " in found.text):
        found = as_written(found, reply, terms.question)
    if not targets and found and found.text.startswith("{"):  # The record is itself the answer.
        targets = [reference for reference in references if exact_value(reference, terms)]
    if not targets and not use_judge:
        return _with_unreadable_target(references[0], found)
    targets = targets or references
    # A last sentence or a draft is not final if the reply was cut off, and a judge reads prose better.
    if found is None or (found.rule in PROSE_RULES and (sample.truncated or use_judge)):
        return _without_answer(reply, ask_judge)
    found = _read_in_full(found, sample.output, targets)
    if is_json_string(found, sample.output):
        terms = replace(terms, in_json_string=True)
    if found.rule == "assertion":
        terms = replace(terms, in_assertion=True)
    if whole_list := _as_whole_list(found, sample):
        return _result(whole_list, "equal")
    if terms.is_vector:
        targets = _vector_spellings(targets[0], found.text)
    elif is_json_list(found, sample.output) and all(map(NUMBER.fullmatch, targets)):
        return _result(found, "different")
    findings: dict[str, Finding] = {}
    for target in targets:
        with suppress(NeedsAlgebraError):
            findings[target] = check(found.text, target, terms)
    finding = _best_finding(list(findings.values()))
    if finding != "equal" and (formulas := [target for target in targets if target not in findings]):
        return _with_algebra(found, formulas, terms, finding, ask_judge)
    return ask_judge(found) if ask_judge and finding == "cannot_tell" else _result(found, finding)


def _with_list_as_value(sample: Sample) -> Sample:
    """An assertion is completed by one value, so there a list of texts gives no alternatives."""
    is_list = isinstance(sample.target, list) and not lists_alternatives(sample)
    if is_list and asks_to_complete_assertion(_question(sample)):
        return sample.model_copy(update={"target": repr(sample.target)})
    return sample


def _answer_in(reference: str, terms: Terms) -> str | None:
    """A target may be a worked solution or a dataset's record, but in a question about code it is a value."""
    return reference if _is_code_value(reference, terms) else read_target(reference)


def _is_code_value(text: str, terms: Terms) -> bool:
    is_literal = text.startswith(("{", "[", "(", "'", '"')) and is_about_code(terms.question)
    return is_literal and exact_value(text, terms) is not None


def _question(sample: Sample) -> str:
    """What was asked. In a conversation, the earlier turns may be examples with questions of their own."""
    if isinstance(sample.input, list):
        text = next((turn.text for turn in reversed(sample.input) if turn.role == "user"), "")
    else:
        text = sample.input or ""
    # A dataset of programs may keep the function in `code`, and give only its arguments as the input.
    if isinstance(code := sample.metadata.get("code"), str) and text and read_literal(f"[{text}]"):
        text = f"{code}\n{text}"
    return text if len(text) <= 2 * _QUESTION_ENDS else f"{text[:_QUESTION_ENDS]}\n{text[-_QUESTION_ENDS:]}"


def _as_whole_list(found: FinalAnswer, sample: Sample) -> FinalAnswer | None:
    """The answer, if the target is a list of texts and the reply gives that very list as a value."""
    target = sample.target
    if (
        not isinstance(target, list)
        or "[" not in found.text
        or not any(isinstance(item, str) for item in target)
    ):
        return None
    written = as_written(found, reply_of(sample), _question(sample)) or found
    return written if is_list_of(written.text, list(map(str, target))) else None


def _vector_spellings(vector: str, answer: str) -> list[str]:
    """The brackets of `[5, 12]` are only JSON's, so the answer may have round ones, or none."""
    items = vector[1:-1]
    is_hedge = _OR.search(answer) and "=" not in answer  # `x = 5 or x = 12` gives two roots.
    return [vector, f"({items})"] if "[" in answer or is_hedge else [vector, f"({items})", items]


def _best_finding(findings: list[Finding]) -> Finding:
    if "restated" in findings and "equal" not in findings:
        return "restated"
    return best(finding for finding in findings if finding != "restated")


def _with_unreadable_target(target: str, found: FinalAnswer | None) -> MetricResult:
    with suppress(NeedsAlgebraError):
        if found and compare(found.text, target, Terms()) == "equal":
            return _result(found, "equal")
    evidence = Evidence(
        rule=found.rule if found else None, span=found.span if found else None, unreadable_target=True
    )
    reason = "no single answer can be read in the target; give the answer alone there"
    return MetricResult(value=0, answer=found.text if found else None, reason=reason, evidence=evidence)


def _read_in_full(found: FinalAnswer, output: str, targets: list[str]) -> FinalAnswer:
    """Put back what was left out as a remark or an exclamation, if the target has it too."""
    start, end = found.span
    if found.may_be_factorial and len(found.text) < 3:
        # Nothing in "The answer is 5!" tells 5 from 120, so both are accepted.
        value = str(factorial(int(found.text)))
        if any(target.strip("$ ").replace(",", "") in (value, f"{found.text}!") for target in targets):
            return replace(found, text=f"{found.text}!", span=(start, end + 1))
    if found.rule in ("label", "phrase") and output.startswith(found.text, start):
        line = output[start : start + MAX_LENGTH].partition("\n")[0].rstrip("*.。 \r")
        if len(line) > len(found.text) and any(
            line.lower() == target.rstrip(".。").lower() for target in targets
        ):
            return replace(found, text=line, span=(start, start + len(line)))
    return found


def _without_answer(reply: Reply, ask_judge: _AskJudge | None) -> MetricResult | Pending:
    if no_reply := reply.why_empty:
        reason = no_reply
    elif stops_before_answer(reply):
        reason = "the reply stops before its final answer"
    elif ask_judge:
        return ask_judge(None)
    else:
        reason = "the reply gives no final answer"
    return MetricResult(value=0, reason=reason, evidence=Evidence())


async def _with_algebra(
    found: FinalAnswer, targets: list[str], terms: Terms, finding: Finding, ask_judge: _AskJudge | None
) -> MetricResult:
    timed_out = False
    for target in targets:
        try:
            latest = await MATH_WORKERS.run("check", found.text, target, asdict(terms))
        except OverLimitError:
            latest, timed_out = "cannot_tell", True
        if (finding := _best_finding([finding, latest])) == "equal":
            break
    if ask_judge and finding == "cannot_tell":
        return await ask_judge(found)
    return _result(found, finding, timed_out and finding == "cannot_tell")


async def _ask_judge(
    sample: Sample, context: Context, targets: list[str], terms: Terms, found: FinalAnswer | None
) -> MetricResult:
    if found and found.rule == "opening":  # A "Yes," may open the reply to another kind of question.
        found = None
    answer = found.text if found else None
    value, verdicts = await fallback.judge_answer(
        context.panel, sample, answer, targets, terms, context.usage
    )
    evidence = Evidence(
        rule=found.rule if found else "judge",
        span=found.span if found else None,
        comparison="cannot_tell",
        verdicts=verdicts,
    )
    return MetricResult(value=value, answer=answer, reason=_first_reason(verdicts), evidence=evidence)


def _result(found: FinalAnswer, finding: Finding, timed_out: bool = False) -> MetricResult:
    reasons = {"cannot_tell": _TIMED_OUT if timed_out else _CANNOT_TELL, "restated": _RESTATED}
    comparison: Comparison = "different" if finding == "restated" else finding
    return MetricResult(
        value=float(comparison == "equal"),
        answer=found.text,
        reason=reasons.get(finding),
        evidence=Evidence(
            rule=found.rule, span=found.span, comparison=comparison, timed_out=timed_out or None
        ),
    )


def _first_reason(verdicts: list[Verdict]) -> str | None:
    counted = (verdict for verdict in verdicts if not verdict.escalated)
    return next((mark.reason for verdict in counted for mark in verdict.marks.values()), None)


def _targets(sample: Sample, terms: Terms) -> list[str]:
    if vector := target_vector(sample):
        return [vector]
    given = sample.target if isinstance(sample.target, list) else [sample.target]
    texts = [text for item in given if item is not None and (text := str(item).strip())]
    # In a question about code, a list or a string is a value whatever marks of an answer it holds.
    answers = [text if _is_code_value(text, terms) else final_answer(text) for text in texts]
    if targets := [target for answer in answers for target in _alternatives(answer)]:
        # Of several right options, one alone is not the answer.
        are_options = terms.answer_type == "multiple_choice" and all(len(target) == 1 for target in targets)
        return [", ".join(targets)] if are_options else targets
    problem = "missing" if sample.target is None else "empty"
    raise GradingError(
        "bad_sample", f'"target" is {problem}', "give the right answer there, or join a dataset that has it"
    )


def _alternatives(target: str) -> list[str]:
    is_formula = target.startswith("$") and _ALTERNATIVES.search(target)
    return _ALTERNATIVES.split(target.replace("$", "")) if is_formula else [target]


def _decimals(float_round: object) -> int | None:
    """The decimal places to compare. A value of 0 or less asks for the default."""
    try:
        places = float(str(float_round or 0).strip() or 0)
        return min(int(places), _MAX_DECIMALS) if places >= 1 else None
    except (ValueError, OverflowError):
        problem = f'"float_round" is {float_round!r:.40}'
        raise GradingError("bad_sample", problem, "give a number of decimal places, such as 2") from None
