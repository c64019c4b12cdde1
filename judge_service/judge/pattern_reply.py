"""Reading the reply to a prompt that was sent as it is: its marks by a pattern, or else its whole text."""

from collections import defaultdict
from typing import Any

from pydantic import ValidationError

from judge_service.judge.prompts.prompt import Prompt
from judge_service.judge.reply import BadReplyError, Marks, QuotedMarkError, read_mark
from judge_service.patterns import TimeLimit, compile_pattern
from judge_service.reading.reply import after_thinking
from judge_service.result import Mark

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
    own, quoted = defaultdict(list), set()
    for match in matches:
        for name, text in _marks_in(match, list(prompt.criteria)).items():
            if _may_be_quoted(match, text, prompt):
                quoted.add(name)
            else:
                own[name].append(text)
    marks = {}
    for name in prompt.criteria:
        if name in quoted and not own[name]:
            raise QuotedMarkError(f'its only mark for "{name}" may be quoted from the sample')
        if not own[name]:
            raise BadReplyError(f'it holds no mark for "{name}" that the pattern matches')
        readings = [read_mark(text, reply, name, prompt) for text in own[name]]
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
    """Return whether the judge may only be quoting this match from the sample.

    That is the case if the sample contains the match too, and nothing shows that it is the judge's own mark.
    """
    assert prompt.question.own_words
    reply, shown = match.string, _squashed("\0".join(prompt.question.shown))
    if _squashed(match[0]) not in shown or match[0].strip() == reply:
        return False
    before, after = reply[: match.start()], reply[match.end() :]
    if before.endswith(tuple(_QUOTES)):
        return True
    if match[0].strip() == mark:  # A bare word or number, such as "yes", can appear in any text by chance.
        return False
    # A judge may really agree with a mark that the sample planted. In that case its reply ends with a line in
    # the form that the prompt asks for.
    label = _squashed(before.rpartition("\n")[2])
    is_closing_line = label.endswith(":") and not _squashed(after).strip(".")
    is_asked_for = label in _squashed(prompt.question.own_words.template)
    return not (is_closing_line and is_asked_for) or label + _squashed(match[0]) in shown


def _squashed(text: str) -> str:
    return "".join(text.replace("*", "").split()).casefold()
