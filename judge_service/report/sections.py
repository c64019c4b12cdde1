"""A report's tables and notes, which the terminal and the page both show."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice

from judge_service.errors import ErrorKind
from judge_service.report import tags
from judge_service.report.display import NOTHING, Scale, count, fold, shorten
from judge_service.report.preferences import describe_length, describe_position
from judge_service.report.summary import (
    Attempts,
    Dispute,
    Doubt,
    ErrorCount,
    Group,
    JudgeUsage,
    Mean,
    Report,
    Saved,
)
from judge_service.report.table import Bar, Row, Table, as_text, notes_as_text
from judge_service.result import Usage

MAX_ROWS = 30
SHOWN_DISPUTES = 5

_HEADINGS = ("mean", "95% interval", "n")
_SPLIT_VERDICTS = "Where a sample's verdicts differ, each counts its share of that sample."


def report_tables(report: Report, most_groups: int | None = None) -> Iterator[Table]:
    """Yield the report's tables in order: metrics, attempts, groups and saved verdicts."""
    groups = [_groups(name, groups, report) for name, groups in report.groups.items()]
    groups = [table.keeping(table.rows[:most_groups]) for table in groups]
    if report.models:
        yield from groups
        for model, own in islice(report.models.items(), MAX_ROWS):
            for table in report_tables(own, most_groups):
                rows = [
                    replace(row, tags=(tags.group("model", model), *(row.tags or ()))) for row in table.rows
                ]
                yield replace(table, title=f"{model}: {table.title}".removesuffix(": "), rows=rows)
        return
    scale = Scale(report.scale)
    yield Table("", _HEADINGS, list(_metric_rows(report, scale)))
    yield from _named_marks(report)
    if report.attempts:
        yield _attempts(report.attempts, scale)
    yield from groups
    if saved := report.saved:
        rows = [_row("judge-service", saved.ours, scale), _row(saved.tool, saved.theirs, scale)]
        yield Table("Scored both ways", _HEADINGS, rows)


def _row(label: str, mean: Mean, scale: Scale, depth: int = 0, tag: str | None = None) -> Row:
    cells = [scale.number(mean.mean), scale.interval(mean.ci95), f"{mean.n:,}"]
    return Row(label, cells, depth, Bar(mean.mean, mean.ci95), (tag,) if tag else None)


def headline(report: Report) -> str:
    """Say how many samples were scored, skipped and in error."""
    parts = [f"{report.scored:,} of {count(report.samples, 'sample')} scored"]
    if report.questions < report.samples:
        parts[0] += f" ({count(report.questions, 'question')})"
    if report.skipped:
        parts.append(f"{report.skipped:,} skipped")
    return ", ".join([*parts, count(report.errors, "error")])


def provenance(report: Report) -> str:
    """Name the rubric and the versions that scored the run."""
    return f"{report.rubric} {report.rubric_hash}, judge-service {' and '.join(report.versions)}"


def notes(report: Report) -> list[tuple[str, str]]:
    """Return what a reader needs beside the means, as pairs of a topic and a sentence."""
    found = list(_notes(report))
    topics = [topic for topic, _ in found]
    return sorted(found, key=lambda note: topics.index(note[0]))


def _notes(report: Report) -> Iterator[tuple[str, str]]:
    if report.models:
        yield "Models", f"{len(report.models):,} answer the same questions, so each has a score of its own"
        for model, own in islice(report.models.items(), MAX_ROWS):
            yield from ((topic, f"{shorten(model)}: {text}") for topic, text in _score_notes(own))
    else:
        yield from _score_notes(report)
    yield from judge_notes(report.judge, report.no_images)


def _score_notes(report: Report) -> Iterator[tuple[str, str]]:
    scale = Scale(report.scale)
    for name, metric in report.metrics.items():
        prefix = f"{metric.title or name}: " if len(report.metrics) > 1 else ""
        for topic, text in _metric_notes(name, report, scale):
            yield topic, prefix + text
    if report.conversations:
        yield turn_note(report.conversations)
    if report.score.uneven:
        yield (
            "Coverage",
            "the score weighs each metric's own mean, so it is not the mean of the samples' scores",
        )
    for name, groups in report.groups.items():
        if twins := _twins(groups):
            yield (
                "Groups",
                f'{name} has both "{twins[0]}" and "{twins[1]}"; if they are one, spell them alike',
            )
    if report.truncated:
        yield "Cut off", f"{count(report.truncated, 'output')} stopped at the token limit"
    if report.missing:
        fate = (
            "scored 0"
            if report.missing_as_zero
            else f"left out; as 0, the score is {scale.number(report.score.floor)}"
        )
        yield "Missing", f"{count(report.missing, 'question')} with no output, {fate}"
    yield from (("Errors", text) for text in _error_notes(report, scale))
    if report.saved:
        yield "Differences", _differences(report.saved)


def turn_note(conversations: int) -> tuple[str, str]:
    """Say that turns were joined, since an interval then rests on fewer draws than `n`."""
    joined = count(conversations, "conversation")
    return "Turns", f"the samples are turns that make {joined}; for an interval, each is one draw"


def turn_lines(conversations: int | None) -> list[str]:
    """Return that note as a line, if turns were joined."""
    return [": ".join(turn_note(conversations))] if conversations else []


def _twins(labels: Iterable[str]) -> tuple[str, str] | None:
    """The first two labels that differ only in a closing full stop."""
    seen: dict[str, str] = {}
    for label in labels:
        if (first := seen.setdefault(fold(label).rstrip(".。"), label)) != label:
            return shorten(first), shorten(label)
    return None


def _metric_rows(report: Report, scale: Scale) -> Iterator[Row]:
    yield _row("Score", report.score, scale)
    for name, metric in report.metrics.items():
        yield _row((metric.title or name) + ("" if metric.weight else " (weight 0)"), metric, scale, 1)
        for key, criterion in (metric.criteria or {}).items():
            label = (criterion.title or key) + " (lower is better)" * criterion.lower_is_better
            yield _row(label, criterion, scale, 2)
        for tag, mean in (metric.tags or {}).items():
            yield _row(f"tag: {tag}", mean, scale, 2, tags.criterion_tag(name, tag))


def _named_marks(report: Report) -> Iterator[Table]:
    """A table for each criterion whose marks have names, with how often each was given."""
    for name, metric in report.metrics.items():
        for key, criterion in (metric.criteria or {}).items():
            if levels := criterion.levels:
                total = sum(levels.values())
                rows = [
                    Row(level, [f"{round(n, 2):,}", f"{n / total:.1%}"], tags=(tags.level(name, key, level),))
                    for level, n in levels.items()
                ]
                footnotes = [_SPLIT_VERDICTS] if metric.disagreement and metric.disagreement.split else []
                yield Table(f"Marks of {criterion.title or key}", ["n", "share"], rows, footnotes)


def _attempts(attempts: Attempts, scale: Scale) -> Table:
    rows = [_row(f"pass@{k}", mean, scale) for k, mean in attempts.pass_at.items()]
    if attempts.majority:
        rows.append(_row("majority vote", attempts.majority, scale))
    alike = f"All attempts scored alike on {attempts.all_alike:,} of {count(attempts.repeated, 'question')}."
    return Table(f"Up to {attempts.most} attempts", [*_HEADINGS[:-1], "questions"], rows, [alike])


def _groups(name: str, groups: dict[str, Group], report: Report) -> Table:
    scale = Scale(report.scale)
    used = {key: metric.title or key for key, metric in report.metrics.items() if metric.n}
    metrics = used if len(used) > 1 else {}
    checked = any(metric.weight and metric.checks_answer for metric in report.metrics.values())
    errors = ["errors"] if report.errors else []

    def row_of(label: str, group: Group) -> Row:
        row = _row(label, group, scale, tag=tags.group(name, label))
        rate = NOTHING if group.wrong_rate is None else f"{group.wrong_rate:.1%}"
        means = [scale.number(group.metrics[key].mean) for key in metrics]
        extras = [f"{group.wrong:,}", rate, *(f"{group.errors:,}" for _ in errors), *means]
        return replace(row, cells=[*row.cells, *extras])

    headings = [*_HEADINGS, "wrong" if checked else "failed", "rate", *errors, *metrics.values()]
    return Table(
        f"By {name}, worst first", headings, [row_of(label, group) for label, group in groups.items()]
    )


def _metric_notes(name: str, report: Report, scale: Scale) -> Iterator[tuple[str, str]]:
    metric = report.metrics[name]
    if metric.checks_answer or metric.no_answer:
        parts = [f"{metric.no_answer:,} unanswered"]
        if metric.format and metric.in_format is not None:
            parts.append(f"{metric.in_format:,} in the format asked for, {metric.out_of_format:,} not")
        if metric.cannot_tell:
            parts.append(f"{metric.cannot_tell:,} where the rules cannot tell")
        yield "Answers", "; ".join(parts)
    for key, criterion in (metric.criteria or {}).items():
        if criterion.attempted is not None:
            of_those, f_score = map(scale.number, (criterion.correct_given_attempted, criterion.f_score))
            label = f"{key}: " if len(metric.criteria or {}) > 1 else ""
            yield "Attempted", f"{label}{criterion.attempted:.1%}; of those, {of_those}; F-score {f_score}"
    if metric.skipped:
        yield "Coverage", f"covers {metric.n:,} of {count(report.samples, 'sample')}"
    if metric.errors and not metric.weight:
        is_required = any(metric.requires == name for metric in report.metrics.values())
        yield "Errors", f"{metric.errors:,}" + ("" if is_required else ", which do not touch the score")
        for kind, errors in (metric.error_kinds or {}).items():
            if errors != report.error_kinds.get(kind):  # A broken row fails every metric; say it once.
                yield "Errors", error_cause(kind, errors)
    if pairs := metric.preferences:
        yield "Pairs", f"{pairs.wins:,} won, {pairs.ties:,} tied, {pairs.losses:,} lost"
        yield "Position", describe_position(pairs.position)
        if pairs.position.pairs:
            yield "Length", describe_length(pairs.length, scale)
    if counts := metric.counts:
        share = f"{counts.contradicted:,} of {count(counts.checked, 'count')}"
        sides = f"{counts.too_high:,} marked too high, {counts.contradicted - counts.too_high:,} too low"
        yield (
            "Counts",
            f"the judge contradicts {share} made in code" + f": {sides}" * bool(counts.contradicted),
        )
    if panel := metric.disagreement:
        split = f"{panel.split:,} of {count(panel.marks, 'mark')}"
        yield ("Panel", f"verdicts differ on {split}; mean spread {scale.number(panel.spread)}")
        if len(panel.judges) > 1:
            yield "Panel", ", ".join(f"{model} {scale.number(mean)}" for model, mean in panel.judges.items())


def _error_notes(report: Report, scale: Scale) -> Iterator[str]:
    if report.errors and (bounds := report.score.bounds):
        low, high = map(scale.number, bounds)
        yield f"{report.errors:,} left out; whatever they hide, the score is between {low} and {high}"
    yield from (error_cause(kind, errors) for kind, errors in report.error_kinds.items())


def error_cause(kind: ErrorKind, errors: ErrorCount) -> str:
    """Count one kind of error, and quote the first."""
    first = f"{shorten(errors.first_id)}: {shorten(errors.first_reason, 400)}"
    return f"{errors.count:,} {kind}, first at id {first}"


def _differences(saved: Saved) -> str:
    if not saved.disputes:
        return f"none from {saved.tool}"
    differ = count(saved.higher + saved.lower, "sample")
    return f"from {saved.tool} on {differ}: {saved.higher:,} higher here, {saved.lower:,} lower"


def usage_text(usage: Usage, models: list[str]) -> str:
    parts = [count(usage.calls, "call")]
    if usage.cache_hits:
        parts.append(f"{usage.cache_hits:,} from the cache")
    if usage.calls:
        cached = f" ({usage.cached_tokens:,} cached by the provider)" if usage.cached_tokens else ""
        parts += [count(usage.tokens, "token") + cached, _cost(usage.cost_usd)]
    return (f"{', '.join(models)}: " if models else "") + ", ".join(parts)


def _cost(usd: float | None) -> str:
    return "cost unknown" if usd is None else f"${usd:,.{2 if usd >= 1 else 4}f}"


def judge_notes(usage: JudgeUsage, no_images: bool) -> Iterator[tuple[str, str]]:
    """Yield the notes on who judged, and what it cost."""
    images = "; images not shown" if no_images else ""
    if usage.escalation is None:
        yield "Judge", usage_text(usage, usage.models) + images
        return
    strong, escalation = usage.escalated or Usage(), usage.escalation
    first = Usage(
        calls=usage.calls - strong.calls,
        cache_hits=usage.cache_hits - strong.cache_hits,
        tokens=usage.tokens - strong.tokens,
        cost_usd=usage.cost_usd and max(0, usage.cost_usd - (strong.cost_usd or 0)),
    )
    yield "Judge", usage_text(first, usage.models) + images
    went = f"{escalation.escalated:,} of {count(escalation.marks, 'mark')} went to"
    yield "Escalated", f"{went} {usage_text(strong, [escalation.model])}"


def report_table(report: Report, most_groups: int = MAX_ROWS) -> str:
    """Lay a report out for a terminal, with at most `most_groups` rows for each grouping."""
    if not report.samples:
        return "No samples were scored."
    listed = []
    for topic, text in notes(report):
        listed.append((topic, text))
        if topic == "Differences" and report.saved:
            disputes = report.saved.disputes[:SHOWN_DISPUTES]
            listed += [(topic, _dispute(dispute, Scale(report.scale))) for dispute in disputes]
    blocks = [
        "\n".join(doubt_lines(report.doubts)),
        f"{shorten(report.rubric)}: {headline(report)}",
        as_text(*report_tables(report, most_groups)),
        notes_as_text([*listed, ("Rubric", provenance(report))]),
    ]
    return "\n\n".join(filter(None, blocks))


def doubt_lines(doubts: Iterable[Doubt]) -> list[str]:
    """Return a line for each doubt, for a terminal."""
    return [f"Doubt: {shorten(doubt.message, 1000)}" for doubt in doubts]


def _dispute(dispute: Dispute, scale: Scale) -> str:
    def side(value: float, answer: str | None) -> str:
        return f"{value * scale.top:.4g}" + (f' for "{shorten(answer, 24)}"' if answer else "")

    ours, theirs = side(dispute.ours, dispute.our_answer), side(dispute.theirs, dispute.their_answer)
    attempt = f", attempt {dispute.attempt}" if dispute.attempt else ""
    return f"id {shorten(dispute.id)}{attempt}: {ours} here, {theirs} there"
