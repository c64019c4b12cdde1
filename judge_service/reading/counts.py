"""Counting words, sentences and paragraphs, which models do badly."""

import re
import unicodedata
from typing import NamedTuple

_HAN_AND_KANA = "\u3041-\u3096\u30a1-\u30fa\u30fc\u3400-\u4dbf\u4e00-\u9fff\U00020000-\U0003134f"
_UNSPACED = re.compile(f"[{_HAN_AND_KANA}]")
_WORD_BREAK = re.compile(rf"[\s—，、。！？；：{_HAN_AND_KANA}]+|--")
_LETTER = re.compile(r"[^\W_]")
_LIST_MARK = re.compile(r"^[ \t#*]*\d{1,3}[.)]\**[ \t]", re.MULTILINE)
_NOT_AN_END = re.compile(
    r"""\b(?: (?i:mrs?|dr|prof|doç|jr|vs|e\.g|i\.e|örn|bkz) | Ms|St|Mt|Sr
        | (?i:fig|no|pp?|vol|approx|jan|feb|aug|sept?|oct|nov|dec)(?=\.[ ]\d)
        | [A-Z](?:\.[ ]?[A-Z]){1,3}  # U.S. and J. K.
    )\.""",
    re.VERBOSE,
)
# A place where a sentence may end, and the character that follows it.
_STOP = re.compile(r"""(?:(?P<sure>[。！？।؟])|[.!?…]["'”’)*_]{0,3}\s|\n)\s*+(?=(?P<next>.?))""")
_PARAGRAPH_END = re.compile(r"\n[^\S\n]*\n")
# A mark that ends a sentence. The point of an ellipsis or of an initial is none.
_MARK = re.compile(r"""[。！？।؟]|(?:[!?]|(?<!\.)(?<!\s[A-HJ-Z])\.)(?=[\s"'”’)\]}*]|$)""")
_COMPOUND = re.compile(r"\w+(?:[-./'’]\w+)*")
_CLITIC = re.compile(r"['’](?:s|m|d|ll|ve|re)$")


class Counts(NamedTuple):
    words: int
    sentences: int
    paragraphs: int


def count(text: str) -> Counts:
    """The counts that a judge is shown. Cached verdicts depend on them, so they must not change."""
    return Counts(count_words(text), count_sentences(text), count_paragraphs(text))


def count_words(text: str) -> int:
    """Words stand between spaces, and each Chinese or Japanese character is one. A list's number is none."""
    plain = _LIST_MARK.sub("- ", text)
    return _with_letters(_WORD_BREAK.split(plain)) + len(_UNSPACED.findall(plain))


def count_sentences(text: str) -> int:
    """A heading or a list item is a sentence too."""
    return _with_letters(_sentences(_without_abbreviations(_LIST_MARK.sub("- ", text))))


def count_paragraphs(text: str) -> int:
    """An empty line ends a paragraph."""
    return _with_letters(_PARAGRAPH_END.split(_LIST_MARK.sub("- ", text)))


def count_letter_runs(text: str) -> int:
    """Words where any punctuation parts them, so that "it's" and "well-known" are two each."""
    import regex  # Unlike `re`, it keeps a vowel sign or an accent inside its word.

    return len(regex.findall(r"\w+", text))


def count_stops(text: str) -> int:
    """Sentences that only punctuation ends: not a line's end, but also the point in a list's "1."."""
    return _with_letters(_MARK.split(_without_abbreviations(text)))


def count_capital_words(text: str) -> int:
    """Words with no small letter, such as "I", "U.S." and "COVID-19". An ending such as "'s" is ignored."""
    return sum(_CLITIC.sub("", word).isupper() for word in _COMPOUND.findall(text) if not word.islower())


def split_blocks(text: str) -> list[str]:
    """All that stands between empty lines, be it a paragraph or a divider."""
    return [block.strip() for block in _PARAGRAPH_END.split(text) if block.strip()]


def is_inside_word(text: str, offset: int) -> bool:
    """Whether the characters on both sides of an offset belong to one word."""
    return 0 < offset < len(text) and all(
        unicodedata.category(neighbour)[0] in "LMN" and not _UNSPACED.match(neighbour)
        for neighbour in text[offset - 1 : offset + 1]
    )


def _without_abbreviations(text: str) -> str:
    return _NOT_AN_END.sub(lambda found: found[0].replace(".", ""), text)


def _sentences(text: str) -> list[str]:
    """A small letter after a stop carries the sentence on, unless the writer uses no capitals at all."""
    no_capitals = text.islower()
    starts = [0]
    for stop in _STOP.finditer(text):
        carries_on = stop["next"].islower() and not (no_capitals and stop[0][0] != "\n")
        if stop["sure"] or not carries_on or stop[0].count("\n") > 1:
            starts.append(stop.end())
    return [text[start:end] for start, end in zip(starts, [*starts[1:], None], strict=True)]


def _with_letters(pieces: list[str]) -> int:
    return len(list(filter(_LETTER.search, pieces)))
