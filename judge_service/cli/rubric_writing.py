"""`judge-service rubric draft` and `tune`, in which a model writes part of a rubric."""

import itertools
import shutil
from collections.abc import Callable, Generator, Iterator
from contextlib import ExitStack
from difflib import unified_diff
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TypeVar

import typer
from typer import Argument, Option

from judge_service.cli import options
from judge_service.cli.terminal import SOME_ERRORS, STOPPED, note, say, say_json
from judge_service.errors import STOPS_A_RUN, GradingError, InputError
from judge_service.files import write_whole

if TYPE_CHECKING:
    from judge_service.authoring.tune import Tuning
    from judge_service.cli.call_route import CallRoute
    from judge_service.result import Result

T = TypeVar("T")

_File = Annotated[Path, Argument(metavar="FILE", help="Saved outputs, in any form that `score` reads.")]
_Out = Annotated[Path, Option(metavar="RUBRIC", help="The rubric to write.")]
_Writer = Annotated[str | None, Option(metavar="MODEL", help="The model that writes. [default: the judge]")]
_Json = Annotated[bool, Option("--json", help="Print the findings as JSON.")]


@options.option_group("route", options.ROUTE)
@options.option_group("judge", options.JUDGE)
@options.option_group("reading", options.INPUT)
def tune(
    rubric: options.RubricArgument,
    file: _File,
    labels: Annotated[list[Path], Option(metavar="FILE", help="Labels and notes, as for `calibrate`.")],
    out: _Out,
    writer: _Writer = None,
    metric: Annotated[str | None, Option(metavar="NAME", help="What a plain label column is about.")] = None,
    split_by: Annotated[
        str | None, Option(metavar="FIELD", help="Rows with one value of it stay on one side.")
    ] = None,
    held_out: Annotated[
        float, Option(metavar="X", min=0.1, max=0.9, help="The share of the rows to test on.")
    ] = 0.5,
    seed: Annotated[int, Option(metavar="N", help="Decides which rows are held out.")] = 0,
    examples: Annotated[
        int, Option(metavar="N", min=0, max=20, help="Also copy N misjudged rows in as worked examples.")
    ] = 0,
    as_json: _Json = False,
    dry_run: options.DryRun = False,
    *,
    reading: options.Given,
    judge: options.Given,
    route: options.Given,
) -> None:
    """Write guidelines from your labels into a copy of a rubric, and test it on rows that it never saw.

    \b
    judge-service rubric tune tone.yaml replies.jsonl --labels labels.csv --out tone-2.yaml
    """
    from judge_service.authoring.tune import Tuner
    from judge_service.authoring.writer import Writer
    from judge_service.calibration.label_store import read_labels
    from judge_service.cli.call_route import CallRoute
    from judge_service.cli.inputs import open_inputs, open_scorer
    from judge_service.judge import ImageAccess
    from judge_service.rubric import Catalog
    from judge_service.settings import Settings, load_settings

    calls = CallRoute(settings := load_settings(Settings, **judge), dry_run, **route, writer=writer)
    inputs = open_inputs(file, rubric, calls.panel, **reading)
    calls.check_outputs([out], [*inputs.source.files, *labels, Path(rubric), *Catalog(settings).files()])
    text, labelled = Catalog(settings).source(rubric), read_labels(labels, reading.get("encoding"))
    attempts = list(inputs.scorer.attempts(inputs.rows()))
    images = ImageAccess(folder=file.parent, copies=reading.get("images"))

    def steps(on_step: Callable[[str, int], None]) -> "Generator[Result, None, Tuning | None]":
        tuner = Tuner(
            text,
            lambda version: open_scorer(version, calls.panel, images, reading),
            Writer(calls.panel, writer),
            labelled,
            metric=metric,
            split_by=split_by,
            seed=seed,
            held_share=held_out,
            examples=examples,
            is_dry=lambda: bool(calls.counter and calls.counter.estimate.calls),
            on_step=on_step,
        )
        return tuner.run(attempts)

    found = _finish(calls, steps, len(labelled.ids), as_json)
    if out.is_file() and out.read_bytes() != found.rubric.encode():
        names = (out.with_name(f"{out.name}.old{number or ''}") for number in itertools.count())
        kept = Path(shutil.copy2(out, next(name for name in names if not name.exists())))
        note(f"{out} may hold your edits, so it was kept as {kept}.")
    with write_whole(out) as written:
        written.write(found.rubric)
    change = "\n".join(
        unified_diff(text.splitlines(), found.rubric.splitlines(), rubric, str(out), lineterm="")
    )
    if as_json:
        say_json(found.model_dump_json(indent=2))
        note(change)
    else:
        say("\n".join([change, "", *_findings(found)]))
    for warning in found.warnings:
        note(f"Warning: {warning}")
    note(f"Wrote {out}.")


def _findings(found: "Tuning") -> Iterator[str]:
    from judge_service.report.display import Scale, count
    from judge_service.report.sections import usage_text
    from judge_service.report.table import Row, Table, as_text

    held, plain, signed = found.held_out, Scale(), Scale(signed=True)
    change = [signed.number(held.after - held.before), signed.interval(held.change_ci95)]
    rows = [Row("Agreement", [plain.number(held.before), plain.number(held.after), *change])]
    if held.f1_before is not None:
        rows.append(
            Row("F1 of finding failures", [plain.number(held.f1_before), plain.number(held.f1_after)])
        )
    yield f"The guidelines were written from {count(found.tuned_on, 'row')}, and tested on the others."
    yield as_text(Table(count(held.n, "held-out label"), ["before", "after", "change", "95% interval"], rows))
    yield f"{held.mended:,} mended, {held.broken:,} broken."
    yield f"Always giving the commonest label would agree on {plain.number(held.commonest)}."
    yield f"Cost: {usage_text(found.usage, [])}."
    if found.improved:
        yield "The tuned rubric agrees better with your labels."
    elif held.before == 1:
        yield "No gain is possible on these rows: the judge already agreed with every label."
    elif found.more_labels:
        rounded = float(f"{found.more_labels:.2g}")
        yield f"No gain is shown. About {rounded:,.0f} more labels would settle whether there is one."
    else:
        yield "No gain is shown: the tuned judge does no better than always giving the commonest label."


@options.option_group("route", options.ROUTE)
@options.option_group("judge", options.JUDGE)
@options.option_group("reading", options.INPUT, "dataset", "mapping", "encoding", "match_by")
def draft(
    file: Annotated[Path, Argument(metavar="FILE", help="Outputs with comments, or a run's results.")],
    out: _Out,
    comments: Annotated[str | None, Option(metavar="COLUMN", help="The column of comments.")] = None,
    writer: _Writer = None,
    as_json: _Json = False,
    dry_run: options.DryRun = False,
    *,
    reading: options.Given,
    judge: options.Given,
    route: options.Given,
) -> None:
    """Write a first rubric, with a criterion for each way in which the replies fail.

    \b
    judge-service rubric draft replies.csv --comments feedback --out support.yaml
    """
    from judge_service.authoring import draft as drafting
    from judge_service.authoring.writer import Writer
    from judge_service.cli.call_route import CallRoute
    from judge_service.readers import read_samples
    from judge_service.readers.layouts.own_files import Results
    from judge_service.readers.mapping import parse_mapping
    from judge_service.report import read_results
    from judge_service.report.display import count
    from judge_service.sample import Sample
    from judge_service.settings import Settings, load_settings

    calls = CallRoute(
        load_settings(Settings, **judge | ({"model": [writer]} if writer else {})), dry_run, **route
    )
    mapping = parse_mapping(reading.pop("mapping", []))
    source = read_samples(file, mapping=mapping, needs_target=False, **reading)
    calls.check_outputs([out], source.files)
    if source.layout == Results.title and not comments:
        rows = drafting.from_results(read_results(file))
    else:
        rows = drafting.from_comments((row for row in source if isinstance(row, Sample)), comments)

    def steps(on_step: Callable[[str, int], None]) -> "Generator[Result, None, drafting.Draft | None]":
        on_step(f"Reading {count(len(rows), 'comment')}", 0)
        yield from ()
        return drafting.draft(rows, Writer(calls.panel), out.stem)

    found = _finish(calls, steps, len(rows), as_json)
    if out.exists() and out.read_bytes() != found.rubric.encode():
        raise InputError(
            f"{out} exists, and may hold your edits", "give {out} another name; the reply is cached"
        )
    with write_whole(out) as written:
        written.write(found.rubric)
    if as_json:
        say_json(found.model_dump_json(indent=2))
    else:
        say(found.rubric)
    note(f"Wrote {out}. It is untested until you label some of its marks with `review`, and `calibrate` it.")


def _finish(
    calls: "CallRoute",
    steps: "Callable[[Callable[[str, int], None]], Generator[Result, None, T | None]]",
    samples: int,
    as_json: bool,
) -> T:
    """Run the steps by whatever route the calls take, and return their outcome, or else exit."""
    from judge_service.cli.run import progress_bar, show_estimate
    from judge_service.result import stop_reason

    def one_round() -> "Iterator[Result]":
        try:
            yield from steps(lambda step, rows: None)
        except GradingError as error:
            if error.kind in STOPS_A_RUN:
                raise

    calls.check_pending_batches()
    with ExitStack() as bars, ExitStack() as route:
        if not calls.counter:
            route.enter_context(calls.answering(one_round, as_json))
        advance: Callable[[], object] = bool

        def on_step(step: str, rows: int) -> None:
            nonlocal advance
            bars.close()
            if not calls.counter:
                note(f"{step}...")
            advance = bars.enter_context(progress_bar(rows)) if rows else advance

        running, failure = steps(on_step), None
        try:
            while not (reason := stop_reason(result := next(running))):
                advance()
                if calls.counter:
                    calls.counter.estimate.cache_hits += result.usage.cache_hits
            failure = GradingError("judge_unavailable", reason)
        except StopIteration as ended:
            outcome: T = ended.value
        except GradingError as error:
            failure = error
    if failure and failure.kind == "not_cached":
        note("Some calls have no reply yet. Write the next round with --requests, or go without --offline.")
        raise typer.Exit(SOME_ERRORS)
    if failure:
        note(f"error: {failure.describe(options.name_option)}")
        note("Run the same command again to go on: no cached reply is paid for twice.")
        raise typer.Exit(STOPPED)
    if calls.counter:
        show_estimate(calls.counter.estimate, samples, as_json)
        raise typer.Exit
    return outcome
