"""`judge-service compare` and `judge-service calibrate`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from judge_service.cli.local_server import ServeFlag
from judge_service.cli.options import MatchBy
from judge_service.cli.reporting import GroupByOption, JsonFlag, check_share, finish_gates, show_page
from judge_service.cli.terminal import note, say, say_json
from judge_service.errors import InputError
from judge_service.files import check_outputs


def compare(
    results: Annotated[
        list[Path], Argument(metavar="RESULTS...", help="The baseline's results, then each later run's.")
    ],
    as_json: JsonFlag = False,
    group_by: GroupByOption = None,
    changed: Annotated[bool, Option("--changed", help="List the samples and criteria that moved.")] = False,
    html: Annotated[
        Path | None, Option(metavar="FILE", help="Write a page with the changed samples side by side.")
    ] = None,
    fail_on_regression: Annotated[
        bool,
        Option(
            "--fail-on-regression", help="Exit 1 if a score is significantly lower, with new errors as 0."
        ),
    ] = False,
    max_drop: Annotated[
        float | None,
        Option(metavar="X", help="Exit 1 if a score falls by more than X (0 to 1), with new errors as 0."),
    ] = None,
    junit: Annotated[
        Path | None, Option(metavar="FILE", help="Write the gates as JUnit XML for a CI server.")
    ] = None,
    match_by: MatchBy = None,
    serve: ServeFlag = False,
) -> None:
    """Compare later runs with the first, question by question.

    Example: judge-service compare baseline.jsonl new.jsonl --changed --max-drop 0.02
    """
    from judge_service.cli.results_file import check_whole
    from judge_service.report.ci_gates import max_drop_gate, regression_gate, write_junit
    from judge_service.report.comparison_view import comparison_table
    from judge_service.report.groups import parse_grouping
    from judge_service.report.read import read_run
    from judge_service.report.run_comparison import NothingPairedError, compare_runs
    from judge_service.report.sections import doubt_lines

    if len(results) < 2:
        raise InputError("compare needs two files of results or more; give the baseline's first")
    if max_drop is not None:
        check_share("--max-drop", max_drop)
    check_outputs([html, junit], results)
    check_whole(results, is_gate=fail_on_regression or max_drop is not None)
    groupings = [parse_grouping(text) for text in group_by or ()]
    runs = [(str(path), read_run(path, match_by)) for path in results]
    try:
        found = compare_runs(runs, groupings, changes=changed or serve or html is not None, match_by=match_by)
    except NothingPairedError as error:  # A run of nothing but errors has no comparison, but it has dropped.
        gates = [] if max_drop is None else [max_drop_gate(error.run, error.drop, max_drop)]
        if fail_on_regression and error.drop > 0:
            gates.append(regression_gate(error.run, False, "none of its questions could be compared"))
        if all(gate.status == "passed" for gate in gates):
            raise
        if junit:
            write_junit(junit, "compare", gates)
        note(f"Warning: {error}")
        raise typer.Exit(finish_gates(gates)) from None
    gates = []
    regressions = [regression_gate(run.run, run.regression, run.untested) for run in found.comparisons]
    for comparison, regression in zip(found.comparisons, regressions, strict=True):
        if changed:
            moved = (sample.change for sample in comparison.changed_samples)
            comparison.changed = sorted(moved, key=lambda change: change.size)
        if max_drop is not None:
            gates.append(
                max_drop_gate(comparison.run, comparison.drop, max_drop, comparison.baseline_untested)
            )
        if fail_on_regression:
            gates.append(regression)
    if as_json:
        say_json(found.model_dump_json(indent=2))
    else:
        say(comparison_table(found))
    for line in [*(doubt_lines(found.doubts) if as_json else ()), *map("Warning: {}".format, found.warnings)]:
        note(line)
    if html or serve:
        from judge_service.web.comparison_page import comparison_page

        show_page(comparison_page(found, groupings), html, serve)
    if junit:
        write_junit(junit, "compare", gates or regressions, found.doubts)
    raise typer.Exit(finish_gates(gates))


def calibrate(
    results: Annotated[
        list[Path],
        Argument(
            metavar="RESULTS...", help="Files that `score --out` wrote. Later ones are set against the first."
        ),
    ],
    labels: Annotated[
        list[Path],
        Option(
            metavar="FILE", help="Rows with an id, and a label or a column for each criterion. Repeatable."
        ),
    ],
    metric: Annotated[
        str | None,
        Option(metavar="NAME", help="Check only NAME or NAME.criterion; a plain label column is about it."),
    ] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The labels file's encoding.")] = None,
    group_by: GroupByOption = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure how well the scores agree with labels that you trust.

    Example: judge-service calibrate results.jsonl --labels labels.csv
    """
    from judge_service.calibration.calibrate import calibrate_runs
    from judge_service.calibration.label_store import read_labels
    from judge_service.calibration.view import calibration_table
    from judge_service.cli.results_file import check_whole
    from judge_service.report import read_results
    from judge_service.report.groups import parse_grouping

    check_whole(results)
    runs = [(str(path), read_results(path)) for path in results]
    found = calibrate_runs(
        runs, read_labels(labels, encoding), metric, list(map(parse_grouping, group_by or ()))
    )
    if as_json:
        say_json(found.model_dump_json(indent=2))
    else:
        say(calibration_table(found))
    for warning in found.warnings:
        note(f"Warning: {warning}")
