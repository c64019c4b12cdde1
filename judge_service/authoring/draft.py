"""A first rubric, from comments on replies or from the reasons that a judge gave."""

import json
from collections.abc import Iterable, Iterator, Sequence
from random import Random
from typing import Any, Literal, NamedTuple

from pydantic import BaseModel, ConfigDict

from judge_service.authoring.writer import DATA_WARNING, Case, Writer, as_plain_text
from judge_service.errors import InputError
from judge_service.graders.fields import field_text, is_blank, readable_value
from judge_service.report.display import count, shorten
from judge_service.result import Result
from judge_service.rubric import parse_rubric
from judge_service.rubric.model import RUBRIC_FORMAT
from judge_service.sample import Sample, dig
from judge_service.scorer import Scorer

COMMENT_NAMES = ("comment", "comments", "note", "notes", "feedback", "critique")
MAX_FAILURES = 8
SHOWN_IDS = 10
# A rule takes a criterion's place only if it fails this share of the rows that show the failure.
_RULE_FINDS = 0.8

_TASK = f"""You will read replies that a language model wrote, each with a comment on it. Find \
the few ways in which the replies fail, at most {MAX_FAILURES}, the commonest first. Praise shows none.

Give each failure these fields:
- name: two or three lower-case words, joined by underscores.
- question: one plain question about one thing, which a reader of any new reply could answer with yes \
or no. Yes must mean that the reply has the failure. Quote no row in it.
- rows: the number of every row that shows it.
- check: how a program could find it with no judgement at all, or else "none". "max_words" and \
"min_words" count the words, "excludes" finds phrases that must never occur, "contains" requires phrases \
that must always occur, and "json" requires valid JSON.
- values: for a count of words, the limit in digits; for phrases, the phrases; otherwise nothing.

{DATA_WARNING}"""


class _Failure(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    question: str
    rows: list[int]
    check: Literal["none", "max_words", "min_words", "excludes", "contains", "json"]
    values: list[str]


class _Failures(BaseModel):
    model_config = ConfigDict(extra="forbid")

    failures: list[_Failure]


class Commented(NamedTuple):
    sample: Sample
    comment: str


class Found(BaseModel):
    """One way in which the replies fail. It is checked by `rule`, or else by asking a judge `ask`."""

    name: str
    ask: str
    rule: dict[str, Any] | None
    ids: list[int | str | None]


class Draft(BaseModel):
    rows: int
    failures: list[Found]
    rubric: str


def from_comments(samples: Iterable[Sample], column: str | None) -> list[Commented]:
    """The samples that have a comment, in `column` or under one of the usual names."""
    rows, fields = [], dict[str, Any]()
    for sample in samples:
        fields |= sample.metadata
        names = [column] if column else [name for name in sample.metadata if name.lower() in COMMENT_NAMES]
        comments = (dig(sample.metadata, name.removeprefix("metadata.")) for name in names)
        if text := "\n".join(str(comment) for comment in comments if not is_blank(comment)):
            rows.append(Commented(sample, text))
    if not rows:
        problem = f"no sample has a comment in {column or ' or '.join(COMMENT_NAMES)}"
        others = f" (the file has {shorten(', '.join(fields), 200)})" if fields else ""
        raise InputError(problem + others, "name their column with {comments}, or give a run's results")
    return rows


def from_results(results: Iterable[Result]) -> list[Commented]:
    """The samples that lost marks, with the reasons for them."""
    rows = [
        Commented(result.sample.model_copy(update={"id": result.id}), result.explanation)
        for result in results
        if result.score is not None and result.score < 1 and not result.missing
    ]
    if not rows:
        raise InputError(
            "no result lost any marks, so they show no way to fail", "give samples with comments"
        )
    return rows


def draft(rows: Sequence[Commented], writer: Writer, name: str, seed: int = 0) -> Draft | None:
    """Find the failures and write the rubric. A dry run gives None.

    Raises:
        GradingError: The writer gave no usable reply.
        InputError: It found no failure.
    """
    # A file may be sorted, and not all of its rows may fit in the prompt.
    shuffled = Random(seed).sample(range(len(rows)), len(rows))
    read = [
        rows[index] for index in sorted(shuffled[: len(writer.fit(_case(rows[index]) for index in shuffled))])
    ]
    schema = json.dumps(_Failures.model_json_schema())
    closing = f"Now list the failures, as one JSON object with this schema: {schema}"
    if not (reply := writer.write(_TASK, writer.fit(map(_case, read)), closing, _Failures)):
        return None
    failures: list[Found] = []
    for failure in _Failures.model_validate_json(reply).failures:
        shown = [read[number - 1].sample for number in sorted(set(failure.rows)) if 1 <= number <= len(read)]
        if shown and (ask := " ".join(as_plain_text(failure.question).split())[:500]):
            own_name = _free_name(failure.name, [found.name for found in failures])
            ids = list(dict.fromkeys(sample.id for sample in shown))
            failures.append(Found(name=own_name, ask=ask, rule=_rule(failure, shown), ids=ids))
    if not failures:
        raise InputError("the writer found no failure in these rows", "give comments that say what is wrong")
    failures = sorted(failures, key=lambda found: -len(found.ids))[:MAX_FAILURES]
    text = _as_yaml(_free_name(name, []), failures, [row.sample for row in read])
    parse_rubric(text, "the draft")
    return Draft(rows=len(read), failures=failures, rubric=text)


def _case(row: Commented) -> Case:
    passages = row.sample.metadata.get("contexts")
    case = {
        "Question": row.sample.input_text,
        "Passages": passages and shorten(readable_value(passages, "contexts"), 1000),
        "Reference answer": field_text(row.sample, "target"),
        "Reply": row.sample.output,
        "Comment": row.comment,
    }
    return {name: text for name, text in case.items() if text}


def _free_name(wanted: str, taken: Sequence[str]) -> str:
    name = (
        "".join(char if char.isalnum() or char == "-" else "_" for char in wanted).strip("_-")[:50] or "draft"
    )
    names = (f"{name}_{number}" if number > 1 else name for number in range(1, len(taken) + 3))
    return next(name for name in names if name not in (*taken, "faults"))


def _rule(failure: _Failure, shown: list[Sample]) -> dict[str, Any] | None:
    """The rule that the writer proposes, if it is valid and really fails the rows that show the failure."""
    phrases = [phrase for value in failure.values if (phrase := as_plain_text(value))]
    limit = int(phrases[0]) if phrases and phrases[0].isdecimal() else None
    rules: dict[str, dict[str, Any]] = {
        "max_words": {"words": {"max": limit}},
        "min_words": {"words": {"min": limit}},
        "excludes": {"excludes": phrases, "ignore_case": True},
        "contains": {"contains": phrases, "ignore_case": True},
        "json": {"valid_json": True},
    }
    if not (rule := rules.get(failure.check)):
        return None
    try:
        scorer = Scorer({"name": "draft", "metrics": {"rule": {"rule": rule}}})
    except InputError:
        return None
    return (
        rule if sum(scorer.score(sample).score == 0 for sample in shown) >= _RULE_FINDS * len(shown) else None
    )


def _show(samples: list[Sample]) -> Iterator[str]:
    """Yield the lines of the draft that say which fields its judge sees."""
    show = ["input", "images"]
    for field in ("target", "metadata.contexts"):
        if not any(is_blank(sample.lookup(field)) for sample in samples):
            show.append(field)
    # Any other column may be a source that the judge needs, or may give the label away, so the user decides.
    others = (key for key in samples[0].metadata if key.lower() not in (*COMMENT_NAMES, "label"))
    if unseen := [f"metadata.{key}" for key in others if f"metadata.{key}" not in show]:
        yield f"      # If the judge needs more, add to `show` any of: {shorten(', '.join(unseen), 300)}"
    yield f"      show: [{', '.join(show)}]"


def _as_yaml(name: str, failures: list[Found], samples: list[Sample]) -> str:
    def quoted(value: object) -> str:
        return json.dumps(value, ensure_ascii=False)

    def seen(found: Found) -> str:
        ids = ", ".join(shorten(id_) for id_ in found.ids[:SHOWN_IDS]) + ", ..." * (
            len(found.ids) > SHOWN_IDS
        )
        return f"# Seen in {len(found.ids):,} of {count(len(samples), 'row')}: {ids}"

    lines = [
        f"format_version: {RUBRIC_FORMAT}",
        f"name: {quoted(name)}",
        "description: A draft, which is untested until it has been calibrated against labels.",
        "scale: 100",
        "# A reply passes only if it has none of the failures.",
        f"pass_mark: {1 - 0.5 / len(failures):.2f}",
        "metrics:",
    ]
    if judged := [found for found in failures if not found.rule]:
        lines += ["  faults:", f"    weight: {len(judged)}", "    judge:", *_show(samples), "      criteria:"]
        for found in judged:
            lines += [f"        {seen(found)}", f"        {quoted(found.name)}:"]
            lines += [f"          ask: {quoted(found.ask)}", "          lower_is_better: true"]
    for found in failures:
        if found.rule:
            lines += [
                f"  # {found.ask}",
                f"  {seen(found)}",
                f"  {quoted(found.name)}:",
                f"    rule: {quoted(found.rule)}",
            ]
    return "\n".join([*lines, ""])
