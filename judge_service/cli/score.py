"""`judge-service score`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from judge_service.cli import options
from judge_service.cli.reporting import (
    CsvOption,
    GroupByOption,
    HtmlOption,
    JsonFlag,
    JunitOption,
    MinScoreOption,
    Reporting,
    parse_minimum,
)
from judge_service.errors import InputError
from judge_service.files import DATA_ENDINGS, data_files, data_stem


@options.option_group("route", options.ROUTE)
@options.option_group("judge", options.JUDGE)
@options.option_group("reading", options.INPUT)
def score(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE_OR_FOLDER...", allow_dash=True, help="Saved outputs, or - for standard input."
        ),
    ],
    rubric: Annotated[
        list[str] | None,
        Option(
            "--rubric",
            "-r",
            metavar="[BENCHMARK=]NAME|PATH",
            help="A built-in name, or a YAML file. Repeat it to give benchmarks their own.",
        ),
    ] = None,
    out: Annotated[
        Path | None,
        Option(metavar="FILE_OR_FOLDER", help="Write one result a line, and one file for each file."),
    ] = None,
    model_name: Annotated[
        str | None, Option("--model", metavar="NAME", help="The model that wrote the outputs, for `table`.")
    ] = None,
    as_json: JsonFlag = False,
    html: HtmlOption = None,
    csv: CsvOption = None,
    group_by: GroupByOption = None,
    min_score: MinScoreOption = None,
    junit: JunitOption = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Score only the first N rows.")] = None,
    sample: Annotated[
        int | None, Option(metavar="N", min=1, help="Score only N questions, drawn at random.")
    ] = None,
    seed: options.Seed = 0,
    dry_run: options.DryRun = False,
    *,
    reading: options.Given,
    judge: options.Given,
    route: options.Given,
) -> None:
    """Score saved outputs or traces: a file, several, or a folder.

    \b
    judge-service score outputs.jsonl --rubric mcq
    judge-service score answers.json --dataset key.json --rubric turkish-reasoning --judge openai/gpt-6-sol
    judge-service score runs/ --rubric mcq --rubric gsm8k=math --out results/
    """
    from judge_service.cli.call_route import CallRoute
    from judge_service.cli.inputs import Inputs, open_inputs
    from judge_service.cli.per_benchmark import Rubrics, dataset_for
    from judge_service.cli.run import run_and_exit
    from judge_service.readers.traces.logs import group_logs
    from judge_service.rubric import Catalog
    from judge_service.settings import Settings, load_settings

    calls = CallRoute(settings := load_settings(Settings, **judge), dry_run, **route)
    rubrics, dataset = Rubrics(rubric or (), Catalog(settings)), reading.pop("dataset", None)
    # The results of an earlier run may lie inside a folder that is scored.
    skipped = [None if out in files else out, dataset, *map(Path, rubrics.all)]
    runs = group_logs(data_files(files, skipped))

    def opened(file: Path, its_rubric: str) -> Inputs:
        own = {"model": model_name, "dataset": dataset_for(file, dataset), "parts": runs[file], **reading}
        return open_inputs(file, its_rubric, calls.panel, limit=limit, sample=sample, seed=seed, **own)

    (file, parts), *others = runs.items()
    # One file or one log gets a report. Any other folder gets a table, even if it holds only one file.
    if not others and (files == [file] or len(parts) > 1):
        reporting = Reporting(as_json, html, csv, group_by, min_score, junit)
        its_rubric = rubrics.of(file)
        rubrics.check_all_used()
        if out and len(parts) > 1 and not out.exists() and not DATA_ENDINGS.search(out.name):
            out.mkdir(parents=True)
        if out and out.is_dir():
            out /= f"{data_stem(file)}.jsonl"
        inputs = opened(file, its_rubric)
        run_and_exit(
            inputs, calls, reporting, rubric=its_rubric, out=out, reports=[html, csv, junit], as_json=as_json
        )
    if csv or group_by or (junit and not min_score):
        flag = "--csv" if csv else "--group-by" if group_by else "--junit without --min-score"
        raise InputError(
            f"{flag} is about one run", "score with {out}, and give it to `report` with one of the files"
        )
    from judge_service.cli.many_files import Wanted, score_files

    wanted = Wanted(out, as_json, html, list(map(parse_minimum, min_score or ())), junit)
    raise Exit(score_files(list(runs), rubrics, opened, calls, wanted))
