"""One run of `score` or `versus`: its progress, its results file, and how it ends."""

import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice, takewhile
from pathlib import Path
from typing import NoReturn, TypeVar

import typer

from judge_service.cli.call_route import CallRoute
from judge_service.cli.doctor import suggest_doctor
from judge_service.cli.inputs import Inputs
from judge_service.cli.options import name_option
from judge_service.cli.reporting import Reporting
from judge_service.cli.results_file import ResultsFile, partial_path
from judge_service.cli.terminal import INTERRUPTED, STOPPED, exit_at_once, explain, note, say, say_json
from judge_service.errors import InputError
from judge_service.execution.forks import working_ahead
from judge_service.judge.backends.counting import Estimate
from judge_service.report.display import count
from judge_service.result import stop_reason

T = TypeVar("T")


def run_and_exit(
    inputs: Inputs,
    calls: CallRoute,
    reporting: Reporting,
    *,
    rubric: str,
    out: Path | None,
    reports: Sequence[Path | None],
    as_json: bool,
) -> NoReturn:
    """Make the run, or the dry run. `rubric` is as the user named it, and `reporting` writes `reports`."""
    calls.check_outputs([out, out and partial_path(out), *reports], [*inputs.source.files, Path(rubric)])
    if inputs.scorer.needs.judge:
        calls.check_pending_batches()
    try:
        if calls.counter:
            show_estimate(calls.counter.estimate, count_calls(inputs, calls.counter.estimate), as_json)
            raise typer.Exit
        with (
            calls.answering(lambda: inputs.scorer.stream(inputs.rows()), as_json),
            suggest_doctor(calls.panel, inputs.scorer.rubric, rubric),
            reporting,
        ):
            code = score_rows(inputs, out, reporting) or reporting.finish()
    except KeyboardInterrupt:
        code = INTERRUPTED
    if code == INTERRUPTED:
        exit_at_once(code)
    raise typer.Exit(code)


def score_rows(inputs: Inputs, out: Path | None, reporting: Reporting) -> int:
    """Score every row. Return the exit code if the run stopped early, and otherwise 0."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    file = ResultsFile(out) if out else None
    stops: list[str] = []
    kept, grading = 0, inputs.scorer.grading
    try:
        # The processes are forked before the progress bar starts its thread.
        with (
            working_ahead(grading.grade_at_once, grading.policy.forks(inputs.total)) as grade_ahead,
            progress_bar(inputs.total) as advance,
        ):
            rows = reporting.noting_images(inputs.rows(), grading.images) if grading.images else inputs.rows()
            graded = grade_ahead(inputs.scorer.attempts(_ahead(rows)))
            attempts = (attempt._replace(graded=metrics) for attempt, metrics in graded)
            # After a stop no new row is begun, and those under way are still kept.
            results = inputs.scorer.stream(takewhile(lambda _: not stops, attempts))
            for result in results if inputs.scorer.needs.judge else _ahead(results):
                if reason := stop_reason(result):
                    stops.append(reason)
                    if result.status == "error":  # else only a metric of weight 0 was stopped
                        continue
                if file:
                    file.add(result)
                reporting.add(result)
                kept += 1
                advance()
        if stops:
            return _stop_early(f"error: {stops[0]}", kept, file, STOPPED)
        if file:
            file.finish()
    except KeyboardInterrupt:
        for number in (signal.SIGINT, signal.SIGTERM):  # a second one ends it with no traceback
            signal.signal(number, signal.SIG_DFL)
        return _stop_early("Interrupted.", kept, file, INTERRUPTED)
    except OSError as error:
        return _stop_early(f"error: {explain(error)}", None, file, STOPPED)
    except InputError:
        if file:
            file.discard()
        raise
    for line in inputs.source.notes:
        note(line.describe(name_option))
    return 0


def count_calls(inputs: Inputs, estimate: Estimate) -> int:
    """Add to the estimate what a run would still ask of the judge, and return the number of samples."""
    samples, errors = 0, []
    for result in inputs.scorer.stream(inputs.rows()):
        if reason := stop_reason(result):
            raise InputError(reason)
        samples += 1
        estimate.cache_hits += result.usage.cache_hits
        if result.status == "error":
            errors.append(result.reason)
    for line in inputs.source.notes:
        note(line.describe(name_option))
    if errors:
        note(f"{len(errors):,} of {samples:,} samples cannot be scored. The first: {errors[0]}")
    return samples


def show_estimate(estimate: Estimate, samples: int, as_json: bool) -> None:
    if as_json:
        say_json(estimate.model_dump_json(indent=2))
        return
    say(f"Dry run of {count(samples, 'sample')}: {count(estimate.calls, 'judge call')} still needed.")
    say(f"Tokens: about {estimate.input_tokens:,} in and {estimate.output_tokens:,} out.")
    if estimate.cost_usd is None:
        say("Cost: unknown; give the judge's price with --price IN,OUT, in USD for a million tokens.")
    elif not estimate.max_cost_usd:
        say("Cost: none.")
    else:
        say(f"Cost: about ${estimate.cost_usd:.4f}, or ${estimate.max_cost_usd:.4f} at the token limit.")


def _ahead(items: Iterator[T]) -> Iterator[T]:
    """Taking a few at a time keeps each stage's code in the processor's cache, which saves a sixth."""
    while some := list(islice(items, 32)):
        yield from some


def _stop_early(message: str, kept: int | None, file: ResultsFile | None, code: int) -> int:
    note(message)
    if file:
        file.abandon()
    done = "Stopped early" if kept is None else f"Stopped after {kept:,} samples"
    where = f"; their results are in {file.path}" if file and kept != 0 else ""
    note(f"{done}{where}. Run the same command again to go on: no cached verdict is paid for twice.")
    return code


@contextmanager
def progress_bar(total: int | None) -> Iterator[Callable[[], None]]:
    if not sys.stderr.isatty():
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    with Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as progress:
        task = progress.add_task("Scoring", total=total)
        yield lambda: progress.advance(task)
