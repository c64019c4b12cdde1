"""Compiling and running a regular expression, which may be a stranger's."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from time import thread_time
from typing import Any

from judge_service.errors import GradingError

PATTERN_SECONDS = 1.0
MAX_CHARACTERS = 2_000
# The engine writes a repeat out as often as its least count, so (a{1000}){1000} would take gigabytes.
MAX_UNROLLED = 20_000

# Only syntax whose brackets can be followed passes: no comments, verbose mode, recursion or nested sets.
_TOKEN = re.compile(
    r"""
      (?P<nothing> \(\?[aimsu-]+\) )
    | \(\?P=\w+\)
    | (?P<open> \( (?: \? (?: [aimsu-]*: | [=!>] | <[=!] | P?<\w+> ) | (?![?*]) ) )
    | (?P<close> \) )
    | (?P<repeat> \{ (?P<least>\d*) ,?\d* \} | \+ ) [?+]?
    | \[ \^?+ \]?+ (?: \\. | \[(?!:) | [^\[\]\\] )*+ \]?
    | (?P<refused> \(.{0,2} )
    | \\[pPN]\{[^(){}\[\]]*\} | \\?.
    """,
    re.VERBOSE | re.DOTALL,
)


class TimeLimit:
    """The CPU time that all the patterns and schemas of one metric share for one sample."""

    def __init__(self) -> None:
        self._left = PATTERN_SECONDS
        self._deadline = 0.0

    @contextmanager
    def running(self, what: str, hint: str) -> Iterator[None]:
        """Count the time of a block, and raise `GradingError` about `what` if time or memory runs out."""
        self._deadline = thread_time() + self._left
        try:
            yield
        except TimeoutError:
            raise GradingError("worker_failed", f"{what} took over {PATTERN_SECONDS:g} s", hint) from None
        except MemoryError:
            raise GradingError("worker_failed", f"{what} ran out of memory", hint) from None
        self._left = self._deadline - thread_time()

    def seconds_left(self) -> float:
        """Inside `running`, the time that is left. Raises `TimeoutError` if there is none."""
        if (left := self._deadline - thread_time()) <= 0:
            raise TimeoutError
        return left

    def search(self, pattern: str, text: str, ignore_case: bool = False) -> tuple[int, int] | None:
        """Inside `running`, the span of a pattern's first match."""
        compiled = compile_pattern(pattern, ignore_case)
        found = compiled.search(text, timeout=self.seconds_left(), concurrent=True)
        return found.span() if found else None


@lru_cache(maxsize=64)
def compile_pattern(pattern: str, ignore_case: bool = False) -> Any:
    """A pattern whose `search` takes a `timeout`. Raises a `ValueError` that says how to fix it."""
    import regex

    if "\b" in pattern:
        raise ValueError(r"in double quotes \b is a backspace; put the pattern in single quotes")
    if len(pattern) > MAX_CHARACTERS or _unrolled_size(pattern) > MAX_UNROLLED:
        raise ValueError("the pattern is too big; shorten it, lower its {n} counts, or count with `words`")
    try:
        return regex.compile(
            pattern, regex.V0 | (regex.IGNORECASE if ignore_case else 0), cache_pattern=False
        )
    except Exception as error:  # its parser also raises RecursionError, KeyError and more
        cause = "nested too deep" if isinstance(error, RecursionError) else error
        hint = r"correct it, and write \ before a symbol that is meant as text"
        raise ValueError(f"this is not a regular expression ({cause}); {hint}") from None


def _unrolled_size(pattern: str) -> int:
    groups, last = [0], 0  # the size so far of each open group, and of the item that a repeat would apply to
    for token in _TOKEN.finditer(pattern):
        if token["refused"]:
            hint = "use plain, named, atomic or look-around groups, and the flags a, i, m, s and u"
            raise ValueError(f'"{token[0]}" is not supported; {hint}')
        if token[0].startswith("[") and pattern.startswith("[:", token.end()):
            raise ValueError(r"classes such as [:alpha:] are not supported; write \p{L}, or \[ for a bracket")
        if token["open"]:
            groups.append(1)
        elif token["close"] and len(groups) > 1:
            last = groups.pop()
            groups[-1] += last
        elif token["repeat"]:
            copies = last * int(token["least"] or 1)
            groups[-1] += copies
            last += copies
        elif not token["nothing"]:
            last = len(token[0])
            groups[-1] += last
    return sum(groups)
