"""`judge-service versus`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option

from judge_service.cli import options
from judge_service.cli.reporting import (
    MAX_ASKED_GROUPS,
    CsvOption,
    GroupByOption,
    JsonFlag,
    JunitOption,
    Reporting,
)
from judge_service.cli.terminal import note, say, say_json
from judge_service.errors import InputError

if TYPE_CHECKING:
    from judge_service.cli.paired_inputs import PairedInputs
    from judge_service.report.ci_gates import Case
    from judge_service.result import Result
    from judge_service.versus.leaderboard import Standing
    from judge_service.web.report_page import RunCards


@options.option_group("route", options.ROUTE)
@options.option_group("judge", options.JUDGE)
@options.option_group("reading", options.INPUT)
def versus(
    baseline: Annotated[
        Path, Argument(metavar="BASELINE", allow_dash=True, help="The saved outputs that the others meet.")
    ],
    files: Annotated[
        list[Path], Argument(metavar="FILE...", allow_dash=True, help="Each other model's saved outputs.")
    ],
    rubric: options.Rubric = "pairwise",
    all_pairs: Annotated[
        bool, Option("--all-pairs", help="Judge every two files, and rank them by Bradley-Terry.")
    ] = False,
    out: Annotated[
        Path | None, Option(metavar="FILE", help="Write one result a line, for each pair.")
    ] = None,
    as_json: JsonFlag = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page with the leaderboard and the pairs.")
    ] = None,
    csv: CsvOption = None,
    group_by: GroupByOption = None,
    min_score: Annotated[
        list[str] | None,
        Option(
            metavar="X",
            help="Exit 1 if a win rate is below X (0 to 1), with errors and missing outputs as 0.",
        ),
    ] = None,
    junit: JunitOption = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Judge only the first N questions.")] = None,
    sample: Annotated[
        int | None, Option(metavar="N", min=1, help="Judge only N questions, drawn at random.")
    ] = None,
    seed: options.Seed = 0,
    dry_run: options.DryRun = False,
    *,
    reading: options.Given,
    judge: options.Given,
    route: options.Given,
) -> None:
    """Ask a judge which model's replies are better, and print their win rates.

    \b
    judge-service versus old.jsonl new.jsonl --judge openai/gpt-6-sol
    judge-service versus a.jsonl b.jsonl c.jsonl --all-pairs --html leaderboard.html
    """
    from judge_service.cli.call_route import CallRoute
    from judge_service.cli.paired_inputs import open_pairs
    from judge_service.cli.run import run_and_exit
    from judge_service.report.sections import doubt_lines
    from judge_service.settings import Settings, load_settings

    calls = CallRoute(load_settings(Settings, **judge), dry_run, **route)
    inputs = open_pairs(
        [baseline, *files],
        rubric,
        calls.panel,
        reading,
        all_pairs=all_pairs,
        limit=limit,
        sample=sample,
        seed=seed,
    )
    reporting = LeaderboardReporting(inputs, all_pairs, as_json, html, csv, group_by, min_score, junit)
    if dry_run or route.get("requests"):  # No leaderboard follows to show them.
        for line in doubt_lines(inputs.doubts):
            note(line)
    run_and_exit(
        inputs, calls, reporting, rubric=rubric, out=out, reports=[html, csv, junit], as_json=as_json
    )


class LeaderboardReporting(Reporting):
    """Prints a leaderboard in place of the report, and holds each run to the gates."""

    def __init__(
        self,
        inputs: "PairedInputs",
        all_pairs: bool,
        as_json: bool,
        html: Path | None,
        csv: Path | None,
        group_by: list[str] | None,
        min_score: list[str] | None,
        junit: Path | None,
    ) -> None:
        from judge_service.versus.leaderboard import LeaderboardTally

        super().__init__(as_json, html, csv, group_by, min_score, junit)
        if any(metric not in (None, inputs.metric) for metric, _ in self._minimums):
            raise InputError(f'--min-score: a leaderboard is of "{inputs.metric}" alone; give only a number')
        self._inputs = inputs
        self._board = LeaderboardTally(inputs.pairs.names, inputs.metric, all_pairs, self._group_by)

    def add(self, result: "Result") -> None:
        super().add(result)
        self._board.add(result)

    def _add_card(self, cards: "RunCards", result: "Result", images: Sequence[str]) -> None:
        from judge_service.versus.leaderboard_view import add_pair

        add_pair(cards, result, self._inputs.metric, images)

    def finish(self) -> int:
        from judge_service.report.sections import MAX_ROWS, doubt_lines
        from judge_service.versus.leaderboard_view import leaderboard_page, leaderboard_table

        report, pairs = self._tally.report(), self._inputs.pairs
        board = self._board.report(
            report, self._inputs.doubts, {name: len(pairs.lacking(name, in_run=True)) for name in pairs.names}
        )
        if self._as_json:
            say_json(board.model_dump_json(indent=2))
            for line in doubt_lines(board.doubts):
                note(line)
        else:
            say(leaderboard_table(board, MAX_ASKED_GROUPS if self._group_by else MAX_ROWS))
        if self._html and self._cards:
            leaderboard_page(board, self._cards).write(self._html)
        gates = [_gate(run, least) for _, least in self._minimums for run in board.runs]
        return self._conclude(report.model_copy(update={"doubts": board.doubts}), gates)


def _gate(run: "Standing", least: float) -> "Case":
    from judge_service.report.ci_gates import min_score_gate
    from judge_service.report.summary import Report, Score

    gate = min_score_gate(
        Report(score=Score(floor=run.floor), errors=run.errors, missing=run.unpaired), least
    )
    return gate.of(run.run)
