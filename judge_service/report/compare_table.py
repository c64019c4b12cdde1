"""Comparisons as a table for a terminal."""

from judge_service.report.compare import Comparison, Comparisons
from judge_service.report.display import Scale, align, shorten
from judge_service.report.paired import Difference
from judge_service.report.table import MAX_ROWS

_HEADINGS = ["baseline", "run", "difference", "95% interval", "p", "n"]


def comparison_table(found: Comparisons) -> str:
    blocks = [_block(each, found.scale) for each in found.comparisons]
    footer = "p is from a paired test"
    if len(found.comparisons) > 1 or found.comparisons[0].groups:
        footer += ", corrected for the number of runs and groups (Holm); the intervals are not"
    return "\n\n".join([*blocks, f"{footer}."])


def _block(comparison: Comparison, top: float) -> str:
    rows = [["", *_HEADINGS], _row("Score", comparison, top)]
    rows += [_row(f"  {shorten(name)}", each, top) for name, each in comparison.metrics.items()]
    for field, groups in comparison.groups.items():
        rows += [[], [f"By {shorten(field)}", *_HEADINGS]]
        shown = [item for rank, item in enumerate(groups.items()) if rank < MAX_ROWS or item[1].significant]
        rows += [_row(f"  {shorten(label, 80)}", each, top) for label, each in shown]
        if hidden := len(groups) - len(shown):
            rows.append([f"  and {hidden:,} more, which --json lists"])
    verdict = (
        f"significantly {_direction(comparison)}" if comparison.significant else "no significant difference"
    )
    return "\n".join([f"{comparison.run} against {comparison.baseline}: {verdict}", "", *align(rows)])


def _row(label: str, each: Difference, top: float) -> list[str]:
    plain, signed = Scale(top), Scale(top, signed=True)
    return [
        label,
        plain.number(each.baseline_mean),
        plain.number(each.run_mean),
        signed.number(each.difference),
        signed.interval(each.ci95),
        "<0.001" if each.p_value < 0.001 else f"{each.p_value:.3f}",
        f"{each.n:,}",
        _direction(each) if each.significant else "",
    ]


def _direction(each: Difference) -> str:
    return "better" if each.difference > 0 else "worse"
