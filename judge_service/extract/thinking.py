"""Where a model's thinking ends and its reply begins."""

import re

_NAMES = "think|thinking|thought|longcat_think|seed:think"
_OPENS = rf"<(?:{_NAMES})>|\[THINK]|◁think▷|<\|begin_of_thought\|>|<\|channel\|>analysis"
_CLOSES = rf"</(?:{_NAMES})>|\[/THINK]|◁/think▷|<\|end_of_thought\|>|<\|channel\|>final<\|message\|>"
_TAG = re.compile(f"(?P<closes>{_CLOSES})|{_OPENS}", re.IGNORECASE)


def reply_span(output: str) -> tuple[int, int]:
    """The last part of `output` that is not thinking. It is empty if there is only thinking.

    A closing tag counts alone, since chat templates often put the opening one in the prompt.
    """
    start, end = 0, len(output)
    if "<" not in output and "[" not in output and "◁" not in output:
        return start, end
    earlier = None
    for tag in _TAG.finditer(output):
        if not tag["closes"]:
            end = min(end, tag.start())
            continue
        if end < len(output) and output[start:end].strip():
            earlier = start, end
        start, end = tag.end(), len(output)
    return earlier if earlier and not output[start:end].strip() else (start, end)
