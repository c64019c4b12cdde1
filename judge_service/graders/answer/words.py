"""The `[answer]` word lists of `reading/languages/`, and the comparison of answers that are words.

The lists of all languages are merged, since a reply may mix them. Different words may name the same
thing, so few pairs of words are certainly different.
"""

import re
import unicodedata
from collections.abc import Iterable
from typing import Any

from judge_service.graders.answer.comparison import Comparison, equal_if
from judge_service.reading.words import languages

# Scripts that put spaces between words. Elsewhere a word may start or end at any letter.
SPACED = "A-Za-zÀ-ÖØ-öø-ɏЀ-ӿ"

_LANGUAGES = languages("answer").values()
# This marks what was set as text. It tells the metres of `2\text{m}` from the product `2m`.
TEXT = "\xa0"
_WORD = re.compile(rf"(?<![\\{SPACED}])[{SPACED}]{{2,}}|[\u3040-\u9fff]{{1,2}}")
_LETTERS = re.compile(rf"\\[a-zA-Z]+|_\{{[^{{}}]*\}}|({TEXT}?[^\W\d_]+)")
# A name such as H2O, a score or a span of years, a date or a version, and a list of digits.
_CODE = re.compile(
    r"(?<![a-zA-Z\\])[a-zA-Z]+\d|^\d+(?:\s?-\s?\d+)+$|\d[/.]\d+[/.]\d+$(?<![/.]\d)|^\d{3}0s$|\d\s+\d|\d\.\d+\.\d"
)
_MATH = re.compile(r"[\d\\+*/^_(|!∞-]|^[a-zA-Z]$")
# A sign or a point before a digit is kept, and so is the + of C++.
_PUNCTUATION = re.compile(
    r"""[\s'"“”‘«»《》()\[\]_!、]+|[.,:;](?!\d)|(?<!\d)[,:;]|(?<=[^\W\d]{2})-(?=[^\W\d])"""
)
_EXPLAINED = re.compile(r"([^,.!;:(]+?)\s*(?:[,.!;:(]|\s-\s)(.*)")


def listed(*keys: str) -> list[str]:
    """The words under these keys, in every language."""
    return [word for language in _LANGUAGES for key in keys for word in language.get(key, [])]


def table(key: str) -> list[tuple[str, Any]]:
    """The entries of the table under this key, in every language."""
    return [entry for language in _LANGUAGES for entry in language.get(key, {}).items()]


def any_of(words: Iterable[str]) -> str:
    """A pattern for any of these as a whole word, the longest first."""
    ordered = sorted(set(words), key=lambda word: (-len(word), word))
    start, end = f"(?<![{SPACED}])", f"(?![{SPACED}])"
    spaced = re.compile(f"[{SPACED}]").match
    # One test of the boundary for many words compiles and runs much faster than one for each.
    groups: dict[tuple[str, str], list[str]] = {}
    for word in ordered:
        edges = (start if spaced(word[0]) else "", end if spaced(word[-1]) else "")
        groups.setdefault(edges, []).append(re.escape(word))
    choices = (f"{before}(?:{'|'.join(group)}){after}" for (before, after), group in groups.items())
    return f"(?:{'|'.join(choices)})"


def pattern(*keys: str) -> str:
    """A pattern for any word in these lists, in any case."""
    return f"(?i:{any_of(listed(*keys))})"


_NOT_MATH = re.compile(
    rf"""(?<!_\{{[a-z])=|[<>≤≥≠≈∈∪∅:;?"&#@$]|[+*/^-]$|\s{pattern("or")}\s|\({pattern("or")}\s"""
)
_ARTICLE = re.compile(rf"^{pattern('articles')}\s(?=\w{{2}})")
_KINDS = {
    word: (kind, member)
    for kind, members in table("kinds")
    for member, words in members.items()
    for word in ("".join(word.split()) for word in words)
}
_TAKEN_BACK = re.compile(
    rf"{pattern('or', 'doubts')}|(?i:{any_of(word for word, (kind, _) in _KINDS.items() if kind == 'truth')})"
    r"(?=[,.!;)]|$)"
)


def count_words(text: str) -> int:
    """Count the words, roughly. Two Chinese characters are one word, and a LaTeX command is none."""
    return len(_WORD.findall(text))


def has_words(text: str) -> bool:
    """Is any run of letters a word, and not a product such as `abc` or `mgh`?"""
    return any(run and _is_word(run) for run in _LETTERS.findall(text))


def is_formula(text: str) -> bool:
    return bool(_MATH.search(text)) and not (_NOT_MATH.search(text) or _CODE.search(text) or has_words(text))


def is_known_word(text: str) -> bool:
    """Whether the word belongs to a small set whose members exclude each other, such as the colours."""
    return _kind(text) is not None


def compare_words(answer: str, target: str) -> Comparison:
    if (_folds(answer) & _folds(target)) - {""}:
        return "equal"
    given, wanted = _kind(answer) or _explained_truth(answer), _kind(target)
    if _kind(answer) and not wanted:
        wanted = _explained_truth(target)
    if given and wanted and given[0] == wanted[0]:
        return equal_if(given == wanted)
    return "different" if _is_anagram(answer.lower(), target.lower()) else "cannot_tell"


def _is_word(run: str) -> bool:
    if not run.lstrip(TEXT).isascii():
        return True
    if run.startswith(TEXT):
        return len(run) > 2
    letters = run.lower()
    is_product = set(letters) <= set("abcdhxyz") and list(letters) == sorted(set(letters))
    return len(run) > 2 and bool(set(letters) & set("aeiou")) and not is_product


def _folds(text: str) -> set[str]:
    """The text without case or punctuation. Turkish lowers I to ı, and English to i."""
    text = _ARTICLE.sub("", unicodedata.normalize("NFC", text)).replace("İ", "i")
    text = re.sub(r"(?<=\d)\s+(?=\d)|(?<=\d),\s+(?=\d)", "·", text)
    return {_PUNCTUATION.sub("", spelling.casefold()) for spelling in (text, text.replace("I", "ı"))}


def _kind(text: str) -> tuple[str, str] | None:
    return next((_KINDS[fold] for fold in sorted(_folds(text)) if fold in _KINDS), None)


def _explained_truth(text: str) -> tuple[str, str] | None:
    """The yes of "Yes, it is prime"."""
    parts = _EXPLAINED.fullmatch(text)
    kind = _kind(parts[1]) if parts and not _TAKEN_BACK.search(parts[2]) else None
    return kind if kind and kind[0] == "truth" else None


def _is_anagram(first: str, second: str) -> bool:
    """One word's letters in another order. Swapping two may be spelling, as in "theatre" and "theater"."""
    if not (first.isascii() and first.isalpha() and sorted(first) == sorted(second)):
        return False
    return sum(one != other for one, other in zip(first, second, strict=True)) > 2
