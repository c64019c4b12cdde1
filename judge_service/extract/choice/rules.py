"""The rules that read a reply, in order."""

import re

from judge_service.extract.choice.formats import read_format
from judge_service.extract.choice.options import Options, Reading
from judge_service.extract.thinking import reply_span

_MARKER = re.compile(r"(?i:answer(?: is)?|答案是?|cevap)[\W_]{0,12}([A-Z](?:,? ?[A-Z]){0,9})\b")


def extract_choice(output: str, options: Options) -> Reading | None:
    """The option that the reply finally commits to, or None."""
    for found in reversed(list(_MARKER.finditer(output, *reply_span(output)))):
        answer = options.answer(list(filter(str.isalpha, found[1])))
        return Reading(answer, "marker", found.span()) if answer else None
    return read_format(output, options, "letter")
