"""Bytes to records. The format is recognised by the content, never from the file's name."""

import json
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path

from judge_service.errors import InputError
from judge_service.readers.column_names import KNOWN_NAMES, normalize_name
from judge_service.readers.file_rows import BadRow, Document, Record, Row
from judge_service.readers.formats.binary_tables import read_parquet, read_workbook
from judge_service.readers.formats.delimited import read_delimited
from judge_service.readers.formats.input_file import (
    STANDARD_INPUT,
    UNDECODED,
    InputFile,
    TextFile,
    check_members,
    gunzip,
    open_file,
    open_zip,
    unzip,
)
from judge_service.readers.formats.json_files import EVAL_HEADERS, read_eval_zip, read_json
from judge_service.readers.formats.summary_rows import without_footer

_MAX_LAYERS = 3
_WORKBOOK = "xl/workbook.xml"
_UNSUPPORTED = {
    b"\xd0\xcf\x11\xe0": "an old or password-protected Office file; save it as .xlsx or CSV",
    b"\x28\xb5\x2f\xfd": "compressed with zstd; unpack it first",
    b"\xfd7zXZ": "compressed with xz; unpack it first",
    b"BZh9": "compressed with bzip2; unpack it first",
    b"7z\xbc\xaf": "a 7z archive; unpack it first",
    b"Rar!": "a RAR archive; unpack it first",
    b"%PDF": "a PDF; give JSON, JSON Lines, CSV, xlsx or Parquet",
    b"version https://git-lfs": "a Git LFS pointer; fetch the file with `git lfs pull`",
}


def read_records(path: Path, *, encoding: str | None = None) -> Iterator[tuple[str, Record]]:
    """Any plain table, as each row's location and record. The cells of a CSV file or a sheet are text."""
    for location, row in open_document(path, encoding=encoding).rows():
        if isinstance(row, BadRow):
            raise InputError(f"{location}: {row.reason}")
        yield location, row


def open_document(
    path: Path,
    *,
    encoding: str | None = None,
    force_encoding: bool = True,
    name: str | None = None,
    columns: Iterable[str] = (),
) -> Document:
    """Open a file that holds at least one record. `columns` helps to find a table's header."""
    name = name or ("standard input" if path == STANDARD_INPUT else str(path))
    with _reading(name):
        file = open_file(path, name)
        document = _open(file, encoding, force_encoding, KNOWN_NAMES | set(map(normalize_name, columns)))
    if document.typed:
        document = without_footer(document)

    def rows() -> Iterator[Row]:
        with _reading(name):
            yield from document.rows()

    opened = replace(document, rows=rows, size=file.given_size)
    if not opened.head:
        for location, row in rows():
            if isinstance(row, BadRow):
                raise InputError(f"{location}: {row.reason}", "no other row can be read either")
        raise InputError(f"{name} holds no rows", "check that it was saved whole")
    return opened


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(
            f"{name} cannot be read ({error.strerror})", "check the file and the disk"
        ) from error


def _open(file: InputFile, encoding: str | None, force_encoding: bool, known: frozenset[str]) -> Document:
    for _ in range(_MAX_LAYERS):
        start = file.start(512)
        if start.startswith(b"\x1f\x8b"):
            file = gunzip(file)
        elif start.startswith((b"PK\x03\x04", b"PK\x05\x06")):
            with open_zip(file) as archive:
                members = set(archive.namelist())
                if not members.isdisjoint((_WORKBOOK, *EVAL_HEADERS)):
                    check_members(file, archive)
            if _WORKBOOK in members:
                return read_workbook(file, known)
            if not members.isdisjoint(EVAL_HEADERS):
                return read_eval_zip(file)
            file = unzip(file)
        elif start.startswith(b"PAR1"):
            return read_parquet(file)
        else:
            _refuse_others(file.name, start)
            return _read_text(TextFile(file, encoding, force_encoding), known)
    raise InputError(f"{file.name} is packed more than twice", "unpack it first")


def _refuse_others(name: str, start: bytes) -> None:
    for magic, what in _UNSUPPORTED.items():
        if start.startswith(magic):
            raise InputError(f"{name} is {what}")
    if start[257:263] in (b"ustar\0", b"ustar "):
        raise InputError(f"{name} is a tar archive", "unpack it, and give one file")
    if b"\0\0\0\0" in start:
        raise InputError(f"{name} is not text", "give JSON, JSON Lines, CSV, xlsx or Parquet")


def _read_text(text: TextFile, known: frozenset[str]) -> Document:
    document = read_json(text) or read_delimited(text, known)

    def rows() -> Iterator[Row]:
        return (_unless_damaged(row) if text.damaged else row for row in document.rows())

    return replace(document, rows=rows, notes=text.notes)


def _unless_damaged(row: Row) -> Row:
    location, record = row
    with suppress(RecursionError):
        if isinstance(record, dict) and UNDECODED.search(json.dumps(record, ensure_ascii=False)):
            return location, BadRow(
                "the row has bytes that are not UTF-8; correct them, or name the encoding"
            )
    return row
