"""Models against benchmarks: each one's score, who is best, and who cannot be told from the best."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from dataclasses import dataclass, field
from math import hypot
from pathlib import Path
from statistics import fmean
from typing import Literal, NamedTuple

from pydantic import BaseModel, Field

from judge_service.errors import InputError
from judge_service.files import data_files
from judge_service.questions import Answered, MatchBy, are_several_models
from judge_service.report.differences import holm_factors, paired_test
from judge_service.report.display import count, shorten, tidy
from judge_service.report.groups import NONE
from judge_service.report.read import read_run
from judge_service.report.run_comparison import LoadedRun, conditions, match_questions
from judge_service.report.summary import Interval, Report
from judge_service.result import Origin, Result

Standing = Literal["best", "tied"]
Gap = tuple[float, Interval]  # A difference, and its 95% interval.

BENCHMARK_COLUMNS = ("benchmark", "data_source")
# These may name only a part of a benchmark, so they count only where they never vary.
BENCHMARK_IF_CONSTANT = ("dataset", "task")


class Entry(BaseModel):
    """One model's score on one benchmark, or its average, from 0 to 1."""

    mean: float | None
    ci95: Interval | None
    n: int
    errors: int = 0
    standing: Standing | None = Field(
        None, description="`tied` means that the paired test cannot tell it from any higher model."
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


class _Clues(NamedTuple):
    """What one result says of its place."""

    origin: Origin | None
    model: str
    benchmark: str

    @classmethod
    def of(cls, result: Result) -> "_Clues":
        benchmark = next(filter(None, (_named(result, column) for column in BENCHMARK_COLUMNS)), "")
        return cls(result.setup.origin, tidy(result.model or ""), benchmark)


class ResultFile:
    """A file of results, and the place in the table where each of them belongs."""

    def __init__(self, path: Path, match_by: MatchBy | None) -> None:
        self.path, self._match_by = path, match_by
        answered: defaultdict[str, Answered] = defaultdict(Answered)
        tasks: dict[str, set[str]] = {column: set() for column in BENCHMARK_IF_CONSTANT}
        seen: dict[_Clues, None] = {}
        for result in read_run(path, match_by):
            seen[_Clues.of(result)] = None
            if result.model:
                answered[tidy(result.model)].add(result.id, vars(result.sample))
            for column, names in tasks.items() if result.sample.output else ():
                names.add(_named(result, column))
        self._splits_by_model = are_several_models(answered)
        self._only_model = _only(answered.keys())
        self._only_benchmark = _only({clues.benchmark for clues in seen} - {""})
        # The benchmark that a `dataset` or `task` column suggests.
        self.task = next(filter(None, map(_only, tasks.values())), "")
        self._places = {clues: self._place(clues) for clues in seen}

    @property
    def places(self) -> list[Place]:
        return list(dict.fromkeys(self._places.values()))

    @property
    def origin(self) -> Origin:
        return next(iter(self._places)).origin or Origin.of(self.path)

    @property
    def home(self) -> str | None:
        """The folders of the file that was scored, unless its model was named outright."""
        origin = self.origin
        return None if origin.model else f"{origin.above or ''}/{origin.folder or ''}"

    def rename(self, model: str) -> None:
        """Add the file's folder to this model's name, because runs in other folders have the same name."""
        home = str(self.home)
        name = home if home.endswith(f"/{model}") else f"{model} ({home.rpartition('/')[2]})"
        for clues, place in self._places.items():
            self._places[clues] = place._replace(model=name) if place.model == model else place

    def ignore_task(self) -> None:
        """Name the benchmark after the file, because other benchmarks have the same task."""
        self.task = ""
        self._places = {clues: self._place(clues) for clues in self._places}

    def results(self, place: Place) -> Iterator[Result]:
        return (
            result
            for result in read_run(self.path, self._match_by)
            if self._places[_Clues.of(result)] == place
        )

    def _place(self, clues: _Clues) -> Place:
        origin = clues.origin or Origin.of(self.path)
        # Outputs of several models are never pooled, whatever name the whole file was given.
        model = (clues.model or NONE) if self._splits_by_model else origin.model or self._only_model
        benchmark = origin.benchmark or clues.benchmark or self._only_benchmark or self.task or origin.stem
        return Place(tidy(model or origin.folder or NONE), tidy(benchmark or NONE))


def _only(names: Set[str]) -> str:
    return min(names) if len(names) == 1 else ""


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
    cells, files = Cells(), [ResultFile(path, match_by) for path in data_files(map(Path, paths))]
    _part_benchmarks_of_one_task(files)
    homes = defaultdict(set)
    for file in files:
        for place in file.places if file.home else ():
            homes[place].add(file.home)
    # A base model and its tuned copy may have one name, and so may the folders of two models' seeds.
    unclear = {place.model for place, found in homes.items() if len(found) > 1}
    for file in files:
        for model in unclear if file.home else ():
            file.rename(model)
        for place in file.places:
            cells.files.setdefault(place, []).append(file)
    return cells


def _part_benchmarks_of_one_task(files: Sequence[ResultFile]) -> None:
    """Files in one folder are shards only if their names differ in nothing but numbers."""
    names = defaultdict(set)
    for file in files:
        names[file.task, file.origin.above, file.origin.folder].add(re.sub(r"\d", "", file.origin.stem or ""))
    shared = {task for (task, *_), stems in names.items() if len(stems) > 1}
    for file in files:
        if file.task in shared:
            file.ignore_task()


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
    notes += [
        f"{place.benchmark}, {place.model}: {len(files)} files are joined as shards."
        for place, files in cells.files.items()
        if len(files) > 1
    ]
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
        _mark(self.entries, self.gaps)

    def gaps(self, higher: str, others: Sequence[str]) -> dict[str, Gap]:
        """How far each of the others lies from a higher model, corrected for their number as in `compare`."""
        paired = (model for model in others if self._unpaired.keys().isdisjoint((higher, model)))
        tests = {
            model: test
            for model in paired
            if (test := paired_test(self._runs[higher].whole, self._runs[model].whole))
        }
        factors = holm_factors([test.p_value for test in tests.values()])
        found = {
            model: test.result(factor) for (model, test), factor in zip(tests.items(), factors, strict=True)
        }
        return {model: (difference.difference, difference.ci95) for model, difference in found.items()}

    def notes(self) -> Iterator[str]:
        """Yield a note on each thing that makes this column's scores hard to compare."""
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
            yield f"{self.name}: each mean is over a model's own questions, so the highest may mislead."


def _mark(entries: dict[str, Entry], gaps: Callable[[str, Sequence[str]], dict[str, Gap]]) -> None:
    """Mark the best entries, and mark as tied each one that is not significantly below any higher entry.

    Testing against the best alone is not enough. If the best answered only a few questions, no difference
    from it would be significant, and every model would be tied.
    """
    means = {model: entry.mean for model, entry in entries.items() if entry.mean is not None}
    ranked = sorted(means, key=means.__getitem__, reverse=True)
    best = [model for model in ranked if means[model] > means[ranked[0]] - 1e-12]
    left = ranked[len(best) :]
    for higher in ranked:
        lower = [model for model in left if means[model] < means[higher]]
        found = gaps(higher, lower)
        for model in lower:
            if model in found:
                _, (low, high) = found[model]
                if not low <= 0 <= high:
                    left.remove(model)
            elif higher == best[0]:  # A model that cannot be paired with the best is not tied with it.
                left.remove(model)
    for model in (*best, *left):
        entries[model].standing = "best" if model in best else "tied"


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

    def gaps(higher: str, others: Sequence[str]) -> dict[str, Gap]:
        by_column = [column.gaps(higher, others) for column in columns]
        paired = (model for model in others if all(model in found for found in by_column))
        return {model: _average([found[model] for found in by_column]) for model in paired}

    _mark({row.model: row.average for row in rows if row.average}, gaps)


def _average(parts: Sequence[tuple[float, Interval]]) -> tuple[float, Interval]:
    """The mean of independent estimates, with the interval that Zou and Donner's MOVER gives it."""
    mean = fmean(value for value, _ in parts)
    below, above = (hypot(*(ends[side] - value for value, ends in parts)) / len(parts) for side in (0, 1))
    return mean, (mean - below, mean + above)


def _rank(row: ModelRow) -> tuple[bool, float, str]:
    means = [cell.mean for cell in row.cells.values() if cell.mean is not None]
    return row.average is None, -fmean(means or [0]), row.model
