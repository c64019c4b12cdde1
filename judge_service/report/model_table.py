"""Models against benchmarks: each one's score, who is best, and who cannot be told from the best."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from math import hypot
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from judge_service.errors import InputError
from judge_service.files import data_files
from judge_service.questions import Answered, MatchBy, are_several_models
from judge_service.report.differences import Difference, holm_factors, paired_test
from judge_service.report.display import count, shorten, tidy
from judge_service.report.read import read_run
from judge_service.report.run_comparison import LoadedRun, conditions, match_questions
from judge_service.report.summary import Interval, Report
from judge_service.result import Origin, Result

Standing = Literal["best", "tied"]

_BENCHMARK_COLUMNS = ("benchmark", "data_source")
# These may name only a part of a benchmark, so they count only where they never vary.
_BENCHMARK_IF_CONSTANT = ("dataset", "task")


class Entry(BaseModel):
    """One model's score on one benchmark, or its average, from 0 to 1."""

    mean: float | None
    ci95: Interval | None
    n: int
    errors: int = 0
    standing: Standing | None = Field(
        None, description="`tied` means that the paired test cannot tell it from the best."
    )


class ModelRow(BaseModel):
    model: str
    cells: dict[str, Entry] = Field(
        description="By benchmark. One that the model has no results on is absent."
    )
    average: Entry | None = Field(
        None, description="Only if there are several benchmarks, and it has a score on each."
    )


class ModelTable(BaseModel):
    rows: list[ModelRow]
    scales: dict[str, float] = Field(
        description="Each benchmark, with the scale on which its rubric shows scores."
    )
    notes: list[str]


class Place(NamedTuple):
    model: str
    benchmark: str


class ResultFile:
    """A file of results, and the place in the table where each of them belongs."""

    def __init__(self, path: Path, match_by: MatchBy | None) -> None:
        self.path, self._match_by = path, match_by
        answered: defaultdict[str, Answered] = defaultdict(Answered)
        constants: defaultdict[str, set[str]] = defaultdict(set)
        places: dict[tuple[Origin | None, str, str], None] = {}
        for result in read_run(path, match_by):
            places[self._clues(result)] = None
            if result.model:
                answered[tidy(result.model)].add(result.id, vars(result.sample))
            for column in _BENCHMARK_IF_CONSTANT if result.sample.output else ():
                constants[column].add(_named(result, column))
        self._splits_by_model = are_several_models(answered)
        self._only_model = next(iter(answered)) if len(answered) == 1 else ""
        self._only_benchmark = next(
            filter(None, (min(names) for names in constants.values() if len(names) == 1)), ""
        )
        named = {benchmark for _, _, benchmark in places if benchmark}
        self._only_benchmark = named.pop() if len(named) == 1 else self._only_benchmark
        self._places = {clues: self._place(*clues) for clues in places}

    @property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(self._places.values()))

    def results(self, place: Place) -> Iterator[Result]:
        return (
            result
            for result in read_run(self.path, self._match_by)
            if self._places[self._clues(result)] == place
        )

    @staticmethod
    def _clues(result: Result) -> tuple[Origin | None, str, str]:
        benchmark = next(filter(None, (_named(result, column) for column in _BENCHMARK_COLUMNS)), "")
        return result.setup.origin, tidy(result.model or ""), benchmark

    def _place(self, origin: Origin | None, model: str, benchmark: str) -> Place:
        origin = origin or Origin.of(self.path)
        # Outputs of several models are never pooled, whatever name the whole file was given.
        own = (model or "(none)") if self._splits_by_model else origin.model or self._only_model
        return Place(
            tidy(own or origin.folder or "(none)"),
            tidy(origin.benchmark or benchmark or self._only_benchmark or origin.stem or "(none)"),
        )


def _named(result: Result, column: str) -> str:
    return value if isinstance(value := result.sample.metadata.get(column), str) else ""


@dataclass
class Cells:
    """The results of many runs, sorted into the cells of a table."""

    files: dict[Place, list[ResultFile]] = field(default_factory=dict)
    reports: dict[Place, Report] = field(default_factory=dict)  # `tabulate` fills this in.

    def results(self, place: Place) -> Iterator[Result]:
        """One cell's results. Several files are its shards.

        Raises:
            InputError: If two files hold the same question.
        """
        homes: dict[str, Path] = {}
        for file in self.files[place]:
            for result in file.results(place):
                if not result.missing and (home := homes.setdefault(str(result.id), file.path)) != file.path:
                    raise InputError(
                        f'{home} and {file.path} both hold id "{shorten(result.id)}" of the model '
                        f"{shorten(place.model)} on {shorten(place.benchmark)}",
                        "leave one out, or score each with its own {model}",
                    )
                yield result


def sort_results(paths: Iterable[Path | str], match_by: MatchBy | None = None) -> Cells:
    """Find the model and the benchmark of each result in these files and folders."""
    cells = Cells()
    for path in data_files(map(Path, paths)):
        file = ResultFile(path, match_by)
        for place in file.places:
            cells.files.setdefault(place, []).append(file)
    return cells


def tabulate(cells: Cells, match_by: MatchBy | None = None) -> ModelTable:
    """Make the table, with the best models first.

    Raises:
        InputError: If one cell's results repeat a question, or mix rubrics.
    """
    rows = {model: ModelRow(model=model, cells={}) for model, _ in cells.files}
    columns: dict[str, _Column] = {}
    for benchmark in sorted({place.benchmark for place in cells.files}):
        places = [place for place in cells.files if place.benchmark == benchmark]
        runs = {place.model: LoadedRun(place.model, cells.results(place), (), False) for place in places}
        column = columns[benchmark] = _Column(benchmark, runs, match_by)
        for place in places:
            rows[place.model].cells[benchmark] = column.entries[place.model]
            cells.reports[place] = column.reports[place.model]
    notes = [note for column in columns.values() for note in column.notes()]
    if len(columns) > 1:
        _add_averages(list(rows.values()), list(columns.values()))
    return ModelTable(
        rows=sorted(rows.values(), key=_rank),
        scales={name: column.scale for name, column in columns.items()},
        notes=notes,
    )


class _Column:
    """One benchmark's runs, paired question by question."""

    def __init__(self, name: str, runs: dict[str, LoadedRun], match_by: MatchBy | None) -> None:
        self.name, self._runs = name, runs
        self.reports = {model: run.run.report() for model, run in runs.items()}
        self.entries = {
            model: Entry(
                mean=report.score.mean, ci95=report.score.ci95, n=report.scored, errors=report.errors
            )
            for model, report in self.reports.items()
        }
        self._widest = max(runs.values(), key=lambda run: len(run.questions))
        self.scale = self._widest.setup.scale
        self._unpaired: dict[str, str] = {}
        for model, run in runs.items():
            try:
                if run is not self._widest:
                    match_questions(self._widest, run, match_by)
            except InputError as error:
                self._unpaired[model] = error.problem
        for model in (best := _mark_best(self.entries))[:1]:
            for other, difference in self.differences(model, self.entries.keys() - set(best)).items():
                self.entries[other].standing = None if difference.significant else "tied"

    def differences(self, best: str, others: Iterable[str]) -> dict[str, Difference]:
        """Each other model less the best, corrected for their number as `compare` corrects them."""
        paired = (model for model in others if self._unpaired.keys().isdisjoint((best, model)))
        tests = {
            model: test
            for model in paired
            if (test := paired_test(self._runs[best].whole, self._runs[model].whole))
        }
        factors = holm_factors([test.p_value for test in tests.values()])
        return {
            model: test.result(factor) for (model, test), factor in zip(tests.items(), factors, strict=True)
        }

    def notes(self) -> Iterator[str]:
        """All that makes its cells less alike than they look."""
        for model, report in self.reports.items():
            where = f"{self.name}, {model}"
            if report.errors:
                yield f"{where}: {count(report.errors, 'error')}, left out of the mean."
            if report.missing:
                counted = "counted as 0" if report.missing_as_zero else "left out of the mean"
                yield f"{where}: {count(report.missing, 'question')} with no output, {counted}."
            yield from (f"{where}: {doubt.message}" for doubt in report.doubts)
        settings = {model: conditions(run.run) for model, run in self._runs.items()}
        for what in dict.fromkeys(what for own in settings.values() for what in own):
            models = defaultdict(list)
            for model, own in settings.items():
                if what in own:
                    models[own[what]].append(model)
            if len(models) > 1:
                listed = "; ".join(f"{value} for {', '.join(names)}" for value, names in models.items())
                yield f"{self.name} has different {what}: {listed}."
        yield from (
            f"{self.name}: no paired test, since {why}." for why in dict.fromkeys(self._unpaired.values())
        )
        asked = Counter(key for run in self._runs.values() for key in set(run.run.keys))
        if (shared := sum(times == len(self._runs) for times in asked.values())) < len(asked):
            sizes = ", ".join(f"{model} {report.questions:,}" for model, report in self.reports.items())
            yield f"{self.name} has different sets of questions ({sizes}), of which all share {shared:,}."


def _mark_best(entries: dict[str, Entry]) -> list[str]:
    """Mark the entries with the highest mean, and return their models."""
    means = {model: entry.mean for model, entry in entries.items() if entry.mean is not None}
    best = [model for model, mean in means.items() if mean > max(means.values()) - 1e-12]
    for model in best:
        entries[model].standing = "best"
    return best


def _add_averages(rows: Sequence[ModelRow], columns: Sequence[_Column]) -> None:
    """Each benchmark counts the same. They have questions of their own, so they are independent."""
    for row in rows:
        scores = [
            (cell.mean, cell.ci95) for cell in row.cells.values() if cell.mean is not None and cell.ci95
        ]
        if len(scores) == len(columns):
            mean, interval = _average(scores)
            cells = row.cells.values()
            row.average = Entry(
                mean=mean,
                ci95=interval,
                n=sum(cell.n for cell in cells),
                errors=sum(cell.errors for cell in cells),
            )
    averages = {row.model: row.average for row in rows if row.average}
    if not (best := _mark_best(averages)):
        return
    others = averages.keys() - set(best)
    by_column = [column.differences(best[0], others) for column in columns]
    for model in others:
        if all(model in differences for differences in by_column):
            _, (low, high) = _average([(found[model].difference, found[model].ci95) for found in by_column])
            averages[model].standing = "tied" if low <= 0 <= high else None


def _average(parts: Sequence[tuple[float, Interval]]) -> tuple[float, Interval]:
    """The mean of independent estimates, with the interval that Zou and Donner's MOVER gives it."""
    mean = fmean(value for value, _ in parts)
    below, above = (hypot(*(ends[side] - value for value, ends in parts)) / len(parts) for side in (0, 1))
    return mean, (mean - below, mean + above)


def _rank(row: ModelRow) -> tuple[bool, float, str]:
    means = [cell.mean for cell in row.cells.values() if cell.mean is not None]
    return row.average is None, -fmean(means or [0]), row.model
