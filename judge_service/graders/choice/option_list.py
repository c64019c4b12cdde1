"""A question's options: their letters and texts, how a prompt lists them, and which a target names."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Any, NamedTuple

from judge_service.errors import GradingError
from judge_service.graders.fields import caseless

DEFAULT_LETTERS = "ABCDEFGHIJ"

_ONE_LETTER = re.compile(r"[(\[]?([A-Za-z])[)\]]?\.?")
_IN_ANSWER_MARKS = re.compile(r"<answer>(.+)</answer>|\$?\\boxed\{(.+)\}\$?", re.DOTALL)
_BETWEEN_LETTERS = re.compile(r"[\s,;、，()\[\]]")
_LABEL = r"[(（]?([A-Z])(?:[)）][.:]?|[．、：]|[.:](?![A-Za-z]\.))[ \t]*"
_AT_LINE_START = re.compile(rf"^[ \t]*(?:[-*] )?{_LABEL}", re.MULTILINE)
_ANYWHERE = re.compile(rf"(?<![^\s。；;，？?：]){_LABEL}")
_TEMPLATE_TOKEN = re.compile(r"<\|\w+\|>|<end_of_turn>|\[/INST\]|</s>")
_NOT_AN_OPTION = re.compile(r"[\s,，、/]*+(?:or|and|或|veya)?\s*")
_MAX_PROMPT = 50_000  # Only so many last characters are searched, since the options are at the end.


@dataclass(slots=True)
class Options:
    """All that the rules know of a question. Which option is right is not among it."""

    letters: str
    texts: Sequence[str] = ()
    several: bool = False
    question: str = ""

    @property
    def offered(self) -> str:
        """The letters that are known to have an option."""
        return self.letters[: len(self.texts) or None]

    def answer(self, picked: Sequence[str]) -> str | None:
        """The letters, sorted and joined, if they are a possible answer."""
        letters = set(picked)
        if (
            letters <= set(self.letters)
            and len(letters) == len(picked)
            and (self.several or len(letters) == 1)
        ):
            return "".join(sorted(letters))
        return None


class Reading(NamedTuple):
    """The letters picked, sorted and joined, with the rule that found them and their span in the output."""

    answer: str
    rule: str
    span: tuple[int, int]


def letters_for(texts: list[str]) -> str:
    """One letter for each option, or A to J if the options are not known."""
    if len(texts) > len(ascii_uppercase):
        raise GradingError("bad_sample", f'"choices" has {len(texts)} options; give at most 26, for A to Z')
    return ascii_uppercase[: len(texts)] or DEFAULT_LETTERS


def read_target(target: object, letters: str, texts: list[str]) -> set[str]:
    """Return the letters of the options that a target names by letter, index or text.

    Raises:
        GradingError: The target is missing, or names no option.
    """
    offered = letters[: len(texts) or None]
    if isinstance(target, str) and len(target) == 1 and target in offered:
        return {target}
    items = target if isinstance(target, list) else [target]
    if target is None or not items:
        raise GradingError(
            "bad_sample", '"target" is missing; give the right option\'s letter, index or text'
        )
    return {letter for item in items for letter in _target_letters(item, offered, texts)}


def _target_letters(item: object, letters: str, texts: list[str]) -> str:
    if isinstance(item, str):
        if found := _named_by(item.strip(), letters, texts):
            return found
        # A training set may give its targets in the format that it asks of replies.
        marked = _IN_ANSWER_MARKS.fullmatch(item.strip())
        if marked and (found := _named_by((marked[1] or marked[2]).strip(), letters, texts)):
            return found
        advice = (
            "the text of exactly one option" if texts else 'add "choices" so that a text can be looked up'
        )
        problem = f'"{item[:80]}" names no option; give one of the letters {letters}, or {advice}'
    elif isinstance(item, bool) or not isinstance(item, int | float) or item != int(item):
        problem = f"{item} is not a letter, an index or a text; if it is an option's text, put it in quotes"
    elif 0 <= item < len(letters):
        return letters[int(item)]
    else:
        problem = f"{item} is out of range; an index runs from 0 to {len(letters) - 1}"
    raise GradingError("bad_sample", f'"target" {problem}')


def _named_by(name: str, letters: str, texts: list[str]) -> str | None:
    """A letter, else an option's text, else a letter written loosely, else several letters."""
    if len(name) == 1 and name in letters:
        return name
    labelled = list(zip(letters, map(str.strip, texts), strict=False))
    same = [letter for letter, text in labelled if text == name]
    if not same and (loose := _ONE_LETTER.fullmatch(name)) and loose[1].upper() in letters:
        return loose[1].upper()
    if same := same or [letter for letter, text in labelled if caseless(text) == caseless(name)]:
        return same[0] if len(same) == 1 else None
    several = _BETWEEN_LETTERS.sub("", name)
    return several if set(several) <= set(letters) and len(set(several)) == len(several) else None


def options_in_prompt(prompt: Any, target: Any = None, letters: str | None = None) -> list[str] | None:
    """Find the options that a prompt lists. The last list counts, since worked examples come first.

    Args:
        prompt: A text, or chat messages as JSON objects, of which the last user turn is read.
        target: The sample's target. A letter beyond the list shows that the list is incomplete.
        letters: The labels to look for, in order. The default is the alphabet.

    Returns:
        The options' texts, or None unless the list is certainly complete.
    """
    # A rubric's ABCD must not hide an option E that the prompt lists.
    letters = ascii_uppercase if ascii_uppercase.startswith(letters or "") else str(letters)
    text = _last_question(prompt)[-_MAX_PROMPT:]
    labels = _last_run(_AT_LINE_START.finditer(text), letters)
    # Options may share a line, all of them or in pairs.
    inline = _last_run(_ANYWHERE.finditer(text, labels[0].start() if labels else 0), letters)
    if not labels or (len(inline) > len(labels) and inline[0].end() == labels[0].end()):
        labels = inline
    if not labels:
        return None
    ends = [label.start() for label in labels[1:]]
    options = [text[label.end() : end].strip() for label, end in zip(labels, ends, strict=False)]
    options.append(_TEMPLATE_TOKEN.split(text[labels[-1].end() :].lstrip().partition("\n")[0])[0].strip())
    last = labels[-1][1]
    skipped = any(0 < ord(label[1]) - ord(last) <= 2 for label in _ANYWHERE.finditer(text, labels[-1].end()))
    beyond = isinstance(target, str) and re.fullmatch("[A-J]+", target) and max(target) > last
    return None if skipped or beyond or any(map(_NOT_AN_OPTION.fullmatch, options[:-1])) else options


def _last_question(prompt: Any) -> str:
    if isinstance(prompt, list):
        turns = [turn for turn in prompt if isinstance(turn, dict) and turn.get("role", "user") == "user"]
        prompt = turns[-1].get("content") if turns else None
    if isinstance(prompt, list):
        prompt = "\n".join(str(part.get("text") or "") for part in prompt if isinstance(part, dict))
    return prompt if isinstance(prompt, str) else ""


def _last_run(labels: Iterable[re.Match[str]], letters: str) -> list[re.Match[str]]:
    """The last run of two or more labels that follows `letters` from its start."""
    runs: list[list[re.Match[str]]] = []
    for label in labels:
        if label[1] == letters[0]:
            runs.append([label])
        elif runs and letters.startswith(label[1], len(runs[-1])):
            runs[-1].append(label)
    return next((run for run in reversed(runs) if len(run) > 1), [])
