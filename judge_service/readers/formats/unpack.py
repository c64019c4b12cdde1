"""Standard input, gzip and zip, to a plain file that can be read many times."""

import gzip
import os
import sys
import tempfile
import weakref
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BufferedIOBase
from pathlib import Path, PurePosixPath
from typing import IO, cast

from judge_service.errors import InputError
from judge_service.readers.formats.document import MAX_EXPANSION, MAX_UNPACKED, MB, SAFE_UNPACKED

STANDARD_INPUT = Path("-")

_ZSTANDARD = 93
_METHODS = {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, _ZSTANDARD}
_NOT_DATA = ("__macosx", ".", "readme", "license", "thumbs.db", "desktop.ini")
_CHUNK = 2**14  # small, since zipfile may expand a whole chunk at once


class File:
    """Bytes on disk. `name` is what messages call them, and `room` is how far they may be unpacked."""

    def __init__(self, path: Path, name: str, room: int | None = None) -> None:
        self.path = path
        self.name = name
        self.room = room or min(max(SAFE_UNPACKED, self.size * MAX_EXPANSION), MAX_UNPACKED)

    @property
    def size(self) -> int:
        return self.path.stat().st_size

    def start(self, size: int) -> bytes:
        with self.path.open("rb") as stream:
            return stream.read(size)


def open_file(path: Path, name: str) -> File:
    """What can be read only once, such as a pipe, is copied."""
    if path == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError(f"{name} is not a pipe; pipe the rows in, or give a file's name")
        return _copy(sys.stdin.buffer, name)
    if path.is_dir():
        raise InputError(f"{name} is a folder; give one file in it")
    if not path.exists():
        raise InputError(f"{name}: no such file; check the path")
    if path.is_file():
        return File(path, name)
    with path.open("rb") as stream:
        return _copy(stream, name)


def gunzip(file: File) -> File:
    with unpacking(file), gzip.open(file.path) as stream:
        return _copy(stream, file.name, file.room)


def unzip(file: File) -> File:
    """The one data file in a zip."""
    with open_zip(file) as archive:
        names = [name for name in archive.namelist() if _is_data(name)]
        if len(names) != 1:
            shown = f" ({', '.join(names[:5])})" if names else ""
            raise InputError(f"{file.name} holds {len(names)} data files{shown}; unzip it, and give one")
        with archive.open(names[0]) as stream:
            return _copy(stream, file.name, file.room)


@contextmanager
def open_zip(file: File) -> Iterator[zipfile.ZipFile]:
    with unpacking(file):
        with zipfile.ZipFile(file.path) as archive:
            members = archive.infolist()
        methods = {member.compress_type for member in members}
        if sum(member.file_size for member in members) > file.room:
            raise too_large(file.name, file.room)
        if not methods <= _METHODS or any(member.flag_bits & 1 for member in members):
            raise InputError(f"{file.name} has a password or a rare kind of compression; unzip it first")
        backport = _ZSTANDARD in methods and sys.version_info < (3, 14)
        module = import_module("backports.zstd.zipfile") if backport else zipfile
        with module.ZipFile(file.path) as opened:
            yield cast(zipfile.ZipFile, opened)


def read_member(archive: zipfile.ZipFile, name: str) -> bytes:
    with archive.open(name) as stream:
        return b"".join(iter(lambda: stream.read(_CHUNK), b""))


@contextmanager
def unpacking(file: File) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each decompressor, and each library above one, has errors of its own
        raise InputError(f"{file.name} cannot be unpacked ({error}); copy or save it again") from error


def _copy(stream: IO[bytes] | BufferedIOBase, name: str, room: int | None = None) -> File:
    handle, draft = tempfile.mkstemp(prefix="judge-service-")
    path, limit, size = Path(draft), room or MAX_UNPACKED, 0
    try:
        with os.fdopen(handle, "wb", buffering=MB) as copy:
            while chunk := stream.read(_CHUNK):
                size += copy.write(chunk)
                if size > limit:
                    raise too_large(name, limit)
    except BaseException:
        path.unlink()
        raise
    file = File(path, name, room)
    weakref.finalize(file, path.unlink, missing_ok=True)
    return file


def too_large(name: str, room: int) -> InputError:
    return InputError(f"{name} expands past the limit of {room // MB:,} MB; give it as a plain file")


def _is_data(name: str) -> bool:
    parts = PurePosixPath(name.lower()).parts
    return not name.endswith("/") and not any(part.startswith(_NOT_DATA) for part in parts)
