"""A calibration as a table for a terminal."""

from itertools import groupby

from judge_service.report.calibrate import Calibration, Cell
from judge_service.report.display import Scale, align, count, shorten
from judge_service.report.model import Interval, Mean

MAX_WORST = 5
_PLAIN = Scale()


def calibration_table(found: Calibration) -> str:
    title = f"{shorten(found.metric)} against {count(found.n, 'label')}"
    if found.threshold is not None:
        title += f"; a score of {found.threshold:g} or more counts as 1"
    blocks = [[title], _figures(found), _confusion(found.confusion), _worst(found)]
    return "\n\n".join("\n".join(lines) for lines in blocks if lines)


def _figures(found: Calibration) -> list[str]:
    kappa = "Cohen's kappa" + (", weighted" if found.threshold is None else "")
    rows = [
        ["", "value", "95% interval"],
        _figure("Agreement", found.agreement, found.agreement_ci95),
        _figure(kappa, found.kappa, found.kappa_ci95),
        _figure("Rank correlation", found.rank_correlation, found.rank_correlation_ci95),
        _figure("Bias (score less label)", found.bias, found.bias_ci95, Scale(signed=True)),
        [],
        ["", "mean", "95% interval", "n"],
        _mean("Scores", found.scores),
        _mean("Labels", found.labels),
    ]
    if found.corrected:
        rows += [_mean("Scores, corrected for bias", found.corrected), [found.corrected.assumes]]
    return align(rows)


def _figure(name: str, value: float | None, interval: Interval | None, scale: Scale = _PLAIN) -> list[str]:
    return [name, scale.number(value), scale.interval(interval)]


def _mean(name: str, mean: Mean) -> list[str]:
    return [*_figure(name, mean.mean, mean.ci95), f"{mean.n:,}"]


def _confusion(cells: list[Cell]) -> list[str]:
    table = [list(row) for _, row in groupby(cells, lambda cell: cell.label)]
    rows = [["", *(f"score {cell.score:.2g}" for cell in table[0]), "agreement", "95% interval"]]
    for row in table:
        same = next(cell for cell in row if cell.score == cell.label)
        counts = [f"{cell.count:,}" for cell in row]
        rows.append(
            [f"Label {same.label:.2g}", *counts, _PLAIN.number(same.share), _PLAIN.interval(same.ci95)]
        )
    return align(rows)


def _worst(found: Calibration) -> list[str]:
    lines = ["Worst disagreements"] if found.worst else []
    for pair in found.worst[:MAX_WORST]:
        attempt = f", attempt {pair.attempt}" if pair.attempt else ""
        lines.append(f"  id {shorten(pair.id)}{attempt}: label {pair.label:.3g}, score {pair.score:.3g}")
        lines += [
            f"    output: {shorten(pair.output, 96)}",
            f"    reason: {shorten(pair.reason or '-', 400)}",
        ]
    return lines
