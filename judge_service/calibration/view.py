"""A calibration's tables, for a terminal."""

from collections.abc import Iterator
from itertools import groupby

from judge_service.calibration.calibrate import RANDOM_DRAW, Calibration, Calibrations
from judge_service.report.display import NOTHING, Scale, count, shorten
from judge_service.report.sections import turn_lines
from judge_service.report.summary import Interval, Mean
from judge_service.report.table import Row, Table, as_text

SHOWN_WORST = 5

_EXTRAS = ("F1 of failures", "labellers", "cost")
_PLAIN, _SIGNED = Scale(), Scale(signed=True)


def calibration_table(found: Calibrations) -> str:
    """Lay out one calibration in full, or several as a row each with their worst disagreements."""
    blocks = _overview(found.calibrations) if len(found.calibrations) > 1 else _in_full(found)
    return "\n\n".join(filter(None, blocks))


def _in_full(found: Calibration) -> Iterator[str]:
    title = f"{shorten(found.metric)} against {count(found.n, 'label')}"
    if found.between_labellers:
        title = f"{shorten(found.metric)} against every labeller's labels of {count(found.n, 'sample')}"
    if any(cell.label_name for cell in found.confusion):
        title += "; named marks are compared by name"
    elif found.threshold is not None:
        title += f"; a score of {found.threshold:g} or more counts as 1"
    yield "\n".join([title, *turn_lines(found.conversations)])
    yield as_text(_figures(found), _means(found))
    yield as_text(_confusion(found))
    yield as_text(*_groups(found, ""))
    yield _confidence(found, "Judge's confidence")
    yield _worst(found, "Worst disagreements", SHOWN_WORST)


def _overview(found: list[Calibration]) -> Iterator[str]:
    several_runs = len({calibration.run for calibration in found}) > 1
    by_metric = [list(runs) for _, runs in groupby(found, lambda calibration: calibration.metric)]
    extras = [name for name in _EXTRAS if any(_extras(one, several_runs)[name] for one in found)]
    rows = []
    for runs in by_metric:
        rows += [Row(runs[0].metric)] * several_runs
        rows += [_summary(run, several_runs, extras) for run in runs]
    headings = [
        "labels",
        "agreement",
        "95% interval",
        "kappa",
        "bias",
        "mean",
        "corrected",
        "95% interval",
        *extras,
    ]
    withheld = dict.fromkeys(
        _not_corrected(calibration) for calibration in found if calibration.not_corrected
    )
    yield as_text(Table("", headings, rows, [RANDOM_DRAW, *withheld, *turn_lines(found[0].conversations)]))
    if changes := list(_changes(found)):
        yield as_text(Table("Agreement, less the first run's", ["change", "95% interval"], changes))
    for *_, last in by_metric:
        where = f"{shorten(last.metric)}, in {shorten(last.run)}" if several_runs else shorten(last.metric)
        yield as_text(*_groups(last, f"{where}, "))
        yield _confidence(last, f"Confidence on {where}")
        yield _worst(last, f"Worst disagreements on {where}", 2)


def _summary(found: Calibration, several_runs: bool, extras: list[str]) -> Row:
    best = Mean() if found.not_corrected else found.corrected or found.labels
    cells = [f"{found.n:,}", *_with_interval(found.agreement, found.agreement_ci95)]
    cells += [_PLAIN.number(found.kappa), _SIGNED.number(found.bias), _PLAIN.number(found.scores.mean)]
    cells += _with_interval(best.mean, best.ci95)
    cells += [_extras(found, several_runs)[name] or NOTHING for name in extras]
    return Row(found.run if several_runs else found.metric, cells, depth=several_runs)


def _extras(found: Calibration, several_runs: bool) -> dict[str, str | None]:
    """The overview's columns that only some calibrations have a figure for."""
    between = found.between_labellers
    cost = "unknown" if found.cost_usd is None else f"${found.cost_usd:,.4f}"
    cells = (
        None if found.f1 is None else _PLAIN.number(found.f1),
        _PLAIN.number(between.agreement) if between else None,
        cost if several_runs and found.cost_usd != 0 else None,
    )
    return dict(zip(_EXTRAS, cells, strict=True))


def _not_corrected(found: Calibration) -> str:
    return (
        f"There is no corrected mean, since {found.not_corrected}. The other figures hold only for the "
        "labelled samples. Label a random draw of the run."
    )


def _groups(found: Calibration, prefix: str) -> Iterator[Table]:
    for field, groups in (found.groups or {}).items():
        rows = [
            Row(
                name,
                [
                    f"{group.n:,}",
                    *_with_interval(group.agreement, group.agreement_ci95),
                    _SIGNED.number(group.bias),
                ],
            )
            for name, group in groups.items()
        ]
        yield Table(
            f"{prefix}by {field}" if prefix else f"By {field}",
            ["labels", "agreement", "95% interval", "bias"],
            rows,
        )


def _changes(found: list[Calibration]) -> Iterator[Row]:
    for calibration in found:
        if change := calibration.agreement_change:
            word = ("worse", "better")[change.difference > 0] if change.significant else "no clear change"
            label = f"{shorten(calibration.metric)}, {shorten(calibration.run)}"
            yield Row(label, [*_with_interval(change.difference, change.ci95, _SIGNED), word])


def _figures(found: Calibration) -> Table:
    is_plain = found.threshold is not None or all(cell.label_name for cell in found.confusion)
    kappa = "Cohen's kappa" + ("" if is_plain else ", weighted")
    rows = [
        Row("Agreement", _with_interval(found.agreement, found.agreement_ci95)),
        Row(kappa, _with_interval(found.kappa, found.kappa_ci95)),
        Row("Rank correlation", _with_interval(found.rank_correlation, found.rank_correlation_ci95)),
        Row("Bias (score less label)", _with_interval(found.bias, found.bias_ci95, _SIGNED)),
    ]
    if between := found.between_labellers:
        label = f"Labellers with each other ({count(between.n, 'sample')})"
        rows.insert(1, Row(label, _with_interval(between.agreement, between.agreement_ci95)))
    if found.f1 is not None:
        figures = {"precision": found.precision, "recall": found.recall, "F1": found.f1}
        rows += [Row(f"Finding failures: {name}", [_PLAIN.number(value)]) for name, value in figures.items()]
    return Table("", ["value", "95% interval"], rows)


def _means(found: Calibration) -> Table:
    def row(label: str, mean: Mean) -> Row:
        return Row(label, [*_with_interval(mean.mean, mean.ci95), f"{mean.n:,}"])

    rows, footnotes = [row("Scores", found.scores), row("Labels", found.labels)], []
    if found.corrected:
        rows.append(row("Corrected by the labels", found.corrected))
        footnotes.append(found.corrected.assumes)
    elif found.not_corrected:
        footnotes.append(_not_corrected(found))
    return Table("", ["mean", "95% interval", "n"], rows, footnotes)


def _confusion(found: Calibration) -> Table:
    grid = [list(cells) for _, cells in groupby(found.confusion, lambda cell: (cell.label, cell.label_name))]
    rows = []
    for cells in grid:
        same = next(cell for cell in cells if (cell.score, cell.score_name) == (cell.label, cell.label_name))
        counts = [f"{cell.count:,}" for cell in cells]
        label = f"Label {_mark(same.label_name, same.label)}"
        rows.append(Row(label, [*counts, *_with_interval(same.share, same.ci95)]))
    scores = (f"score {_mark(cell.score_name, cell.score)}" for cell in grid[0])
    return Table("", [*scores, "agreement", "95% interval"], rows)


def _mark(name: str | None, value: float, digits: int = 2) -> str:
    return shorten(name) if name else f"{value:.{digits}g}"


def _confidence(found: Calibration, title: str) -> str:
    rows = []
    for band in found.by_confidence or ():
        cells = [f"{band.n:,}", *_with_interval(band.agreement, band.agreement_ci95)]
        cells += [_PLAIN.number(band.share_below), _PLAIN.number(band.agreement_kept)]
        rows.append(Row(f"{band.low:g} to {band.high:g}", cells))
    headings = ["labels", "agreement", "95% interval", "share below", "agreement from here up"]
    advice = "Escalate below the first row from which the agreement is good enough."
    return as_text(Table(title, headings, rows, [advice])) if rows else ""


def _with_interval(value: float | None, interval: Interval | None, scale: Scale = _PLAIN) -> list[str]:
    return [scale.number(value), scale.interval(interval)]


def _worst(found: Calibration, title: str, most: int) -> str:
    lines = [title] if found.worst else []
    for pair in found.worst[:most]:
        attempt = f", attempt {pair.attempt}" if pair.attempt else ""
        label, score = _mark(pair.label_name, pair.label, 3), _mark(pair.score_name, pair.score, 3)
        lines.append(f"  id {shorten(pair.id)}{attempt}: label {label}, score {score}")
        texts = {"criterion": pair.ask, "question": pair.input}
        lines += [f"    {name}: {shorten(text, 200)}" for name, text in texts.items() if text]
        lines += [
            f"    output: {shorten(pair.output, 200)}",
            f"    reason: {shorten(pair.reason or '-', 400)}",
        ]
    return "\n".join(lines)
