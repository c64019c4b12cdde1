"""Writing a file whole or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

from judge_service.errors import InputError


def check_outputs(outputs: Iterable[Path | None], inputs: Iterable[Path | None]) -> None:
    """Refuse, before any work, an output that cannot be written or that would replace another file in use."""
    taken = [path for path in inputs if path]
    for path in filter(None, outputs):
        if any(_same(path, other) for other in taken):
            raise InputError(
                f"{path} is also an input or another output of this command; choose another name"
            )
        if path.is_dir():
            raise InputError(f"{path} is a folder; give a file's name")
        if not path.parent.is_dir():
            raise InputError(f"{path}: the folder {path.parent} does not exist; create it first")
        taken.append(path)


def is_stream(path: Path) -> bool:
    """A pipe or a device is written to, never replaced. /dev/stdout is one even where it leads to a file."""
    return path.exists() and (not path.is_file() or path.absolute().parent in (Path("/dev"), Path("/dev/fd")))


@contextmanager
def write_whole(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Open a draft that takes the place of `path` only if the block ends well."""
    if is_stream(path):
        with path.open("w", encoding=encoding, newline="") as file:
            yield file
        return
    path = path.resolve()
    with tempfile.TemporaryDirectory(dir=path.parent, prefix=".draft-") as folder:
        draft = Path(folder, path.name)
        with draft.open("w", encoding=encoding, newline="") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if path.exists():
            shutil.copymode(path, draft)
        draft.replace(path)


def _same(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()
