"""`judge-service score`."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Argument, Option

from judge_service.cli import options
from judge_service.cli.doctor import suggest_doctor
from judge_service.cli.exits import INTERRUPTED, exit_at_once
from judge_service.cli.reporting import (
    CsvOption,
    GroupByOption,
    HtmlOption,
    JsonFlag,
    MinScoreOption,
    Reporting,
)


def score(
    file: Annotated[
        Path, Argument(metavar="FILE", allow_dash=True, help="Saved outputs, or - for standard input.")
    ],
    rubric: options.Rubric,
    dataset: options.Dataset = None,
    out: Annotated[Path | None, Option(metavar="FILE", help="Write one result a line.")] = None,
    as_json: JsonFlag = False,
    html: HtmlOption = None,
    csv: CsvOption = None,
    group_by: GroupByOption = None,
    min_score: MinScoreOption = None,
    metrics: options.Metrics = None,
    limit: Annotated[int | None, Option(metavar="N", min=1, help="Score only the first N rows.")] = None,
    mapping: options.Map = None,
    encoding: options.Encoding = None,
    number_targets: Annotated[
        Literal["index", "position", "text"] | None,
        Option(help="Whether a table's numbers as targets count options from 0, from 1, or are their text."),
    ] = None,
    images: options.Images = None,
    no_images: options.NoImages = False,
    judge: options.Judge = None,
    judge_url: options.JudgeUrl = None,
    repeats: Annotated[int | None, Option(metavar="N", help="Ask each judge N times.")] = None,
    split: options.Split = None,
    temperature: Annotated[
        float | None, Option(metavar="T", help="The judge's temperature. [default: 0]")
    ] = None,
    max_tokens: Annotated[int | None, Option(metavar="N", help="The token limit of a judge's reply.")] = None,
    concurrency: options.Concurrency = None,
    rpm: Annotated[float | None, Option(metavar="N", help="The most calls a minute to a judge.")] = None,
    timeout: options.Timeout = None,
    budget: Annotated[float | None, Option(metavar="USD", help="Stop before this much is spent.")] = None,
    price: Annotated[
        str | None, Option(metavar="IN,OUT", help="The judge's price, in USD for a million tokens.")
    ] = None,
    dry_run: Annotated[
        bool, Option("--dry-run", help="Count the calls still needed, and make none.")
    ] = False,
    offline: Annotated[bool, Option("--offline", help="Score from the cache alone.")] = False,
) -> None:
    """Score a file of saved outputs.

    \b
    judge-service score outputs.jsonl --rubric mcq
    judge-service score answers.json --dataset key.json --rubric turkish-reasoning --judge openai/gpt-4.1
    """
    from judge_service.cli.inputs import open_inputs
    from judge_service.cli.results_file import partial_path
    from judge_service.cli.run import run, show_estimate
    from judge_service.files import check_outputs
    from judge_service.judge import Panel
    from judge_service.judge.estimate import DryPanel
    from judge_service.settings import Settings, load_settings

    settings = load_settings(
        Settings,
        model=judge or None,
        url=judge_url,
        repeats=repeats,
        split=split,
        temperature=temperature,
        max_tokens=max_tokens,
        concurrency=concurrency,
        rpm=rpm,
        timeout=timeout,
        budget=budget,
        price=price,
        offline=offline or None,
    )
    panel = DryPanel(settings) if dry_run else Panel(settings)
    reporting = Reporting(as_json, html, csv, group_by, min_score)
    inputs = open_inputs(
        file,
        rubric,
        panel,
        metrics=metrics,
        dataset=dataset,
        mapping=mapping,
        encoding=encoding,
        number_targets=number_targets,
        images=images,
        no_images=no_images,
        limit=limit,
    )
    check_outputs([out, out and partial_path(out), html, csv], [*inputs.source.files, Path(rubric)])
    try:
        if isinstance(panel, DryPanel):
            raise typer.Exit(show_estimate(inputs, panel, as_json))
        with suggest_doctor(panel, inputs.scorer.rubric, rubric), reporting:
            code = run(inputs, out, reporting)
    except KeyboardInterrupt:
        code = INTERRUPTED
    if code == INTERRUPTED:
        exit_at_once(code)
    raise typer.Exit(code)
