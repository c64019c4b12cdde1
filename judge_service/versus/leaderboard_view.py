"""A leaderboard as a table for a terminal, and as a page with the judged pairs side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import combinations
from typing import TYPE_CHECKING

from judge_service.matchup import Matchup
from judge_service.report import sections, tags
from judge_service.report.display import NOTHING, Scale, count, shorten
from judge_service.report.preferences import (
    LOSS,
    TIE,
    WIN,
    describe_length,
    describe_position,
    is_flipped,
    outcome,
)
from judge_service.report.table import Bar, Row, Table, as_text, notes_as_text
from judge_service.result import Result
from judge_service.versus.leaderboard import Leaderboard, Standing, WinRate

if TYPE_CHECKING:
    from judge_service.web.page import Page
    from judge_service.web.report_page import RunCards

_OUTCOMES = {WIN: "win", TIE: "tie", LOSS: "loss"}


def headline(board: Leaderboard) -> str:
    """Say what was compared, and how many pairs failed."""
    what = f"{len(board.runs)} runs in all pairs" if board.all_pairs else f"against {board.baseline}"
    return f"{what}, {count(board.pairs, 'pair')} of replies, {count(board.errors, 'error')}"


def tables(board: Leaderboard) -> Iterator[Table]:
    """Yield the table of the runs, then head to head, then one for each grouping."""
    ratings = ["rating", "its interval"] if board.all_pairs else []
    headings = ["win rate", "95% interval", *_counted(board)]
    yield Table("", [*headings, *ratings], [_row(board, run.run, run, [run.run]) for run in board.runs])
    if board.all_pairs and len(board.runs) > 2:
        rows = []
        for run, other in combinations(board.runs, 2):
            label, record = f"{run.run} vs {other.run}", run.against.get(other.run)
            rows.append(
                _row(board, label, record, [run.run, other.run]) if record else Row(label, ["Never met"])
            )
        yield Table("Head to head", headings, rows)
    for name in board.runs[0].groups:
        rows = []
        for label in sorted({label for run in board.runs for label in run.groups[name]}):
            records = {run.run: run.groups[name][label] for run in board.runs if label in run.groups[name]}
            tagged = (tags.group(name, label),)
            if len(board.runs) == 1:
                rows += [_row(board, label, record, [], tagged) for record in records.values()]
            else:
                rows.append(Row(label, tags=tagged))
                rows += [
                    replace(_row(board, run, record, [run], tagged), depth=1)
                    for run, record in records.items()
                ]
        if rows:
            yield Table(f"By {name}", headings, rows)


def _counted(board: Leaderboard) -> list[str]:
    return ["wins", "ties", "losses", "n", *["errors"] * bool(board.errors)]


def _row(
    board: Leaderboard, label: str, record: WinRate, runs: list[str], tagged: tuple[str, ...] = ()
) -> Row:
    """It leads to the pairs that all of `runs` are in, and that have the tags in `tagged`."""
    scale = Scale(board.scale)
    cells = [scale.number(record.win_rate), scale.interval(record.ci95)]
    cells += [f"{getattr(record, name):,}" for name in _counted(board)]
    if board.all_pairs and isinstance(record, Standing):
        low, high = record.rating_ci95 or (None, None)
        cells.append(NOTHING if record.rating is None else f"{record.rating:z.0f}")
        cells.append(NOTHING if low == high else f"{low:z.0f} to {high:z.0f}")
    tagged += tuple(tags.run(run) for run in runs)
    return Row(label, cells, bar=Bar(record.win_rate, record.ci95), tags=tagged)


def notes(board: Leaderboard) -> Iterator[tuple[str, str]]:
    """Yield what a reader needs beside the win rates, as pairs of a topic and a sentence."""
    if board.conversations:
        yield sections.turn_note(board.conversations)
    yield "Position", describe_position(board.position)
    for run in board.runs:
        if run.length.characters:
            yield "Length", f"{run.run}: {describe_length(run.length, Scale(board.scale))}"
    if board.all_pairs:
        yield "Ratings", f"Bradley-Terry, with {board.baseline} at 1000; a lead of 400 is odds of 10 to 1"
    if board.errors:
        yield "Errors", f"{board.errors:,} left out; an error is not a loss"
    yield from (("Errors", sections.error_cause(kind, errors)) for kind, errors in board.error_kinds.items())
    yield from sections.judge_notes(board.judge, board.no_images)
    yield "Rubric", f"{board.rubric} {board.rubric_hash}, judge-service {board.version}"


def leaderboard_table(board: Leaderboard, most_groups: int = sections.MAX_ROWS) -> str:
    """Lay a leaderboard out for a terminal, with at most `most_groups` rows a run in each later table."""
    most_rows = most_groups * len(board.runs)
    blocks = [
        "\n".join(sections.doubt_lines(board.doubts)),
        shorten(f"{board.rubric}: {headline(board)}", 300),
        as_text(*(table.keeping(table.rows[:most_rows]) for table in tables(board))),
        notes_as_text(notes(board)),
    ]
    return "\n\n".join(filter(None, blocks))


def add_pair(cards: "RunCards", result: Result, metric_name: str, images: Sequence[str]) -> None:
    """Add a judged pair to a page's cards, under its outcome and the names of its two files."""
    metric, matchup = result.metrics[metric_name], Matchup.of(result.sample)
    assert matchup is not None
    kind = metric.status if metric.value is None else _OUTCOMES[outcome(metric.value)]
    runs = [tags.run(matchup.run), tags.run(matchup.baseline)]
    cards.add(result, images, kinds=[kind, *["flipped"] * is_flipped(metric)], more_tags=runs)


def leaderboard_page(board: Leaderboard, cards: "RunCards") -> "Page":
    from judge_service.web.page import Filter, Page

    names = dict.fromkeys([board.baseline, *(run.run for run in board.runs)])
    return Page(
        title="Leaderboard",
        subtitle=f"{board.rubric}: {headline(board)}",
        doubts=board.doubts,
        notes=list(notes(board)),
        tables=list(tables(board)),
        table_title="Win rates",
        top=board.scale,
        cards=cards.store,
        cards_title="Pairs",
        filters=[Filter("run", {tags.run(name): name for name in names})],
        serve_command="judge-service report RESULTS --serve",
    )
