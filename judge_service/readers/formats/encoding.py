"""A file as text. Its encoding comes from the flag, a byte-order mark, or a short list of candidates."""

import codecs
import re
from collections.abc import Iterator
from typing import TextIO

from judge_service.errors import InputError
from judge_service.readers.formats.document import MAX_ROW, MB
from judge_service.readers.formats.unpack import File

UNDECODED = re.compile("[\udc80-\udcff]")

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF8: "utf-8",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_SIGNS = "\xa0‘’“”„…–—•«»°±²³¼½¾×÷·€£©®™§µ´"
_TURKISH = frozenset("çğıöşüâîûÇĞİÖŞÜÂÎÛ" + _SIGNS)
_WESTERN = frozenset("àáâãäåæçèéêëìíîïñòóôõöøùúûüÿœßÀÁÂÃÄÅÆÇÈÉÊËÌÍÎÏÑÒÓÔÕÖØÙÚÛÜŒ¡¿ºª" + _SIGNS)
_EVIDENCE = 20_000  # characters beyond ASCII that are weighed


class Text:
    """Where `damaged`, some bytes are not UTF-8, and stand in the text as `UNDECODED`."""

    def __init__(self, file: File, encoding: str | None) -> None:
        self.file = file
        self.name = file.name
        self.notes: list[str] = []
        given = encoding and _checked(encoding)
        marked = _marked(file.start(512))
        self.encoding = marked or "utf-8"
        self.damaged = not self._decodes(self.encoding)
        # One flag serves the outputs and the dataset, so it yields where a file's encoding is plain to see.
        if given and (self.damaged or not (marked or self._letters("utf-8"))):
            self.encoding, self.damaged = given, not self._decodes(given)
        if not self.damaged or (self.encoding == "utf-8" and (given or self._mostly_utf8())):
            return
        if given or marked:
            raise InputError(f"{self.name} is not valid {self.encoding}; name its encoding with --encoding")
        self.encoding, self.damaged = self._guess(), False
        self.notes.append(f"{self.name} was read as {self.encoding}; if that is wrong, give --encoding.")

    def open(self) -> TextIO:
        encoding = "utf-8-sig" if self.encoding == "utf-8" else self.encoding
        return self.file.path.open(encoding=encoding, errors="surrogateescape")

    def start(self) -> str:
        with self.open() as stream:
            return stream.read(2**16)

    def lines(self) -> Iterator[str | None]:
        """Each line, or None for one over the limit."""
        with self.open() as stream:
            while line := stream.readline(MAX_ROW):
                if len(line) < MAX_ROW:
                    yield line.removeprefix("\ufeff")
                    continue
                while line and not line.endswith("\n"):
                    line = stream.readline(MB)
                yield None

    def _chunks(self, encoding: str, errors: str = "strict") -> Iterator[str]:
        decoder = codecs.getincrementaldecoder(encoding)(errors)
        with self.file.path.open("rb") as stream:
            while chunk := stream.read(MB):
                yield decoder.decode(chunk)
        yield decoder.decode(b"", final=errors == "strict")

    def _decodes(self, encoding: str) -> bool:
        try:
            for _ in self._chunks(encoding):
                pass
        except UnicodeError:
            return False
        return True

    def _letters(self, encoding: str) -> str:
        """The first characters beyond ASCII."""
        found: list[str] = []
        for chunk in self._chunks(encoding, "surrogateescape"):
            found += _NOT_ASCII.findall(chunk)
            if len(found) > _EVIDENCE:
                break
        return "".join(found[:_EVIDENCE])

    def _mostly_utf8(self) -> bool:
        """A few bad bytes, as a crash leaves, spoil only their own rows."""
        letters = self._letters("utf-8")
        return len(UNDECODED.findall(letters)) <= len(letters) / 4

    def _guess(self) -> str:
        tests = {"GB18030": _is_chinese, "Windows-1254": _TURKISH.issuperset, "Windows-1252": _is_western}
        fits = [name for name, test in tests.items() if self._decodes(name) and test(self._letters(name))]
        if fits == ["Windows-1254", "Windows-1252"]:  # then both give the same text
            return fits[1]
        if not fits and self._decodes("Windows-1254") and _is_turkish(self._letters("Windows-1254")):
            return "Windows-1254"
        if len(fits) != 1:
            raise InputError(
                f"{self.name} is not UTF-8, and its encoding cannot be told; save it as UTF-8, "
                f"or name the encoding, such as --encoding {fits[0] if fits else 'shift_jis'}"
            )
        return fits[0]


def _checked(encoding: str) -> str:
    try:
        "".encode(encoding)
        return codecs.lookup(encoding).name.removesuffix("-sig")
    except (LookupError, ValueError):
        raise InputError(
            f'--encoding: "{encoding}" is unknown; give one such as utf-8, gb18030 or windows-1254'
        ) from None


def _marked(start: bytes) -> str | None:
    """The encoding that a byte-order mark names, or that the zero bytes of UTF-16 show."""
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 8:
        return "utf-16-be" if even > odd else "utf-16-le"
    return None


def _is_chinese(letters: str) -> bool:
    """Other encodings often decode as GB18030, but to rare characters; Korean fills only its first rows."""
    codes = [letter.encode("gb18030") for letter in letters]
    rows = [code[0] for code in codes if len(code) == 2 and code[1] > 0xA0]
    hanzi = [row for row in rows if 0xB0 <= row <= 0xD7]
    signs = sum(row in (0xA1, 0xA2, 0xA3, 0xA6, 0xA8) for row in rows) + sum(len(code) == 4 for code in codes)
    korean = len(hanzi) >= 12 and max(hanzi) <= 0xC8
    return len(hanzi) + signs >= 0.8 * len(codes) and not korean


def _is_turkish(letters: str) -> bool:
    """Turkish, with a foreign name here and there."""
    return sum(letter in _TURKISH for letter in letters) >= 0.9 * len(letters)


def _is_western(letters: str) -> bool:
    return _WESTERN.issuperset(letters)
