"""The two formats that a prompt can ask for, read to the letter."""

import re

from judge_service.extract.choice.options import Options, Reading
from judge_service.extract.thinking import reply_span

_LETTERS = r"([A-Z](?:,? ?[A-Z]){0,25})"
_FORMATS = {"letter": re.compile(_LETTERS), "answer-line": re.compile(rf"ANSWER: ?{_LETTERS}")}


def read_format(output: str, options: Options, name: str | None) -> Reading | None:
    """The answer, if the reply is in the named format; with no name, in either."""
    start, end = reply_span(output)
    end = start + len(output[start:end].rstrip())
    start = end - len(output[start:end].lstrip())
    last_line = output[start:end].rpartition("\n")[2].lstrip()
    for rule, begin in (("letter", start), ("answer-line", end - len(last_line))):
        if name in (None, rule) and (found := _FORMATS[rule].fullmatch(output, begin, end)):
            picked = sorted(filter(str.isalpha, found[1]))
            if answer := options.answer(picked):
                return Reading(answer, rule, found.span())
    return None
