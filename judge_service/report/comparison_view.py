"""A comparison's tables and sentences, which the terminal and the page both show."""

from collections.abc import Iterator
from typing import Literal

from judge_service.report import tags
from judge_service.report.changed_samples import change_lines
from judge_service.report.differences import Difference
from judge_service.report.display import Scale, count
from judge_service.report.run_comparison import Comparison, Comparisons
from judge_service.report.sections import MAX_ROWS, doubt_lines, turn_lines
from judge_service.report.table import Cell, Row, Table, as_text

_HEADINGS = ("baseline", "run", "difference", "95% interval", "p", "n")


def comparison_tables(comparison: Comparison, top: float, most_groups: int | None = None) -> Iterator[Table]:
    """Yield the table of the score and its metrics, then one for each grouping.

    Past `most_groups`, a grouping keeps only the groups whose difference is significant.
    """
    metrics = [_row(name, difference, top, depth=1) for name, difference in comparison.metrics.items()]
    yield Table("", _HEADINGS, [_row("Score", comparison, top), *metrics])
    for field, groups in comparison.groups.items():
        rows = [_row(label, group, top, tag=tags.group(field, label)) for label, group in groups.items()]
        kept = [
            row
            for rank, (row, group) in enumerate(zip(rows, groups.values(), strict=True))
            if most_groups is None or rank < most_groups or group.significant
        ]
        yield Table(f"By {field}", _HEADINGS, rows).keeping(kept)


def comparison_table(found: Comparisons) -> str:
    """Lay comparisons out for a terminal."""
    blocks = ["\n".join(doubt_lines(found.doubts))] if found.doubts else []
    blocks += [_block(comparison, found.scale) for comparison in found.comparisons]
    footer = "p and the interval are from one paired test"
    if len(found.comparisons) > 1 or found.comparisons[0].groups:
        footer += ", corrected for the number of runs and groups (Holm)"
    return "\n\n".join([*blocks, f"{footer}."])


def _block(comparison: Comparison, top: float) -> str:
    lines = [verdict(comparison), count_moves(comparison), *turn_lines(comparison.conversations)]
    lines += ["", as_text(*comparison_tables(comparison, top, MAX_ROWS))]
    if comparison.changed:
        lines += ["", "Changed samples, largest drop first"]
        lines += [line for change in comparison.changed for line in change_lines(change, Scale(top))]
    return "\n".join(lines)


def verdict(comparison: Comparison) -> str:
    """Say whether the run is significantly better or worse than the baseline."""
    finding = (
        f"significantly {_direction(comparison)}" if comparison.significant else "no significant difference"
    )
    return f"{comparison.run} against {comparison.baseline}: {finding}"


def count_moves(comparison: Comparison) -> str:
    """Say how many scores changed, since equal means can hide many changes."""
    moved = comparison.higher + comparison.lower
    scores = count(moved + comparison.unchanged, "score")
    return f"{moved:,} of {scores} changed: {comparison.higher:,} up, {comparison.lower:,} down"


def _row(label: str, found: Difference, top: float, depth: int = 0, tag: str | None = None) -> Row:
    plain, signed = Scale(top), Scale(top, signed=True)
    cells: list[str | Cell] = [
        plain.number(found.baseline_mean),
        plain.number(found.run_mean),
        signed.number(found.difference),
        signed.interval(found.ci95),
        "<0.001" if found.p_value < 0.001 else f"{found.p_value:.3f}",
        f"{found.n:,}",
        Cell(_direction(found), _direction(found)) if found.significant else "",
    ]
    return Row(label, cells, depth, tags=(tag,) if tag else None)


def _direction(found: Difference) -> Literal["better", "worse"]:
    return "better" if found.difference > 0 else "worse"
