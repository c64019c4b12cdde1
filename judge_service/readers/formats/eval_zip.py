"""Inspect's `.eval`: a zip with a header, and a JSON file for each sample."""

import re
from collections.abc import Iterator
from zipfile import ZipFile

from judge_service.readers.formats.document import MAX_ROW, TOO_LONG, Broken, Document, Record, Row
from judge_service.readers.formats.json_text import parse_record
from judge_service.readers.formats.unpack import File, open_zip, read_member

HEADERS = ("header.json", "_journal/start.json")  # a run that has not ended has only the second


def read_eval_zip(file: File) -> Document:
    with open_zip(file) as archive:
        names = set(archive.namelist())  # a sample that was run again is in the zip twice
        header = _member(archive, next(name for name in HEADERS if name in names))
    samples = sorted((name for name in names if re.fullmatch(r"samples/.+\.json", name)), key=_natural)

    def rows() -> Iterator[Row]:
        with open_zip(file) as archive:
            for name in samples:
                yield f"{file.name}: {name}", _member(archive, name)

    wrapper = header if isinstance(header, dict) else {}
    return Document(file.name, "zip", rows, count=lambda: len(samples), wrapper=wrapper)


def _member(archive: ZipFile, name: str) -> Record | Broken:
    if archive.getinfo(name).file_size > MAX_ROW:
        return TOO_LONG
    return parse_record(read_member(archive, name).decode(errors="replace"))


def _natural(name: str) -> str:
    return re.sub(r"\d+", lambda number: number[0].zfill(20), name)
