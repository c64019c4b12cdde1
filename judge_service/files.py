"""Reading bytes as text, and writing a file whole or not at all."""

import codecs
import logging
import os
import re
import shutil
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import TextIOWrapper
from math import inf
from pathlib import Path
from typing import BinaryIO, TextIO

from judge_service.errors import InputError

# A dot may also be part of a name, as in `qwen2.5.jsonl`, so only these are taken for its endings.
DATA_ENDINGS = re.compile(r"(?:\.(?:jsonl?|ndjson|[ct]sv|xlsx|parquet|eval|zip|gz))+$", re.IGNORECASE)
UTF_8 = "utf_8"

# The candidates, each with the least confidence that it needs. UTF-8 can hold zero bytes after a crash.
_WIDE_ENCODINGS = dict.fromkeys([UTF_8, "utf_16", "utf_16_le", "utf_16_be", "utf_32"], 0.0)
# Windows-1254 reads Western files too: it is Windows-1252 with Turkish letters in place of Icelandic ones.
# A word or two of Turkish can look Icelandic, and a few signs Russian, so those need some confidence.
_LEGACY_ENCODINGS = {"cp1254": 0, "gb18030": 0, "cp1252": 0.1, "cp1251": 0.1}
_ENCODING_TITLES = {
    "cp1254": "Windows-1254 (Windows-1252 with Turkish letters)",
    "cp1252": "Windows-1252",
    "cp1251": "Windows-1251",
}
_HEAD_BYTES = 2**12
_SAMPLE_BYTES = 2**16

_removals: "list[weakref.finalize[[bool], object]]" = []
_log = logging.getLogger(__name__)


def find_encoding(stream: BinaryIO, name: str, given: str | None = None, *, force: bool = True) -> str:
    """Choose the codec by which a file's bytes become text. Every reader of users' files calls this.

    Args:
        stream: The file, which must be seekable. It is left at its start.
        name: What messages call the file.
        given: The encoding that the user named. Only a byte-order mark or UTF-16's zero bytes overrule it.
        force: If false, `given` may be meant for another file, and serves only where this is not Unicode.

    Returns:
        A codec's name, which is `UTF_8` for UTF-8 with or without a byte-order mark.

    Raises:
        InputError: If `given` is unknown, or no candidate fits.
    """
    given = given and _codec_name(given)
    sample = _sample(stream)
    stream.seek(0)
    wide = b"\0" in sample
    if given and force and not wide and not sample.startswith(codecs.BOM_UTF8):
        return given
    if not wide and _is_utf8(sample):
        return UTF_8
    if given and not wide:
        return given
    from chardet import detect_all  # Most files are UTF-8, and need not wait for this import.

    candidates = _WIDE_ENCODINGS if wide else _LEGACY_ENCODINGS
    first = next(iter(candidates))
    for guess in detect_all(
        sample, ignore_threshold=True, include_encodings=candidates, no_match_encoding=first
    ):
        encoding = _codec_name(guess["encoding"] or UTF_8)
        if guess["confidence"] >= candidates.get(encoding, inf):
            return encoding
    raise InputError(f"{name} is not text in any encoding that was tried", "save it as UTF-8")


def open_text(stream: BinaryIO, name: str) -> TextIO:
    """A seekable file as text, with a warning in the log if it is not UTF-8.

    Reading raises `UnicodeError` at a byte that does not fit the encoding.
    """
    encoding = find_encoding(stream, name)
    if encoding != UTF_8:
        _log.warning("%s was read as %s; if that is wrong, save it as UTF-8.", name, encoding_title(encoding))
    return TextIOWrapper(stream, "utf-8-sig" if encoding == UTF_8 else encoding)


def encoding_title(encoding: str) -> str:
    """A codec's name as people write it."""
    return _ENCODING_TITLES.get(encoding, encoding.upper().replace("_", "-"))


def _codec_name(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name.removesuffix("-sig").replace("-", "_")
    except (LookupError, ValueError):
        hint = "give {encoding} a name such as utf-8, gb18030 or windows-1254"
        raise InputError(f'the encoding "{encoding}" is unknown', hint) from None


def _sample(stream: BinaryIO) -> bytes:
    """A small file whole. Of a big one, the words beyond ASCII, which may all come late in it."""
    head = stream.read(_HEAD_BYTES)
    if len(head) < _HEAD_BYTES:
        return head
    if b"\0" in head:
        while head and max(head[-2:]) >= 0xD8:  # The cut must not split one of UTF-16's surrogate pairs.
            head = head[:-4]
        return head
    stream.seek(0)
    sample = b""
    while len(sample) < _SAMPLE_BYTES and (block := stream.read(_SAMPLE_BYTES) + stream.readline(2**24)):
        if not block.isascii():
            sample += b"".join(word + b" " for word in block.split() if not word.isascii())
    return sample.replace(b"\0", b"")


def _is_utf8(sample: bytes) -> bool:
    """A few bad bytes, as a crash leaves, must spoil their own rows and not the reading of the whole file."""
    text = sample.decode(errors="ignore")
    bad_bytes = len(sample) - len(text.encode())
    return 3 * bad_bytes <= len(text) - len(text.encode("ascii", "ignore"))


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


def stream_target(path: Path) -> Path | int:
    """What to give `open` in order to write to a stream.

    Where standard output leads to a file, opening /dev/stdout anew would empty that file, and what is printed
    afterwards would overwrite what was written.
    """
    return os.dup(1) if path.absolute() in (Path("/dev/stdout"), Path("/dev/fd/1")) else path


@contextmanager
def write_whole(path: Path, encoding: str = "utf-8") -> Iterator[TextIO]:
    """Open a draft that takes the place of `path` only if the block ends well."""
    if is_stream(path):
        with open(stream_target(path), "w", encoding=encoding, newline="") as file:  # noqa: PTH123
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


def remove_with(owner: object, path: Path) -> None:
    """Remove a temporary file when `owner` is dropped, or when the program ends."""
    _removals[:] = [
        *(removal for removal in _removals if removal.alive),
        weakref.finalize(owner, path.unlink, True),
    ]


def remove_temporary_files() -> None:
    """For a program that is about to end without Python's own clean-up."""
    for removal in _removals:
        removal()


def _same(one: Path, other: Path) -> bool:
    return one.samefile(other) if one.exists() and other.exists() else one.resolve() == other.resolve()


def data_files(given: Iterable[Path], skipped: Iterable[Path | None] = ()) -> list[Path]:
    """The files that were given, and the data files in the folders among them, each once.

    Args:
        given: Files and folders.
        skipped: Files and folders to pass over inside a folder, such as the one for results.

    Raises:
        InputError: If a folder holds no data file.
    """
    left_out = {path.resolve() for path in skipped if path}
    found: dict[Path, Path] = {}
    for path in given:
        inside = [
            file
            for file in (sorted(path.rglob("*")) if path.is_dir() else ())
            if DATA_ENDINGS.search(file.name)
            and not file.is_dir()
            and not any(part.startswith((".", "~$", "__MACOSX")) for part in file.relative_to(path).parts)
            and left_out.isdisjoint([file.resolve(), *file.resolve().parents])
        ]
        if path.is_dir() and not inside:
            raise InputError(
                f"the folder {path} holds no data file", "give JSON, JSON Lines, CSV, xlsx or Parquet"
            )
        for file in inside or [path]:
            found.setdefault(file.resolve(), file)
    return list(found.values())


def data_stem(path: Path) -> str:
    """Return a data file's name without its endings, as `gsm8k` for `gsm8k.jsonl.gz`."""
    return DATA_ENDINGS.sub("", path.name) or path.name
