"""Finding a rubric by its name: built in, in the JUDGE_RUBRICS folder, or saved through the service."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from judge_service.errors import InputError, UnknownNameError, suggest
from judge_service.rubric.load import read_rubric, validate_rubric
from judge_service.rubric.model import Rubric
from judge_service.settings import Settings

SUFFIXES = (".yaml", ".yml", ".json")

_IN_WHEEL = Path(__file__).parent / "builtin"
BUILT_IN = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "rubrics"

RubricLike = str | os.PathLike[str] | Mapping[str, Any] | Rubric


class Catalog:
    def __init__(self, settings: Settings) -> None:
        self._folder = settings.rubrics

    def names(self) -> list[str]:
        return list(self._files())

    def get(self, name: str) -> Rubric:
        """By name alone, never by path."""
        files = self._files()
        if name not in files:
            raise UnknownNameError(f'unknown rubric "{name}"; {suggest(name, files)}')
        return read_rubric(files[name])

    def resolve(self, rubric: RubricLike) -> Rubric:
        """A rubric from a name, a path or an object. Not for callers who may not read our files."""
        if isinstance(rubric, Rubric):
            return rubric
        if isinstance(rubric, str) and Path(rubric).name == rubric and not Path(rubric).suffix:
            return self.get(rubric)
        if isinstance(rubric, str | os.PathLike):
            return read_rubric(Path(rubric))
        return validate_rubric(rubric)

    def _files(self) -> dict[str, Path]:
        if self._folder and not self._folder.is_dir():
            raise InputError(f"JUDGE_RUBRICS: {self._folder} is not a folder; correct it or unset it")
        files: dict[str, Path] = {}
        for folder in filter(None, (BUILT_IN, self._folder)):
            for path in sorted(folder.iterdir()):
                if path.suffix in SUFFIXES:
                    files.setdefault(path.stem, path)
        return files
