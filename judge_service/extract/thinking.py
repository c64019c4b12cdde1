"""Where a model's thinking ends and its reply begins."""

import re

_TAG = re.compile(r"<(/?)(?:think|thinking|thought|longcat_think|seed:think)>|\[(/?)THINK\]", re.IGNORECASE)


def reply_span(output: str) -> tuple[int, int]:
    """The part of `output` that is not thinking. It is empty if the thinking never ends.

    A closing tag counts alone, since chat templates often put the opening one in the prompt.
    """
    start, end = 0, len(output)
    for tag in _TAG.finditer(output):
        if tag[1] or tag[2]:
            start, end = tag.end(), len(output)
        else:
            end = min(end, tag.start())
    return start, end
