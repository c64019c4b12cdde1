"""Finding the rubric and the dataset of each file that `score` is given, by the file's benchmark."""

from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from judge_service.errors import InputError
from judge_service.files import data_files
from judge_service.readers import read_samples
from judge_service.report.display import fold
from judge_service.report.model_table import BENCHMARK_COLUMNS, BENCHMARK_IF_CONSTANT
from judge_service.result import Origin
from judge_service.rubric import Catalog


class Rubrics:
    """The rubric of each benchmark, from flags of the forms `BENCHMARK=RUBRIC` and `RUBRIC`."""

    def __init__(self, given: Sequence[str], catalog: Catalog) -> None:
        self._catalog, self._named, self._defaults = catalog, {}, []
        for text in given:
            benchmark, equals, rubric = text.partition("=")
            if equals and not Path(text).is_file():
                self._named[fold(benchmark)] = rubric
            else:
                self._defaults.append(text)
        if len(self._defaults) > 1:
            raise InputError(
                "several rubrics name no benchmark", "write each but one as --rubric BENCHMARK=RUBRIC"
            )
        self._unused = set(self._named)

    @property
    def all(self) -> list[str]:
        return [*self._defaults, *self._named.values()]

    def of(self, file: Path) -> str:
        """The rubric that was given for a file's benchmark, or else the default, or else one of its name."""
        if self._defaults and not self._named:
            return self._defaults[0]
        names = benchmark_names(file)
        self._unused -= set(map(fold, names))
        own = (self._named[fold(name)] for name in names if fold(name) in self._named)
        built_in = (name for name in names if name in self._catalog.names())
        if rubric := next(own, None) or next(iter(self._defaults), None) or next(built_in, None):
            return rubric
        raise InputError(f"there is no rubric for {file}", f"give --rubric NAME, or --rubric {names[0]}=NAME")

    def check_all_used(self) -> None:
        """Refuse a benchmark that no file has. If its name is misspelt, the wrong rubric would score it."""
        if self._unused:
            hint = "in --rubric BENCHMARK=RUBRIC, write a file's name without its ending"
            raise InputError(f'no file is of the benchmark "{min(self._unused)}"', hint)


def benchmark_names(file: Path) -> list[str]:
    """Return the names for a file's benchmark that its layout, its first row and its path give."""
    names = []
    with suppress(InputError):
        if file.is_file():
            source = read_samples(file, match_by="id")
            metadata = getattr(next(iter(source), None), "metadata", {})
            names = [source.names[1], *map(metadata.get, BENCHMARK_COLUMNS + BENCHMARK_IF_CONSTANT)]
    return [name for name in (*names, Origin.of(file).stem) if isinstance(name, str)]


def dataset_for(file: Path, given: Path | None) -> Path | None:
    """A folder of datasets has one for each benchmark that needs one, under that benchmark's name."""
    if given is None or not given.is_dir():
        return given
    names = set(map(fold, benchmark_names(file)))
    return next((path for path in data_files([given]) if fold(Origin.of(path).stem or "") in names), None)
