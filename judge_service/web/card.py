"""The one sample card. This module says what it holds, and `static/card.js` draws it on every page.

Every number in it is already written out, so that no page does arithmetic. No text in it is ever cut.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Literal, NotRequired

from typing_extensions import TypedDict

from judge_service.conversation import show_conversation
from judge_service.errors import GradingError
from judge_service.graders.fields import field_text, is_blank, readable_value, reviewed_text
from judge_service.graders.versus import ORDERS, other_reply
from judge_service.matchup import Matchup
from judge_service.reading.counts import count as count_text
from judge_service.report.display import Scale, count
from judge_service.report.preferences import LOSS, TIE, WIN, is_preference, outcome
from judge_service.result import CriterionResult, MetricResult, Result, Verdict
from judge_service.sample import Sample

_TITLES = {
    "input": "Question",
    "output": "Reply",
    "target": "Reference answer",
    "metadata.contexts": "Passages",
}
# A shorter value of the metadata shares one part with the others.
_SHORT_VALUE = 80
_OUTCOMES = {WIN: "wins", TIE: "ties", LOSS: "loses"}


class MarkLine(TypedDict):
    """One criterion's mark, such as `partly` or `2.5 / 4`, with what was asked and why."""

    mark: str
    ask: str
    note: str
    reason: str


class Part(TypedDict):
    """One titled part of a card.

    Attributes:
        pieces: Its text. The pieces at odd positions are the spans that a grader read.
        style: `boxed` is a sample's own text, and `quiet` is a detail.
        value: A metric's value.
        answer: The answer that the metric read.
        replies: Each judge's name and raw reply.
        images: The images that a judge was shown, as data URIs. The list is empty if they are not at hand.
    """

    title: str
    pieces: list[str]
    style: Literal["boxed", "plain", "quiet"]
    value: NotRequired[str]
    answer: NotRequired[str]
    marks: NotRequired[list[MarkLine]]
    replies: NotRequired[list[tuple[str, str]]]
    images: NotRequired[list[str]]


class Side(TypedDict):
    """One of two things that a card sets side by side."""

    title: str
    parts: list[Part]


class Card(TypedDict):
    """A sample in a list. The first of its `kinds` is its outcome, and its `tags` are for the filters."""

    id: str
    attempt: int
    kinds: list[str]
    preview: str
    score: str
    tags: list[str]
    parts: list[Part]
    sides: list[Side]
    heading: NotRequired[str]


def card_of(result: Result, kinds: list[str], tags: list[str], images: Sequence[str] = ()) -> Card:
    """A result's whole card. Where its output was compared with another reply, the two stand side by side."""
    sides = _pair(result)
    return Card(
        id=str(result.id),
        attempt=result.attempt,
        kinds=kinds,
        preview=(result.reason or (sides and result.sample.input_text) or result.sample.output)[:200],
        score=Scale(result.setup.scale).number(result.score),
        tags=tags,
        parts=[*mark_parts(result), *sample_parts(result, images, with_reply=not sides)],
        sides=sides,
    )


def text_part(field: str, text: str) -> Part:
    """A field of the sample, under the name that readers know it by."""
    title = _TITLES.get(field) or field.removeprefix("metadata.").replace("_", " ").capitalize()
    return Part(title=title, pieces=[text], style="boxed")


def counts_part(text: str) -> Part:
    """The counts that a judge is told, where the rubric shows them."""
    counts = count_text(text)
    told = f"Words: {counts.words}. Sentences: {counts.sentences}. Paragraphs: {counts.paragraphs}."
    return Part(title="Counts", pieces=[told], style="plain")


def images_part(result: Result, images: Sequence[str]) -> Part:
    """The sample's images. Results store none, so without `images` it only says how many there were."""
    if images:
        return Part(title="Images", pieces=[], style="plain", images=list(images))
    had = f"The sample had {count(result.images, 'image')}"
    if not result.setup.shows_images:
        return Part(title="Images", pieces=[f"{had}, which no judge was shown."], style="quiet")
    return Part(title="Images", pieces=[f"{had}. Results do not store images."], style="quiet", images=[])


def mark_parts(result: Result) -> Iterator[Part]:
    """What each metric gave, and why."""
    scale = Scale(result.setup.scale)
    if result.reason:
        yield Part(title=result.kind or "Reason", pieces=[result.reason], style="plain")
    for name, metric in result.metrics.items():
        if not (metric.reason and metric.reason == result.reason and not metric.evidence):
            setup = result.setup.metrics[name]
            yield metric_part(setup.title or name, metric, scale, is_preference(setup))
    if saved := result.sample.saved_score:
        part = Part(title=saved.tool, pieces=[], style="plain", value=scale.number(saved.value))
        yield {**part, "answer": saved.answer} if saved.answer else part


def metric_part(title: str, metric: MetricResult, scale: Scale, is_pair: bool) -> Part:
    evidence = metric.evidence
    verdicts: list[Verdict] = (evidence and evidence.verdicts) or []
    lines = [f"By the rule “{evidence.rule}”"] if evidence and evidence.rule and not metric.criteria else []
    lines += [metric.reason or ""]
    if not metric.criteria:
        lines += [mark.reason for verdict in verdicts for mark in verdict.marks.values()]
    part = Part(
        title=title,
        pieces=["\n".join(filter(None, dict.fromkeys(lines)))],
        style="plain",
        value=metric.status if metric.value is None else scale.number(metric.value),
    )
    if metric.answer is not None:
        part["answer"] = metric.answer
    if metric.criteria:
        part["marks"] = list(mark_lines(metric, is_pair).values())
    replies = [(verdict.model, verdict.reply) for verdict in verdicts]
    replies += [
        ("the judge, which could not be used", text)
        for text in (evidence and evidence.unusable_replies) or ()
    ]
    return {**part, "replies": replies} if replies else part


def sample_parts(result: Result, images: Sequence[str] = (), with_reply: bool = True) -> Iterator[Part]:
    """All of the sample that a grader can have seen."""
    sample, setups = result.sample, result.setup.metrics.values()
    if target := field_text(sample, "target"):
        yield {**text_part("target", target), "style": "plain"}
    for field in ("input", "choices"):
        if text := field_text(sample, field):
            yield text_part(field, text)
    if images or result.images:
        yield images_part(result, images)
    shown_apart = {"metadata.versus", *(setup.against for setup in setups)} if not with_reply else set()
    details = []
    for key, value in sample.metadata.items():
        if not is_blank(value) and (field := f"metadata.{key}") not in shown_apart:
            text = _metadata_text(value, field)
            if len(text) > _SHORT_VALUE or "\n" in text or field in _TITLES:
                yield text_part(field, text)
            else:
                details.append(f"{key}: {text}")
    if sample.reasoning:
        yield text_part("reasoning", sample.reasoning)
    if sample.output_messages and with_reply:
        yield text_part("turns and tool calls", show_conversation(sample.output_messages))
    if sample.output and with_reply:
        yield {**text_part("output", ""), "pieces": output_pieces(result)}
    for setup in setups:
        if "counts" in (asked := setup.asked or {}).get("show", ()):
            yield counts_part(_reviewed(sample, str(setup.reviews), bool(asked.get("thinking"))))
            break
    if details:
        yield Part(title="Metadata", pieces=["\n".join(details)], style="quiet")


def output_pieces(result: Result) -> list[str]:
    """The output, cut at the edges of the spans that were read. Those are the pieces at odd positions."""
    text, edges = result.sample.output, [0]
    evidence = (metric.evidence for metric in result.metrics.values())
    for start, end in sorted(found.span for found in evidence if found and found.span):
        if len(edges) > 1 and start <= edges[-1]:
            edges[-1] = max(edges[-1], end)
        else:
            edges += [start, end]
    return [text[start:end] for start, end in pairwise([*edges, len(text)])]


def mark_lines(metric: MetricResult, is_pair: bool) -> dict[str, MarkLine]:
    """Each criterion's line. The criteria of a pair are the two orders in which the judge was asked."""
    line_of = _order_line if is_pair else _criterion_line
    return {name: line_of(name, criterion, metric) for name, criterion in (metric.criteria or {}).items()}


def _order_line(name: str, order: CriterionResult, metric: MetricResult) -> MarkLine:
    verdicts = ", ".join(_OUTCOMES[outcome(value)] for value in order.values or ())
    return MarkLine(
        mark=_OUTCOMES[outcome(order.value)],
        ask=f"With the output as Reply {1 if name == ORDERS[0] else 2}",
        note=verdicts and f"verdicts: {verdicts}",
        reason=order.reason,
    )


def _criterion_line(name: str, criterion: CriterionResult, metric: MetricResult) -> MarkLine:
    notes = (
        ["a penalty"] if criterion.weight < 0 else ["lower is better"] if criterion.lower_is_better else []
    )
    given = metric.levels_given(name)
    if criterion.values:
        numbers = [f"{value * criterion.max:.4g}" for value in criterion.values]
        notes.append("verdicts: " + ", ".join(given if len(given) == len(numbers) else numbers))
    mark = f"{round(criterion.value * criterion.max, 6):.4g} / {criterion.max:g}"
    # Verdicts that differ have no one name, and a mean of probabilities may lie between two named marks.
    if len(set(given)) == 1 and abs(criterion.named_marks[given[0]] - criterion.value) < 1e-6:
        mark = given[0]
    elif criterion.max == 1 and not given and criterion.value in (0, 1):
        mark = "yes" if criterion.value else "no"
    return MarkLine(
        mark=mark,
        ask=criterion.ask or criterion.title or name,
        note="; ".join(notes),
        reason=criterion.reason,
    )


def _pair(result: Result) -> list[Side]:
    """The two replies of a pair, each with what the judge said when it was shown first."""
    name = next((name for name, setup in result.setup.metrics.items() if setup.against), None)
    if name is None:
        return []
    try:
        replies = result.sample, other_reply(result.sample, str(result.setup.metrics[name].against))
    except GradingError:  # The row failed, and its reason says so.
        return []
    matchup = Matchup.of(result.sample) or Matchup("The output", "The other reply", "")
    sides = [
        Side(title=title, parts=[text_part("output", _reviewed(reply, "output", thinking=True))])
        for title, reply in zip((matchup.run, matchup.baseline), replies, strict=True)
    ]
    metric = result.metrics[name]
    if metric.criteria and metric.evidence and metric.evidence.verdicts:
        verdicts = {WIN: f"{matchup.run} wins", TIE: "a tie", LOSS: f"{matchup.baseline} wins"}
        for side, order in zip(sides, metric.criteria.values(), strict=True):
            said = Part(title="With this as Reply 1", pieces=[order.reason], style="plain")
            side["parts"].insert(0, {**said, "value": verdicts[outcome(order.value)]})
    return sides


def _reviewed(sample: Sample, field: str, thinking: bool) -> str:
    try:
        return reviewed_text(sample, field, thinking, readable=True)
    except GradingError:  # A judge could not be shown it either, and the result says why.
        return sample.output


def _metadata_text(value: object, field: str) -> str:
    try:
        return readable_value(value, field)
    except GradingError:  # It holds a part, such as audio, that has no text.
        return str(value)
