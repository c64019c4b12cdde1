"""Reading the reply to a prompt that was sent as it is: its marks by a pattern, or else its whole text."""

import html
import re
from collections import defaultdict
from typing import Any
from unicodedata import normalize

from pydantic import ValidationError

from judge_service.judge.prompts.prompt import Prompt
from judge_service.judge.reply import BadReplyError, Marks, QuotedMarkError, read_mark
from judge_service.patterns import TimeLimit, compile_pattern
from judge_service.reading.reply import after_thinking
from judge_service.result import Mark

_TRAILING_ZEROS = re.compile(r"(?<=\d)\.0+(?!\d)")
_SENTENCE_END = re.compile(r"[.!?][\"”')]?\s|[。！？\n]")
_LABEL_WORDS = 3  # This allows "My final mark:" where the prompt says "Mark:".
_NOT_QUOTED = re.compile(r"[*\\\u00ad\u200b-\u200f\u2060\ufeff]")
_QUOTES = "\"'`“”‘’«»"


def read_by_pattern(reply: str, prompt: Prompt) -> Marks:
    """Return one mark for each criterion, with the whole reply as its reason.

    Raises:
        BadReplyError: The judge gave a criterion no mark of its own, a mark that is outside the scale, or
            several marks that differ.
        GradingError: The pattern takes too long.
    """
    assert prompt.question.own_words
    reply = after_thinking(reply).strip()
    pattern, limit = compile_pattern(prompt.question.own_words.pattern), TimeLimit()
    with limit.running("the rubric's `mark` pattern", "simplify the pattern"):
        matches = list(pattern.finditer(reply, timeout=limit.seconds_left(), concurrent=True))
    own, unsure = defaultdict(list), defaultdict(list)
    quoted, settled = set(), set()
    for match in matches:
        for name, text in _marks_in(match, list(prompt.criteria)).items():
            if _may_be_quoted(match, text, prompt):
                quoted.add(name)
                # A bare word or number is often in the sample by chance, so it may be the verdict after all.
                if match[0].strip() == text and not _is_in_quotes(match):
                    unsure[name].append(text)
            else:
                own[name].append(text)
                if _is_set_apart(match):
                    settled.add(name)
    marks = {}
    for name in prompt.criteria:
        if name in quoted and not own[name]:
            raise QuotedMarkError(f'its only mark for "{name}" may be quoted from the sample')
        if not own[name]:
            raise BadReplyError(f'it holds no mark for "{name}" that the pattern matches')
        texts = own[name] if name in settled else own[name] + unsure[name]
        readings = [read_mark(text, reply, name, prompt) for text in texts]
        if len({reading.mark for reading in readings}) > 1:
            raise BadReplyError(f'it holds several marks for "{name}" that differ')
        marks[name] = readings[0]
    return marks


def read_written(reply: str, prompt: Prompt) -> Marks:
    """A text that we asked a model to write. It is kept as the reason of a mark, so that it is cached."""
    assert prompt.question.own_words
    text, shape = after_thinking(reply).strip(), prompt.question.own_words.shape
    if shape:
        try:
            text = shape.model_validate_json(text[text.find("{") : text.rfind("}") + 1]).model_dump_json()
        except ValidationError as error:
            raise BadReplyError(
                f"it is not the JSON that was asked for ({error.errors()[0]['msg']})"
            ) from None
    if not text:
        raise BadReplyError("it holds nothing but thinking")
    return dict.fromkeys(prompt.criteria, Mark(reason=text, mark=0))


def _marks_in(match: Any, names: list[str]) -> dict[str, str]:
    """Return the marks in a match, by criterion.

    If there is only one criterion and no group is named after it, it takes the first group that matched.
    """
    named = match.groupdict()
    if len(names) == 1 and names[0] not in named:
        named = {names[0]: next((group for group in match.groups() if group is not None), None)}
    return {name: named[name] for name in names if named.get(name) is not None}


def _may_be_quoted(match: Any, mark: str, prompt: Prompt) -> bool:
    """Whether the sample holds this mark too, and nothing shows that the judge gave it by itself."""
    assert prompt.question.own_words
    reply, shown, written = match.string, _squashed("\0".join(prompt.question.shown)), _squashed(match[0])
    if written not in shown or match[0].strip() == reply:
        return False
    before, after = reply[: match.start()], reply[match.end() :]
    if _is_in_quotes(match):
        return True
    if match[0].strip() == mark:
        # A bare word or number, such as "yes", stands in any text by chance. It counts only in a place where
        # a verdict would stand.
        if not any(_has_word(text, mark) for text in prompt.question.shown):
            return False
        is_conclusion = not _squashed(after.partition("\n")[0]).strip(".") or not before.strip()
        return not is_conclusion and not _squashed(before).endswith(":")
    # A judge may agree with a planted mark. Its last sentence is then little more than the label that the
    # prompt puts before a mark, and that mark.
    words = _SENTENCE_END.split(before.rstrip())[-1].replace("*", "").split()
    label, template = _squashed("".join(words[-1:])), _squashed(prompt.question.own_words.template)
    stands_alone = len(words) <= _LABEL_WORDS or _squashed("".join(words)) in template
    is_asked_for = stands_alone and label.endswith(":") and label + written[0] in template
    return not is_asked_for or bool(_squashed(after).strip(".")) or label + written in shown


def _is_in_quotes(match: Any) -> bool:
    return bool(match.string.endswith(tuple(_QUOTES), 0, match.start()))


def _is_set_apart(match: Any) -> bool:
    """Whether a mark begins a line or follows a label, as a verdict does."""
    lead_in = _squashed(match.string[: match.start()].rpartition("\n")[2])
    return not lead_in or lead_in.endswith(":")


def _has_word(text: str, word: str) -> bool:
    """The "no" of "know" and the 2 of "2024" are no marks."""
    edge = "[0-9]" if word[:1].isdigit() else "[a-z]"
    return bool(re.search(f"(?<!{edge}){re.escape(_plain(word))}(?!{edge})", _plain(text)))


def _squashed(text: str) -> str:
    """A judge may also quote a text without its spaces."""
    return "".join(_plain(text).split())


def _plain(text: str) -> str:
    """A judge may quote a text without its markup, escapes and hidden characters, and may write 5.0 as 5."""
    return _TRAILING_ZEROS.sub("", _NOT_QUOTED.sub("", normalize("NFKC", html.unescape(text))).casefold())
