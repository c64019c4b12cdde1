"""Recognise an option by its text or value."""

import re
from functools import lru_cache
from typing import NamedTuple

from judge_service.graders.choice.folded_reply import (
    WINDOW,
    FoldedReply,
    Span,
    Vocabulary,
    fold_case,
    without_markup,
)
from judge_service.graders.choice.option_list import Options

_NUMBER = r"\d+(?:,\d{3}(?!\d))*(?:[.,]\d+)?|(?<![\w.])\.\d+"
_OPERATORS = "-+/^×√π<>≤≥~¬∨∧!²³"
# A number, a Chinese or Japanese character, a word or an operator. A hyphen before a word is punctuation.
_TOKEN = re.compile(
    rf"(?P<number>{_NUMBER})|[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+"
    rf"|-(?=\.?\d)|(?<=\d )-(?= \d)|(?<![a-z]{{2}})!|[=%{_OPERATORS[1:].replace('!', '')}]"
)
_CHINESE_GAP = re.compile(r" (?=[^\x00-\u303f])|(?<=[^\x00-\u303f]) ")
_FRACTION = re.compile(r"\\[dt]?frac +([\w.]+) +([\w.]+)")
_SYMBOLS = re.compile(r"\\(?:times|cdot|sqrt|pi|approx|boxed)|\^ *\\circ|(?<=\d) ?x ?(?=\d)|[·≈]")
_SPELLINGS = {"\\sqrt": "√", "\\pi": "π", "\\approx": "=", "≈": "=", "\\boxed": ""}

Tokens = tuple[str, ...]


class TextMatch(NamedTuple):
    """An option whose text was found, with the tokens around it."""

    letter: str
    before: Tokens
    after: Tokens


def tokens(low: str, words: Vocabulary) -> Tokens:
    """Split folded text into tokens that ignore spacing, punctuation and how numbers are written."""
    low = _SYMBOLS.sub(_spell, _FRACTION.sub(r"\1/\2", words["(?<=[a-z0-9]{2}){ending}"].sub("", low)))
    return tuple(
        _number(token[0]) if token["number"] else words.synonyms.get(token[0], token[0])
        for token in _TOKEN.finditer(low)
    )


def option_at(reply: FoldedReply, offset: int) -> str | None:
    """The option whose text, or whose value without its unit, is what the reply says from `offset`."""
    texts = _texts(reply)
    said = tokens(reply.low[offset : reply.line_end(offset)], reply.words) if texts else ()
    found = _occurrences(reply, said)
    if leading := [letter for letter, start, _ in found if start == 0]:
        rest = said[len(texts[leading[0]]) :]
        goes_on = reply.words["{and}|{or}"].match(joined(rest)) and (len(found) > 1 or len(rest) <= 2)
        return (
            None if len(leading) > 1 or goes_on or reply.words["{denied}"].match(joined(rest)) else leading[0]
        )
    value = tokens(reply.low[offset : reply.sentence_end(offset)], reply.words) if has_number(said) else ()
    same = [letter for letter, text in texts.items() if value and _without_unit(text) == value]
    return same[0] if len(same) == 1 else None


def joined(said: Tokens) -> str:
    """Tokens as text again, for matching words."""
    return _CHINESE_GAP.sub("", " ".join(said))


def option_in(reply: FoldedReply, span: Span) -> TextMatch | None:
    """The one option whose text is in the span. Values count only near the last, since working has many."""
    said = tokens(reply.low[span[0] : span[1]], reply.words)
    found = _occurrences(reply, said)
    if found and _is_number(said[found[-1][1]]):
        found = [
            occurrence
            for occurrence in found
            if occurrence[1] > found[-1][1] - 4 or not _is_number(said[occurrence[1]])
        ]
    if len({letter for letter, _, _ in found}) != 1:
        return None
    letter, start, end = found[-1]
    return TextMatch(letter, said[:start], said[end:])


def options_in(reply: FoldedReply, span: Span) -> set[str]:
    """All the options whose texts are in the span."""
    return {letter for letter, _, _ in _occurrences(reply, tokens(reply.low[span[0] : span[1]], reply.words))}


def own_text(options: Options, letter: str) -> str:
    """The option's folded text, without a label that it may begin with. Empty if it is not known."""
    index = options.letters.find(letter) if len(letter) == 1 else -1
    return _folded(letter, options.texts[index]) if 0 <= index < len(options.texts) else ""


def end_of_own_text(reply: FoldedReply, letter: str, offset: int) -> int | None:
    """Where the option's text ends, if it is written out at `offset`."""
    own = [character for character in own_text(reply.options, letter) if character.isalnum()]
    matched = 0
    for end, character in enumerate(reply.low[offset : offset + 2 * len(own) + 40], offset + 1):
        if not own or character == "\n" or (character.isalnum() and character != own[matched]):
            break
        matched += character.isalnum()
        if matched == len(own):
            # The question mark of an option that is a question does not put the answer in doubt.
            if own_text(reply.options, letter).rstrip().endswith("?") and (mark := reply.after(end, r" ?\?")):
                return mark.end()
            return None if len(own) < 4 and reply.after(end, "(?<=[a-z0-9])[a-z0-9]") else end
    return None


def start_of_own_text(reply: FoldedReply, letter: str, offset: int) -> int | None:
    """Where the option's text starts, if it is written out just before `offset`. Values are ignored."""
    own = own_text(reply.options, letter).strip(" .。")
    before = reply.low[reply.line_start(offset) : offset]
    if not own[:1].isalpha() or not before.rstrip().endswith(own):
        return None
    return offset - len(before) + before.rindex(own)


def is_value(reply: FoldedReply, letter: str) -> bool:
    """Whether the option is a number or so short that it turns up in any working."""
    text = _texts(reply)[letter]
    is_a_name = sum(len(token) > 5 and token.isalpha() for token in text) > 1  # "B12 vitamini eksikliği"
    return (has_number(text[:2]) and not is_a_name) or (len("".join(text)) < 4 and "".join(text).isascii())


def has_number(said: Tokens) -> bool:
    return any(map(_is_number, said))


def _occurrences(reply: FoldedReply, said: Tokens) -> list[tuple[str, int, int]]:
    """Each option's text in `said`, in order, but for those inside something longer."""
    found = [
        (letter, start, start + len(text))
        for letter, text in _texts(reply).items()
        if text and text[0] in said
        for start in range(len(said))
        if said[start : start + len(text)] == text and not _is_part(reply, said, start, start + len(text))
    ]
    spans = {(start, end) for _, start, end in found}
    whole = [f for f in found if not any(s <= f[1] and f[2] <= e and (s, e) != f[1:] for s, e in spans)]
    return sorted(whole, key=lambda occurrence: occurrence[1])


def _is_part(reply: FoldedReply, said: Tokens, start: int, end: int) -> bool:
    """Whether these tokens are part of a formula, or of a longer list of numerals such as "I, II and III"."""
    before, after = said[max(0, start - 2) : start], said[end : end + 2]
    if any(token in _OPERATORS for token in before[-1:] + after[:1]) or after[:1] == ("=",):
        return True
    two_numerals = reply.words[r"\b(?:i{1,3}|i?v) (?:{and} )?(?:i{2,3}|i?v)\b"]
    return bool(
        two_numerals.match(joined((said[end - 1], *after)))
        or any(two_numerals.fullmatch(joined((*before[-size:], said[start]))) for size in (1, 2))
    )


def _texts(reply: FoldedReply) -> dict[str, Tokens]:
    return _tokenised(reply.options.letters, tuple(reply.options.texts), reply.words)


@lru_cache(maxsize=16)
def _tokenised(letters: str, texts: tuple[str, ...], words: Vocabulary) -> dict[str, Tokens]:
    return {
        letter: tokens(_folded(letter, text), words) for letter, text in zip(letters, texts, strict=False)
    }


def _folded(letter: str, text: str) -> str:
    return fold_case(
        without_markup(text[: 4 * WINDOW].removeprefix(f"{letter})").removeprefix(f"({letter}) "))
    )


def _spell(symbol: re.Match[str]) -> str:
    return "" if "circ" in symbol[0] else _SPELLINGS.get(symbol[0], "×")


def _number(written: str) -> str:
    """One spelling for 1,000.50 and 1000,5."""
    whole, _, decimals = re.sub(r"(?<!^0),(?=\d{3}(?!\d))", "", written).replace(",", ".").partition(".")
    return f"{whole or 0}.{decimals.rstrip('0')}".rstrip(".")


def _is_number(token: str) -> bool:
    return token[0].isdecimal()


def _without_unit(text: Tokens) -> Tokens:
    while text and not _is_number(text[-1]) and text[-1] not in "π!²³":
        text = text[:-1]
    return text
