"""Finding a rubric by its name: built in, in the JUDGE_RUBRICS folder, or saved through the service."""

import os
from collections.abc import Container, Mapping
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, Literal

from judge_service.errors import InputError, UnknownNameError, suggest
from judge_service.graders.plugin_registry import load_plugins
from judge_service.rubric.load import parse_rubric, read_rubric, read_text, validate_rubric
from judge_service.rubric.model import Rubric
from judge_service.settings import Settings
from judge_service.spec import NAME
from judge_service.store import open_store

SUFFIXES = (".yaml", ".yml", ".json")

_IN_WHEEL = Path(__file__).parent / "builtin"
BUILT_IN = _IN_WHEEL if _IN_WHEEL.is_dir() else Path(__file__).parents[2] / "rubrics"

# The built-in names that users cannot take. A user's rubric may be older than a built-in rubric of any other
# name, and in that case the user's rubric keeps the name.
RESERVED = ("general365", "kina", "math", "mcq", "mia-bench", "siqa", "turkish-reasoning")

Origin = Literal["built-in", "folder", "saved"]
RubricLike = str | os.PathLike[str] | Mapping[str, Any] | Rubric

# A service looks up a rubric by name for every request, so parsing is cached. The cache is keyed on the text,
# so it never returns a stale rubric.
_parse = lru_cache(maxsize=128)(parse_rubric)


class ReadOnlyError(InputError):
    """The name belongs to a built-in rubric, a file in JUDGE_RUBRICS, or one that all owners share."""


class NewerVersionError(InputError):
    """The version that an edit began from is not the latest."""


class SavedRubrics:
    """The rubrics saved through the service: every version's text, under the key `NAME/VERSION`.

    An owner's keys start with `@OWNER/`, so two owners may use one name.
    """

    def __init__(self, settings: Settings, owner: str | None = None) -> None:
        self._store = open_store(settings, "rubrics")
        self._prefix = f"@{owner}/" if owner else ""

    def names(self) -> list[str]:
        names = {
            key.removeprefix(self._prefix).partition("/")[0] for key, _ in self._store.items(self._prefix)
        }
        return sorted(name for name in names if not name.startswith("@"))

    def texts(self, name: str) -> dict[int, str]:
        items = self._store.items(f"{self._prefix}{name}/") if NAME.fullmatch(name) else ()
        return {int(key.rpartition("/")[2]): text.decode() for key, text in items}

    def add(self, name: str, text: str, follows: Container[int] | None = None) -> int:
        """Save the text as the next version, and return the version's number.

        A version is never overwritten. A writer that loses the race for a number takes the next one, if
        `follows` allows that.
        """
        texts, content = self.texts(name), text.encode()
        latest = max(texts, default=0)
        if texts.get(latest) == text:
            return latest
        while follows is None or latest in follows:
            latest += 1
            if self._store.add(f"{self._prefix}{name}/{latest}", content) == content:
                return latest
        problem = f'"{name}" is now at version {latest}' if latest else f'"{name}" has no saved version'
        raise NewerVersionError(problem, "read the latest, and make your change to that")

    def delete(self, name: str) -> None:
        """Delete every version, oldest first, so that a reader never mistakes an old one for the latest."""
        for version in sorted(self.texts(name)):
            self._store.delete(f"{self._prefix}{name}/{version}")


class Catalog:
    """Looks up, saves and deletes rubrics by name.

    An unknown name or version raises `UnknownNameError`. Only `resolve` accepts a path. An `owner` saves
    rubrics of their own, and may also read those that were saved with no owner.
    """

    def __init__(self, settings: Settings, owner: str | None = None) -> None:
        self._settings = settings
        self._owner = owner
        # A rubric is validated as it is read, so the plugins' graders have to be loaded first.
        load_plugins(settings.plugins)

    def names(self) -> list[str]:
        shared = self._shared.names() if self._owner else []
        files = [path.stem for path in self._files() if "@" not in path.stem]
        return list(dict.fromkeys([*files, *self._saved.names(), *shared]))

    def get(self, name: str) -> Rubric:
        return _parse(self.text(name), str(self._file(name) or name))

    def text(self, name: str, version: int | None = None) -> str:
        """The rubric as its author wrote it; by default, the latest version."""
        texts = self._texts(name)
        if version is not None and version not in texts:
            raise UnknownNameError(f'"{name}" has no version {version}; the latest is {max(texts)}')
        return texts[version or max(texts)]

    def versions(self, name: str) -> list[int]:
        """Return the rubric's versions, oldest first. A rubric in a file has only version 1."""
        return sorted(self._texts(name))

    def origin(self, name: str) -> Origin:
        if paths := self._files(name):
            return "built-in" if paths[0].parent == BUILT_IN else "folder"
        self._texts(name)
        return "saved"

    def is_read_only(self, name: str) -> bool:
        """Return whether the name belongs to a rubric file that a saved rubric may not replace."""
        return any(path.parent != BUILT_IN or _is_reserved(name) for path in self._files(name))

    def save(self, name: str, text: str, follows: Container[int] | None = None) -> int:
        """Validate a rubric, save it as the name's next version, and return the version's number.

        Saving the same text as the latest version adds no new one.

        With `follows`, the latest version must be one of these, or `NewerVersionError` is raised.
        """
        self._check_writable(
            name, self.is_read_only(name), "cannot be overwritten; save it under another name"
        )
        parse_rubric(text, name=name)
        return self._saved.add(name, text, follows)

    def delete(self, name: str) -> None:
        """Erase every version of a saved rubric."""
        self._check_writable(name, bool(self._files(name)), "cannot be deleted")
        self._texts(name)
        self._saved.delete(name)

    def resolve(self, rubric: RubricLike) -> Rubric:
        """Return the rubric for a name, a path or an object.

        Do not use this on behalf of callers who are not allowed to read our files.
        """
        if isinstance(rubric, Rubric):
            return rubric
        if isinstance(rubric, str) and not is_path(rubric):
            try:
                return self.get(rubric)
            except UnknownNameError:
                if file := next(
                    filter(os.path.isfile, (rubric + suffix for suffix in ("", *SUFFIXES))), None
                ):
                    raise UnknownNameError(
                        f'unknown rubric "{rubric}"; for the file, write ./{file}'
                    ) from None
                raise
        if isinstance(rubric, str | os.PathLike):
            return read_rubric(Path(rubric))
        return validate_rubric(rubric)

    def source(self, given: str) -> str:
        """The text of a valid rubric, given its name or its path."""
        self.resolve(given)  # This tells its mistakes under its own name.
        return read_text(Path(given)) if is_path(given) else self.text(given)

    def files(self) -> list[Path]:
        """The files of the built-in rubrics, and of those in JUDGE_RUBRICS."""
        return self._files()

    @cached_property
    def _saved(self) -> SavedRubrics:
        return SavedRubrics(self._settings, self._owner)

    @cached_property
    def _shared(self) -> SavedRubrics:
        return SavedRubrics(self._settings)

    def _check_writable(self, name: str, is_file: bool, refusal: str) -> None:
        if is_file:
            kind = "is built in" if self.origin(name) == "built-in" else "is a file in JUDGE_RUBRICS"
            raise ReadOnlyError(f'"{name}" {kind} and {refusal}')
        if self._owner and not self._saved.texts(name) and self._shared.texts(name):
            raise ReadOnlyError(f'"{name}" is shared by all owners and {refusal}')

    def _texts(self, name: str) -> dict[int, str]:
        if path := self._file(name):
            return {1: read_text(path)}
        if texts := self._saved_texts(name):
            return texts
        raise UnknownNameError(f'unknown rubric "{name[:80]}"; {suggest(name, self.names())}')

    def _saved_texts(self, name: str) -> dict[int, str]:
        return self._saved.texts(name) or (self._shared.texts(name) if self._owner else {})

    def _file(self, name: str) -> Path | None:
        paths = self._files(name)
        if len(paths) > 1 and len(set(map(read_text, paths))) > 1:
            first = "a built-in rubric" if paths[0].parent == BUILT_IN else paths[0].name
            raise InputError(
                f"JUDGE_RUBRICS: {paths[-1].name} has the name of {first}; rename the file, or give its path"
            )
        return paths[0] if paths else None

    def _files(self, name: str | None = None) -> list[Path]:
        folder = self._settings.rubrics
        if folder and not folder.is_dir():
            raise InputError(f"JUDGE_RUBRICS: {folder} is not a folder; correct it or unset it")
        paths = (
            path for directory in filter(None, (BUILT_IN, folder)) for path in sorted(directory.iterdir())
        )
        rubrics = (path for path in paths if path.suffix in SUFFIXES and not path.name.startswith("."))
        found = [path for path in rubrics if name in (None, path.stem)]
        if name and found and found[0].parent == BUILT_IN and not _is_reserved(name):
            return found[1:] if len(found) > 1 or self._saved_texts(name) else found
        return found


def _is_reserved(name: str) -> bool:
    return name.partition("@")[0] in RESERVED


def is_path(given: str) -> bool:
    """Return whether this is a path rather than a rubric's name. A name has no folder and no suffix."""
    return Path(given).name != given or bool(Path(given).suffix)
