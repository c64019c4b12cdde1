"""What `calibrate` says of a review's labels so far, and whether there are enough of them."""

from math import ceil

from pydantic import BaseModel

from judge_service.calibration.calibrate import FEW_LABELS, Calibration, calibrate_runs
from judge_service.calibration.labels import LabelsFile, id_text
from judge_service.calibration.review import Review
from judge_service.report.display import NOTHING
from judge_service.report.summary import Interval
from judge_service.rubric.held_samples import is_held

ENOUGH_MARGIN = 0.05  # More labels are advised until the corrected mean is known this closely.


class Figures(BaseModel):
    """One subject's row of `calibrate`. Each of `rows` is a name, a figure and its interval, written out."""

    metric: str
    n: int
    rows: list[tuple[str, str, str]]
    rule: str


class Progress(BaseModel):
    figures: list[Figures]
    advice: str
    is_enough: bool = False
    left_out: int = 0
    revised: int = 0


def progress_of(review: Review) -> Progress:
    labels = review.labels()
    listed = review.listed(labels)
    left_out = {
        sample.id
        for sample in listed
        if sample.picked and (_is_by_hand(sample.picked) or _is_in_rubric(review, sample.index))
    }
    rows = review.finished_rows(labels)
    counted = [
        row for row in rows if id_text(row[1].get("label")) and id_text(row[1].get("id")) not in left_out
    ]
    if not counted:
        advice = f"Label at least {min(FEW_LABELS, len(review.cards))} samples."
        return Progress(figures=[], advice=advice, left_out=len(left_out))
    found = calibrate_runs([("run", review.results)], LabelsFile(rows)).calibrations
    leading = found[0] if found[0].metric == "score" else max(found, key=_labels_needed)
    scale, more = review.results[0].setup.scale, _labels_needed(leading)
    if leading.metric == "score":  # Under `requires`, some scores have nothing to label.
        more = min(more, len(review.cards) - leading.n)
    return Progress(
        figures=[_figures(calibration, _top(calibration, scale)) for calibration in found],
        advice=_advice(leading, more, _top(leading, scale)),
        is_enough=not more and not leading.not_corrected,
        left_out=len(left_out),
        revised=sum(bool(id_text(cells.get("revised"))) for _, cells in counted),
    )


def _is_by_hand(picked: str) -> bool:
    return picked not in ("example", "test")


def _is_in_rubric(review: Review, index: int) -> bool:
    """Results from before 0.3.0 do not say what their rubric held, so there every used sample may be."""
    return review.results[index].setup.holds is None or is_held(review.results[index])


def _top(found: Calibration, scale: float) -> float:
    """A criterion is shown from 0 to 1, and all else on the rubric's scale."""
    return 1 if "." in found.metric else scale


def _figures(found: Calibration, top: float) -> Figures:
    def row(
        name: str, mean: float | None, interval: Interval | None, as_share: bool = False
    ) -> tuple[str, str, str]:
        def written(value: float) -> str:
            return f"{value:.0%}" if as_share else f"{value * top:.{1 if top >= 100 else 2}f}"

        return name, NOTHING if mean is None else written(mean), " to ".join(map(written, interval or ()))

    rows = [row("Agreement", found.agreement, found.agreement_ci95, as_share=True)]
    if between := found.between_labellers:
        rows.append(row("Between labellers", between.agreement, between.agreement_ci95, as_share=True))
    rows.append(row("Judge's mean", found.scores.mean, found.scores.ci95))
    if not found.not_corrected:
        best = found.corrected or found.labels
        rows.append(row("Corrected mean", best.mean, best.ci95))
    return Figures(metric=found.metric, n=found.n, rows=rows, rule=found.agreement_rule)


def _margin(interval: Interval | None) -> float:
    return (interval[1] - interval[0]) / 2 if interval else 0.5


def _labels_needed(found: Calibration) -> int:
    """An estimate of how many more labels would settle the corrected mean.

    The labels' share of its variance falls as 1 over their number. The rest is the run's own, which no label
    removes, so the margin aimed at is never much under the run's.
    """
    unlabelled = found.scores.n - found.n
    if found.corrected is None or found.n < FEW_LABELS:
        return min(unlabelled, FEW_LABELS - found.n) if found.corrected else 0
    margin, floor = _margin(found.corrected.ci95), _margin(found.scores.ci95)
    aim = max(ENOUGH_MARGIN, 1.25 * floor)
    return min(unlabelled, max(0, ceil(found.n * (margin**2 - aim**2) / (aim**2 - floor**2))))


def _advice(found: Calibration, more: int, scale: float) -> str:
    if found.not_corrected:
        return f"There is no corrected mean yet, since {found.not_corrected}. Skip no sample of the draw."
    if found.corrected is None:
        return "Every sample has a label, so no more are needed."
    if found.n < FEW_LABELS:
        return f"More labels are needed: at least {more:,} more, before the figures say much."
    known = f"the corrected mean of {found.metric} is known to ±{_margin(found.corrected.ci95) * scale:.2g}"
    if more:
        return f"More labels are needed: {known}, and about {more:,} more would settle it."
    return f"You have enough labels: {known}."
