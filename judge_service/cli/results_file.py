"""The file that `--out` names."""

import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

from judge_service.cli.terminal import note
from judge_service.errors import InputError
from judge_service.files import is_stream, stream_target
from judge_service.result import Result


def partial_path(out: Path) -> Path:
    """The draft stands beside the file that a link leads to, since a rename cannot cross file systems."""
    target = out.resolve() if out.is_symlink() and not is_stream(out) else out
    return target.with_name(f"{target.name}.partial")


def check_whole(paths: Iterable[Path], is_gate: bool = False) -> None:
    """What a stopped run left may be looked at, but passes no gate."""
    for path in paths:
        if path.suffix == ".partial":
            problem = f"{path} holds part of a run that stopped early; run `score` again to finish it"
            if is_gate:
                raise InputError(problem)
            note(f"Warning: {problem}")


class ResultsFile:
    """Grows as `OUT.partial`, which takes the place of `OUT` only when the run is whole."""

    def __init__(self, out: Path) -> None:
        self._out = out
        self.path = out if is_stream(out) else partial_path(out)
        self._file = open(stream_target(out), "wb") if self.path == out else _claim(self.path)  # noqa: PTH123, SIM115

    def add(self, result: Result) -> None:
        self._file.write(result.model_dump_json().encode() + b"\n")

    def finish(self) -> None:
        self._file.close()
        if self.path != self._out:
            # This renames, or else copies: a file that is mounted into a container cannot be replaced.
            shutil.move(self.path, self._out.resolve())

    def abandon(self) -> None:
        """Keep the whole lines: a full disk can leave half of one."""
        with suppress(OSError):
            self._file.close()
        if self.path != self._out:
            with suppress(OSError), self.path.open("rb+") as file:
                file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))

    def discard(self) -> None:
        self.abandon()
        if self.path != self._out:
            self.path.unlink(missing_ok=True)


def _claim(path: Path) -> BinaryIO:
    """Open it empty, unless another run has it: their lines would mix."""
    file = path.open("ab")
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            file.close()
            raise InputError(f"another run is writing {path}; wait for it, or give another --out") from None
        except OSError:
            pass  # some network disks have no locks
    file.truncate(0)
    return file
