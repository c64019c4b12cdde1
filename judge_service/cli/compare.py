"""`judge-service compare`"""

from pathlib import Path
from typing import Annotated

import typer

from judge_service.cli.exits import CHECK_FAILED
from judge_service.cli.reporting import GroupByOption, JsonFlag
from judge_service.cli.terminal import note, say, say_json
from judge_service.errors import InputError


def compare(
    results: Annotated[
        list[Path],
        typer.Argument(metavar="RESULTS...", help="The baseline's results, then each later run's."),
    ],
    as_json: JsonFlag = False,
    group_by: GroupByOption = None,
    fail_on_regression: Annotated[
        bool, typer.Option("--fail-on-regression", help="Exit 1 if a run's score is significantly lower.")
    ] = False,
) -> None:
    """Compare later runs with the first, question by question.

    Example: judge-service compare baseline.jsonl new.jsonl --fail-on-regression
    """
    from judge_service.cli.results_file import check_whole
    from judge_service.report import read_results
    from judge_service.report.compare import compare_runs
    from judge_service.report.compare_table import comparison_table
    from judge_service.report.groups import parse_grouping

    if len(results) < 2:
        raise InputError("compare needs two files of results or more; give the baseline's first")
    check_whole(results, is_gate=fail_on_regression)
    groupings = [parse_grouping(text) for text in group_by or ()]
    found = compare_runs([(str(path), read_results(path)) for path in results], groupings)
    if as_json:
        say_json(found.model_dump_json(indent=2))
    else:
        say(comparison_table(found))
    for warning in found.warnings:
        note(f"Warning: {warning}")
    if fail_on_regression and (worse := [each.run for each in found.comparisons if each.regression]):
        note(f"Failed: significantly below the baseline: {', '.join(worse)}")
        raise typer.Exit(CHECK_FAILED)
