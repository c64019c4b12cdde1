"""Counting words, sentences and paragraphs, which models do badly."""

import re
from typing import NamedTuple

_HAN_AND_KANA = "\u3040-\u30ff\u3400-\u4dbf\u4e00-\u9fff"
_UNSPACED = re.compile(f"[{_HAN_AND_KANA}]")
_WORD_BREAK = re.compile(rf"[\s—{_HAN_AND_KANA}]+|--")
_LETTER = re.compile(r"[^\W_]")
_LIST_MARK = re.compile(r"^[ \t]*\d{1,3}[.)][ \t]", re.MULTILINE)
_NOT_AN_END = re.compile(r"\b(?:Mr|Mrs|Ms|Dr|Prof|Doç|St|Mt|Jr|Sr|Fig|vs|e\.g|i\.e|[A-Z](?:\.[A-Z]){1,3})\.")
_SENTENCE_END = re.compile(r"""[。！？]|[.!?…]["'”’)*_]{0,3}\s+(?![a-zçğıöşü\s])|\n(?![a-zçğıöşü])""")
_PARAGRAPH_END = re.compile(r"\n[ \t\r]*\n")


class Counts(NamedTuple):
    words: int
    sentences: int
    paragraphs: int


def count(text: str) -> Counts:
    """Words stand between spaces, and each Chinese or Japanese character is one.

    A heading or a list item is a sentence; its number is no word. An empty line ends a paragraph.
    """
    plain = _LIST_MARK.sub("-", text)
    return Counts(
        words=_with_letters(_WORD_BREAK.split(plain)) + len(_UNSPACED.findall(plain)),
        sentences=_with_letters(_SENTENCE_END.split(_NOT_AN_END.sub("x", plain))),
        paragraphs=_with_letters(_PARAGRAPH_END.split(plain)),
    )


def _with_letters(pieces: list[str]) -> int:
    return sum(1 for piece in pieces if _LETTER.search(piece))
