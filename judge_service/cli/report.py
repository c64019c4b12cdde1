"""`judge-service report`"""

from pathlib import Path
from typing import Annotated

import typer

from judge_service.cli.reporting import (
    CsvOption,
    GroupByOption,
    HtmlOption,
    JsonFlag,
    MinScoreOption,
    Reporting,
)
from judge_service.files import check_outputs


def report(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A file that `score --out` wrote.")],
    as_json: JsonFlag = False,
    html: HtmlOption = None,
    csv: CsvOption = None,
    group_by: GroupByOption = None,
    min_score: MinScoreOption = None,
) -> None:
    """Report on saved results, with no new scoring.

    Example: judge-service report results.jsonl --group-by category --html report.html
    """
    from judge_service.cli.results_file import check_whole
    from judge_service.report import read_results

    check_outputs([html, csv], [results])
    check_whole([results], is_gate=min_score is not None)
    with Reporting(as_json, html, csv, group_by, min_score) as reporting:
        for result in read_results(results):
            reporting.add(result)
        raise typer.Exit(reporting.finish())
