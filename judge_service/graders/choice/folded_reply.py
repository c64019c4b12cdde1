"""A reply prepared for matching: without markup or case, and with the words of its languages.

Folding never moves a character, so an offset in the folded text is an offset in the output.
The words come from `reading/languages/`, and each pattern is compiled when it is first needed.
"""

import re
import unicodedata
from dataclasses import dataclass, field, replace
from functools import cache, lru_cache
from typing import Any

from judge_service.graders.choice.option_list import Options
from judge_service.reading.words import languages

_STYLE = re.compile(
    r"\\(?:text(?:bf|it|rm|sf|tt)?|math(?:bf|rm|it|sf)|boldsymbol|bm|bf|mbox|underline|displaystyle"
    r"|left|right|q?quad|[Ll]arge)(?![a-zA-Z])|\\[ ,;:!()\[\]]|\\(?=[$%*_{}])"
    r"|</?(?:b|i|u|p|em|strong|span|code|mark|br ?/?)>"
)
_MARKUP = '*`$_"{}\t\r'
_LOOK_ALIKES = {"’": "'", "‘": "'", "−": "-", "【": "[", "】": "]", "〔": "[", "〕": "]"}
_BLANKS = "“”„«»「」『』《》\u200b\ufeff\ufe0f"
_ALPHABETS = ("АБВГДЕ", "ΑΒΓΔΕ", "أبجده", "কখগঘ")
_IN_ORDER = {letter: "ABCDEF"[index] for alphabet in _ALPHABETS for index, letter in enumerate(alphabet)}
_LOOK_LATIN = dict(zip("АВСЕН", "ABCEH", strict=True))
_IN_ORDER |= {"С": "C", "Н": "H"}
# Many of these are words or symbols too, so they count only where punctuation sets them apart.
FOREIGN_LABEL = re.compile(
    rf"(?:^|[\n:(—-]|(?<=[а-яي]) ) {{0,9}}[{''.join(_IN_ORDER)}](?= {{0,9}}(?:[.,)\n—]|\Z))"
)
_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
# Not inside a Latin word. Unlike \b, it holds between Chinese characters.
_EDGE = "(?!(?<=[a-z])[a-z])"
# An ending is a suffix. Every reply is scanned for markers, and a leading check would slow that severalfold.
_MAY_START_IN_A_WORD = ("ending", "marker")
_REFERENCE = re.compile(r"\{([a-z_]+)\}")

Language = dict[str, list[str]]
# No search looks further than this from an offset, which keeps reading linear in the reply's length.
WINDOW = 300

Span = tuple[int, int]

_STOP = re.compile(r"[.!?](?= *+(?:\n|$)| ++[^a-zçğıöşü])|[。\n]")
_FIRST_OPTION = re.compile(r"\n\W{0,3}A[.):]")
_OPENED = re.compile(r"(?::|\n\W{0,9}[A-Z][.)])\Z")
_FINISHED = re.compile(r"(?:[.!?。)\]\u2600-\u27bf\U0001f300-\U0001faff]|</\w+>|<\|\w+\|>)'? *$")


def without_markup(text: str) -> str:
    """Blank out Markdown, LaTeX and quotes, and narrow full-width forms."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: _narrow(found[0]), text)
    if "\\" in text or "<" in text:
        text = _STYLE.sub(lambda found: " " * len(found[0]), text)
    for mark in _MARKUP:
        if mark in text:
            text = text.replace(mark, " ")
    return text


def _with_latin_labels(text: str, question: str) -> str:
    """Rewrite option letters of other scripts. Cyrillic В is the third letter, but also looks like B."""
    in_order = re.search(r"(?<!\w)[БГД][.)]|:\W*[БГД]\b", f"{question[-5 * WINDOW :]} {text}")
    letters = _IN_ORDER if in_order else _IN_ORDER | _LOOK_LATIN
    return FOREIGN_LABEL.sub(lambda label: label[0][:-1] + letters[label[0][-1]], text)


def fold_case(text: str) -> str:
    """Drop case, and the accents of Latin letters: İ, I, ı and i are all i."""
    if not text.isascii():
        text = _NOT_ASCII.sub(lambda found: _unaccented(found[0]), text)
    return text.lower()


@lru_cache(maxsize=8192)
def _narrow(character: str) -> str:
    if character in _BLANKS:
        return " "
    narrow = _LOOK_ALIKES.get(character) or unicodedata.normalize("NFKC", character)
    # A raised or lowered digit is not that digit: 10² is not 102.
    return narrow if len(narrow) == 1 and unicodedata.category(character) != "No" else character


@lru_cache(maxsize=8192)
def _unaccented(character: str) -> str:
    base = "i" if character == "ı" else unicodedata.normalize("NFD", character)[0]
    return base if base.isascii() and base.isalpha() else character


class Vocabulary:
    """The words of some languages together. Patterns match text that is folded by `lower`."""

    def __init__(self, languages: list[Language]) -> None:
        self._languages = languages
        self._patterns: dict[str, re.Pattern[str]] = {}
        groups = [
            fold_case(group).split() for language in languages for group in language.get("synonyms", [])
        ]
        self.synonyms = {word: group[0] for group in groups for word in group}

    def __getitem__(self, template: str) -> re.Pattern[str]:
        """A pattern in which `{key}` is any whole word under that key, and a space is a run of spaces."""
        if (pattern := self._patterns.get(template)) is None:
            source = _REFERENCE.sub(lambda key: self._any(key[1]), template)
            source = source.replace(" ?", r"\x20{0,24}+").replace(" ", r"\x20{1,24}+")
            pattern = self._patterns[template] = re.compile(source)
        return pattern

    def negates(self, low: str) -> bool:
        """Whether the text denies something or finds fault. "There is no mistake" does neither."""
        return bool(self["{negation}"].search(self["{faultless}"].sub("", low)))

    def _any(self, key: str) -> str:
        words = "|".join(_listed(language, key) for language in self._languages if key in language)
        lead = "" if key in _MAY_START_IN_A_WORD else _EDGE
        return f"(?:{lead}(?:{fold_case(words)}){_EDGE})" if words else "(?:(?!))"


def vocabulary_for(text: str, lowered: str) -> Vocabulary:
    """The words of the languages that `text` shows a clue of, and of those that need none."""
    both = lowered if text.isascii() else lowered + text + text.lower()
    return _words(frozenset([name for clue, name in _clues(text.isascii()) if clue in both]))


@lru_cache(maxsize=64)
def _words(names: frozenset[str]) -> Vocabulary:
    return Vocabulary(
        [words for name, words in languages("choice").items() if name in names or "clues" not in words]
    )


@cache
def _clues(ascii_only: bool) -> list[tuple[str, str]]:
    clues = [(clue, name) for name, words in languages("choice").items() for clue in words.get("clues", [])]
    return [(clue, name) for clue, name in clues if clue.isascii() or not ascii_only]


def _listed(language: Language, key: str) -> str:
    """One language's words under a key. They may refer to its other keys."""
    return _REFERENCE.sub(lambda other: f"(?:{_listed(language, other[1])})", "|".join(language[key]))


@dataclass(slots=True)
class FoldedReply:
    """A part of an output, with methods that match words around an offset.

    `raw` is the text as written, `text` is that without markup, and `low` is without case too. All three
    have the same length. `offset` is where the part starts in the output.
    """

    raw: str
    text: str
    low: str
    offset: int
    words: Vocabulary
    options: Options
    # Several rules ask for the same mentions, so `mentions_in` keeps them here.
    mentions: dict[Span, list[Any]] = field(default_factory=dict, init=False)

    @classmethod
    def of(cls, raw: str, options: Options, offset: int = 0) -> "FoldedReply":
        text = without_markup(raw)
        if not text.isascii() and FOREIGN_LABEL.search(text):
            text = _with_latin_labels(text, options.question)
        low = fold_case(text)
        # A short reply may show no clue to its language.
        asked = options.question[-WINDOW:] if len(raw) < WINDOW else ""
        return cls(raw, text, low, offset, vocabulary_for(text + asked, low + asked), options)

    def part(self, start: int, end: int | None = None) -> "FoldedReply":
        raw, text, low = self.raw[start:end], self.text[start:end], self.low[start:end]
        return replace(self, raw=raw, text=text, low=low, offset=self.offset + start)

    def after(self, offset: int, template: str) -> re.Match[str] | None:
        """Match words that begin at `offset`."""
        return self.words[template].match(self.low, offset)

    def before(self, offset: int, template: str, window: int = 40) -> re.Match[str] | None:
        """Match words that end at `offset`."""
        return self.words[template + r" ?\Z"].search(self.low, max(0, offset - window), offset)

    def within(self, span: Span, template: str) -> re.Match[str] | None:
        return self.words[template].search(self.low, *span)

    def line_start(self, offset: int) -> int:
        floor = max(0, offset - WINDOW)
        return max(floor, self.text.rfind("\n", floor, offset) + 1)

    def line_end(self, offset: int) -> int:
        end = self.text.find("\n", offset, offset + WINDOW)
        return end if end >= 0 else min(offset + WINDOW, len(self.text))

    def sentence_start(self, offset: int) -> int:
        start = self.line_start(offset)
        for stop in _STOP.finditer(self.text, start, offset + 1):
            if stop.end() <= offset:
                start = stop.end()
        return start

    def sentence_end(self, offset: int) -> int:
        end = self.line_end(offset)
        stop = _STOP.search(self.text, offset, end)
        return stop.start() if stop else end

    def sentence(self, start: int, end: int) -> Span:
        return self.sentence_start(start), self.sentence_end(end)

    def gives_up(self, offset: int) -> bool:
        """Whether it says, after `offset`, that it cannot answer or that no option fits."""
        return bool(self.within((offset, len(self.text)), "{refusal}"))

    @property
    def finished(self) -> bool:
        """Whether it ends as a sentence does, or in closing markup, rather than in mid-flow."""
        end = self.text.rstrip()[-30:]
        closed = _FINISHED.search(end) or self.raw.rstrip().endswith(("**", "$", "\\]", "\\)"))
        return bool(closed) and not _OPENED.search(end)

    @property
    def question(self) -> "FoldedReply":
        """The sentence of the question that asks, without the passage before it or the options after."""
        stem = _FIRST_OPTION.split(self.options.question[-20 * WINDOW :])
        text = stem[max(0, len(stem) - 2)].rstrip()[-2 * WINDOW :]
        asked = FoldedReply.of(text, self.options)
        end = asked.text.rfind("?") + 1 or len(text)
        return asked.part(asked.sentence_start(max(0, end - 2)), end)

    @property
    def asks_for_the_wrong_one(self) -> bool:
        """Whether the question is of the kind "Which of these is not true?"."""
        asked = self.question
        return asked.words.negates(asked.low)
