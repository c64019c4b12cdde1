"""`judge-service calibrate`"""

from pathlib import Path
from typing import Annotated

import typer

from judge_service.cli.reporting import JsonFlag
from judge_service.cli.terminal import note, say, say_json


def calibrate(
    results: Annotated[Path, typer.Argument(metavar="RESULTS", help="A file that `score --out` wrote.")],
    labels: Annotated[
        Path,
        typer.Option(
            metavar="FILE", help="Rows of id, label (0 to 1, or true/false) and, if needed, attempt."
        ),
    ],
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME", help="What was labelled: NAME or NAME.criterion. By default, the score."
        ),
    ] = None,
    encoding: Annotated[str | None, typer.Option(metavar="NAME", help="The labels file's encoding.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Measure how well the scores agree with labels that you trust.

    Example: judge-service calibrate results.jsonl --labels labels.csv
    """
    from judge_service.cli.results_file import check_whole
    from judge_service.readers import read_records
    from judge_service.report import read_results
    from judge_service.report.calibrate import calibrate_results
    from judge_service.report.calibrate_table import calibration_table

    check_whole([results])
    found = calibrate_results(read_results(results), read_records(labels, encoding=encoding), metric)
    if as_json:
        say_json(found.model_dump_json(indent=2))
    else:
        say(calibration_table(found))
    for warning in found.warnings:
        note(f"Warning: {warning}")
