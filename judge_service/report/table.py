"""The report as a short table for a terminal."""

from judge_service.report.display import Scale, align, shorten
from judge_service.report.model import Dispute, Report
from judge_service.report.outline import Section, headline, notes, provenance, sections

MAX_ROWS = 30
MAX_DISPUTES = 5


def report_table(report: Report, most_groups: int = MAX_ROWS) -> str:
    if not report.samples:
        return "No samples were scored."
    scale = Scale(report.scale)
    rows = [row for section in sections(report) for row in _rows(section, scale, most_groups)]
    lines = [f"{shorten(report.rubric)}: {headline(report)}", *align(rows), ""]
    topics, last = [], None
    for topic, text in notes(report):
        topics.append(["" if topic == last else topic, shorten(text, 600)])
        if topic == "Differences" and report.saved:
            topics += [["", _dispute(each, scale)] for each in report.saved.disputes[:MAX_DISPUTES]]
        last = topic
    return "\n".join(lines + align([*topics, ["Rubric", shorten(provenance(report), 200)]], left=2))


def _rows(section: Section, scale: Scale, most: int) -> list[list[str]]:
    shown = section.rows[:most] if section.extras else section.rows
    indent = "  " if section.title else ""
    rows = [[], [shorten(section.title), "mean", "95% interval", section.unit, *map(shorten, section.extras)]]
    for row in shown:
        label, mean = indent + "  " * row.depth + shorten(row.label, 80), row.mean
        rows.append([label, scale.number(mean.mean), scale.interval(mean.ci95), f"{mean.n:,}", *row.extras])
    if hidden := len(section.rows) - len(shown):
        rows.append([f"  and {hidden:,} more, which --json lists"])
    return rows


def _dispute(dispute: Dispute, scale: Scale) -> str:
    def side(value: float, answer: str | None) -> str:
        return f"{value * scale.top:.4g}" + (f' for "{shorten(answer, 24)}"' if answer else "")

    ours, theirs = side(dispute.ours, dispute.our_answer), side(dispute.theirs, dispute.their_answer)
    attempt = f", attempt {dispute.attempt}" if dispute.attempt else ""
    return f"id {shorten(dispute.id)}{attempt}: {ours} here, {theirs} there"
