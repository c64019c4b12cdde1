"""Where the sentence around an offset starts and ends."""

import re

WINDOW = 400  # No search looks further than this, which keeps the time linear in the reply's length.

_STOP = re.compile(r"""[.!?]++[*_"')]*+(?=\s|\Z)|[。！？\n]""")


def sentence_start(text: str, offset: int) -> int:
    floor = max(0, offset - WINDOW)
    stops = _STOP.finditer(text, floor, offset + 1)
    return max((stop.end() for stop in stops if stop.end() <= offset), default=floor)


def sentence_end(text: str, offset: int) -> int:
    stop = _STOP.search(text, offset, offset + WINDOW)
    return stop.end() - (stop[0] == "\n") if stop else min(len(text), offset + WINDOW)
