"""`judge-service report`, and what `score` shares with it: the table or JSON, the files and the exit code."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Self

import typer

from judge_service.cli.local_server import ServeFlag, serve_page
from judge_service.cli.options import MatchBy
from judge_service.cli.terminal import CHECK_FAILED, SOME_ERRORS, note, say, say_json
from judge_service.errors import InputError, suggest
from judge_service.files import check_outputs

if TYPE_CHECKING:
    from judge_service.judge import ImageAccess
    from judge_service.report.ci_gates import Case
    from judge_service.report.summary import Report
    from judge_service.result import Result
    from judge_service.sample import Gap, Sample
    from judge_service.web.page import Page
    from judge_service.web.report_page import RunCards
    from judge_service.web.run_images import RunImages

_PANEL = "Report"
MAX_ASKED_GROUPS = 500

JsonFlag = Annotated[bool, typer.Option("--json", help="Print JSON, and no table.", rich_help_panel=_PANEL)]
HtmlOption = Annotated[
    Path | None,
    typer.Option(
        "--html", metavar="FILE", help="Write a page with bars and samples.", rich_help_panel=_PANEL
    ),
]
CsvOption = Annotated[
    Path | None,
    typer.Option("--csv", metavar="FILE", help="Write one spreadsheet row a sample.", rich_help_panel=_PANEL),
]
GroupByOption = Annotated[
    list[str] | None,
    typer.Option(
        "--group-by",
        metavar="FIELD",
        help="Also report by this metadata field; FIELD:2 takes two levels of a path. Repeatable.",
        rich_help_panel=_PANEL,
    ),
]
MinScoreOption = Annotated[
    list[str] | None,
    typer.Option(
        "--min-score",
        metavar="[METRIC=]X",
        help="Exit 1 if the score or METRIC is below X (0 to 1), with errors and missing outputs as 0.",
        rich_help_panel=_PANEL,
    ),
]
JunitOption = Annotated[
    Path | None,
    typer.Option(
        "--junit",
        metavar="FILE",
        help="Write the gates as JUnit XML for a CI server; with no gate, the samples.",
        rich_help_panel=_PANEL,
    ),
]


def report(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A file that `score --out` wrote.")],
    as_json: JsonFlag = False,
    html: HtmlOption = None,
    csv: CsvOption = None,
    group_by: GroupByOption = None,
    min_score: MinScoreOption = None,
    junit: JunitOption = None,
    match_by: MatchBy = None,
    serve: ServeFlag = False,
) -> None:
    """Report on saved results, with no new scoring.

    Example: judge-service report results.jsonl --group-by category --html report.html
    """
    from judge_service.cli.results_file import check_whole
    from judge_service.report.read import read_run

    check_outputs([html, csv, junit], [results])
    check_whole([results], is_gate=bool(min_score))
    with Reporting(as_json, html, csv, group_by, min_score, junit, serve) as reporting:
        for result in read_run(results, match_by):
            reporting.add(result)
        raise typer.Exit(reporting.finish())


class Reporting:
    """Collects results for every output that was asked for. Only `finish` prints or writes anything."""

    def __init__(
        self,
        as_json: bool = False,
        html: Path | None = None,
        csv: Path | None = None,
        group_by: Sequence[str] | None = None,
        min_score: Sequence[str] | None = None,
        junit: Path | None = None,
        serve: bool = False,
    ) -> None:
        from judge_service.report import Tally
        from judge_service.report.groups import parse_grouping

        self._minimums = [parse_minimum(text) for text in min_score or ()]
        self._as_json, self._html, self._csv, self._junit = as_json, html, csv, junit
        self._group_by = [parse_grouping(text) for text in group_by or ()]
        self._tally = Tally(self._group_by)
        self._samples: list[Case] = []
        self._stack = ExitStack()
        self._serve = serve
        self._cards: RunCards | None = None
        self._images: RunImages | None = None

    def __enter__(self) -> Self:
        if self._html or self._serve:
            from judge_service.web.report_page import RunCards

            self._cards = RunCards(self._group_by)
        if self._csv:
            from judge_service.report.csv_export import open_sheet

            self._sheet = self._stack.enter_context(open_sheet())
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def noting_images(
        self, rows: "Iterator[Sample | Gap]", access: "ImageAccess"
    ) -> "Iterator[Sample | Gap]":
        """Pass a run's rows on. If there is to be a page, it will show their images."""
        if not self._cards:
            return rows
        from judge_service.web.run_images import RunImages

        self._images = RunImages(access)
        return self._images.noting(rows)

    def add(self, result: "Result") -> None:
        self._check_metrics(result)
        self._tally.add(result)
        if self._cards:
            self._add_card(self._cards, result, self._images.seen_by_judge(result) if self._images else ())
        if self._csv:
            self._sheet.add(result)
        if self._junit and not self._minimums:
            from judge_service.report.ci_gates import sample_case

            self._samples.append(sample_case(result))

    def _add_card(self, cards: "RunCards", result: "Result", images: Sequence[str]) -> None:
        cards.add(result, images)

    def finish(self) -> int:
        """Print the report, write the files, and return the exit code."""
        from judge_service.report.ci_gates import min_score_gates
        from judge_service.report.sections import MAX_ROWS, doubt_lines, report_table

        report = self._tally.report()
        if self._as_json:
            say_json(report.model_dump_json(indent=2))
            for line in doubt_lines(report.doubts):
                note(line)
        else:
            say(report_table(report, MAX_ASKED_GROUPS if self._group_by else MAX_ROWS))
        if self._cards:
            from judge_service.web.report_page import report_page

            show_page(report_page(report, self._cards.store), self._html, self._serve)
        gates = [gate for metric, least in self._minimums for gate in min_score_gates(report, least, metric)]
        return self._conclude(report, gates)

    def _conclude(self, report: "Report", gates: list["Case"]) -> int:
        """Write the spreadsheet and the JUnit file, and return the exit code."""
        from judge_service.report.ci_gates import write_junit

        if self._csv:
            self._sheet.write(self._csv)
        if self._junit:
            write_junit(self._junit, report.rubric or "judge-service", gates or self._samples, report.doubts)
        if gates:
            return finish_gates(gates)
        return SOME_ERRORS if report.errors else 0

    def _check_metrics(self, result: "Result") -> None:
        for metric, _ in self._minimums:
            if metric is not None and metric not in result.metrics:
                raise InputError(
                    f'--min-score: the run has no metric "{metric}"; {suggest(metric, result.metrics)}'
                )


def show_page(page: "Page", html: Path | None, serve: bool) -> None:
    """Write the page to `html`, serve it, or both."""
    if html:
        page.write(html)
        if not page.cards.fits_in_a_page:
            note(f"{html} holds only the first samples. To open them all, run: {page.serve_command}")
    if serve:
        serve_page(page)


def finish_gates(gates: Iterable["Case"]) -> int:
    """Print whether each gate passed, and return the exit code."""
    code = 0
    for gate in gates:
        note(f"{'Passed' if gate.status == 'passed' else 'Failed'}: {gate.message}")
        code = code if gate.status == "passed" else CHECK_FAILED
    return code


def check_share(flag: str, value: float) -> float:
    """Return a gate's limit, or raise `InputError` if it is not from 0 to 1."""
    if not 0 <= value <= 1:
        example = f"for {value:g}%, write {value / 100:g}" if 1 < value <= 100 else "write, say, 0.6"
        raise InputError(f"{flag} runs from 0 to 1, whatever scale the table shows; {example}")
    return value


def parse_minimum(text: str) -> tuple[str | None, float]:
    metric, _, number = text.rpartition("=")
    try:
        least = float(number)
    except ValueError:
        raise InputError(f'--min-score "{text}": write a number such as 0.6, or METRIC=0.6') from None
    return metric.strip() or None, check_share("--min-score", least)
