"""`score` on several files: one after another, with one panel of judges and one budget."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple, TypeVar

from judge_service.cli.call_route import CallRoute
from judge_service.cli.inputs import Inputs
from judge_service.cli.options import name_option
from judge_service.cli.per_benchmark import Rubrics
from judge_service.cli.reporting import Reporting, finish_gates
from judge_service.cli.run import count_calls, score_rows, show_estimate
from judge_service.cli.tables_and_rows import show_table
from judge_service.cli.terminal import BAD_INPUT, INTERRUPTED, SOME_ERRORS, exit_at_once, note
from judge_service.errors import InputError
from judge_service.files import DATA_ENDINGS, data_stem
from judge_service.report.ci_gates import min_score_gates, write_junit
from judge_service.report.display import shorten
from judge_service.report.model_table import sort_results, tabulate
from judge_service.result import Result

T = TypeVar("T")

# lm-evaluation-harness and lighteval save their own totals beside the samples.
_TOTALS = re.compile(r"results_\d{4}-\d\d-\d\dT.*\.json")


class Wanted(NamedTuple):
    """The outputs and gates that the user asked for in a run on several files."""

    out: Path | None
    as_json: bool
    html: Path | None
    minimums: Sequence[tuple[str | None, float]]
    junit: Path | None


def score_files(
    files: Sequence[Path],
    rubrics: Rubrics,
    opened: Callable[[Path, str], Inputs],
    calls: CallRoute,
    wanted: Wanted,
) -> int:
    """Score each file that can be read, print the table of them all, and return the exit code."""
    files = [file for file in files if not _TOTALS.fullmatch(file.name)]
    if wanted.out and (
        wanted.out.is_file() or (DATA_ENDINGS.search(wanted.out.name) and not wanted.out.is_dir())
    ):
        raise InputError(f"{wanted.out} is one file, and each run keeps its own", "give {out} a folder")
    failed: dict[Path, None] = {}
    chosen = dict(_each(files, rubrics.of, failed))
    rubrics.check_all_used()

    def runs() -> Iterator[tuple[Path, Inputs]]:
        return _each(list(chosen), lambda file: opened(file, chosen[file]), failed)

    def one_round() -> Iterator[Result]:
        return (result for _, inputs in runs() for result in inputs.scorer.stream(inputs.rows()))

    if counter := calls.counter:
        samples = sum(count_calls(inputs, counter.estimate) for _, inputs in runs())
        show_estimate(counter.estimate, samples, wanted.as_json)
        return BAD_INPUT if failed else 0
    with TemporaryDirectory(prefix="judge-results-") as scratch:
        outs = _result_paths(files, wanted.out or Path(scratch))
        calls.check_outputs([*outs.values(), wanted.html, wanted.junit], [*files, *map(Path, rubrics.all)])
        if calls.panel.judges:
            calls.check_pending_batches()
        with calls.answering(one_round, wanted.as_json):
            for file, inputs in runs():
                with _failing_alone(file, failed):
                    if stop := score_rows(inputs, outs[file], Reporting()):
                        return exit_at_once(stop) if stop == INTERRUPTED else stop
        code = (
            _conclude([outs[file] for file in files if file not in failed], wanted)
            if len(failed) < len(files)
            else 0
        )
    if wanted.out:
        _point_out_earlier_results(wanted.out, outs, failed)
    if failed:
        note(f"{len(failed):,} of {len(files):,} files could not be scored: {', '.join(map(str, failed))}")
    return BAD_INPUT if failed else code


def _each(
    files: Sequence[Path], work: Callable[[Path], T], failed: dict[Path, None]
) -> Iterator[tuple[Path, T]]:
    """Do the work for each file that has not failed yet."""
    for file in (file for file in files if file not in failed):
        with _failing_alone(file, failed):
            yield file, work(file)


@contextmanager
def _failing_alone(file: Path, failed: dict[Path, None]) -> Iterator[None]:
    """A bad file is reported, and does not stop the others."""
    try:
        yield
    except InputError as error:
        note(f"error: {error.describe(name_option)}")
        failed[file] = None


def _result_paths(files: Sequence[Path], out: Path) -> dict[Path, Path]:
    """Where each file's results go. The folders under `out` mirror those of the files, and are made here."""
    whole = {file: file.parent.resolve() / file.name for file in files}
    top = Path(os.path.commonpath([path.parent for path in whole.values()]))
    stems = {file: out / path.relative_to(top).with_name(data_stem(path)) for file, path in whole.items()}
    times = Counter(stems.values())
    paths = {
        file: stem.with_name(f"{stem.name if times[stem] == 1 else file.name}.jsonl")
        for file, stem in stems.items()
    }
    for path in paths.values():
        path.parent.mkdir(parents=True, exist_ok=True)
    return paths


def _point_out_earlier_results(out: Path, outs: dict[Path, Path], failed: dict[Path, None]) -> None:
    """Move aside or warn of an earlier run's results, because `table` reads every file in the folder."""
    for path in (outs[file] for file in failed if outs[file].exists()):
        path.replace(aside := path.with_name(f"{path.name}.old"))
        note(f"The earlier results in {path} were moved to {aside}, since its file could not be scored now.")
    if others := sorted(set(out.rglob("*.jsonl")) - set(outs.values())):
        listed = shorten(", ".join(map(str, others)), 300)
        note(f"Warning: {out} also holds results of another run, which `table` will include: {listed}")


def _conclude(results: Sequence[Path], wanted: Wanted) -> int:
    table = tabulate(cells := sort_results(results))
    show_table(table, cells, "text", wanted.as_json, wanted.html)
    gates = [
        gate._replace(
            name=f"{model}, {benchmark}: {gate.name}", message=f"{model}, {benchmark}: {gate.message}"
        )
        for (model, benchmark), report in cells.reports.items()
        for metric, least in wanted.minimums
        if metric is None or metric in report.metrics
        for gate in min_score_gates(report, least, metric)
    ]
    if unknown := [
        metric
        for metric, _ in wanted.minimums
        if metric and not any(metric in report.metrics for report in cells.reports.values())
    ]:
        raise InputError(f'--min-score: no run has the metric "{unknown[0]}"')
    if wanted.junit:
        write_junit(wanted.junit, "judge-service", gates)
    if gates:
        return finish_gates(gates)
    return SOME_ERRORS if any(report.errors for report in cells.reports.values()) else 0
