"""The one place that decides where a piece of work runs.

- Quick grading runs inline, in the caller's own thread or event loop.
- Grading that could hold up an event loop runs in a thread. Each kind of work has a `Lane` of threads to
  itself, so that it delays no other kind.
- A long text is graded in a worker process, because a thread can neither be killed nor give up the GIL.
- A user's function runs in a worker process too. If the user's own program defined it, it runs in a thread of
  that program, and a user's coroutine runs on an event loop of its own.
- The command line forks to grade a large run of rules on every core.
- All waiting, such as for a judge, is done on the background loop.
"""

import os
import sys
from collections.abc import Collection, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from judge_service.execution import loop
from judge_service.reading.reply import NOT_THE_REPLY, reply_of
from judge_service.result import Traits
from judge_service.sample import Sample

# A sample's metrics together may read this many characters inline.
INLINE_CHARACTERS = 20_000
# A longer text is graded in a worker process. The model's thinking and the input are only skimmed, so they
# have the higher limit.
LONG_CHARACTERS = 50_000
SKIMMED_CHARACTERS = 1_000_000
# Once a sample has taken this much CPU time, its other metrics go to workers too.
IN_PROCESS_SECONDS = 1.0
# A smaller run finishes before forking would pay off. The number of forks is limited because the one process
# that reads the rows cannot keep more of them busy.
MIN_ROWS_TO_FORK = 5_000
MAX_FORKS = 8


class Lane(NamedTuple):
    """Threads that are reserved for one kind of work.

    Lanes are small, because more threads would only compete for the GIL.
    """

    name: str
    size: int

    @property
    def threads(self) -> ThreadPoolExecutor:
        return loop.threads(self.name, self.size)


RULES = Lane("rules", 1)
CACHE = Lane("cache", 4)
PATTERNS = Lane("patterns", 2)
LONG_TEXTS = Lane("long texts", 1)
IMAGES = Lane("images", 2)


def request_lane(owner: str | None, work: str, size: int) -> Lane:
    """Return the lane for a request's work.

    The work waits only behind the same owner's work of the same kind, on inputs of a similar size.
    """
    return Lane(f"{owner or ''}/{work}/{len(str(size))}", 1)


class Policy(NamedTuple):
    """Where the samples of one scorer are graded.

    Attributes:
        inline_characters: An output with fewer characters than this is graded inline.
        lane: Where other outputs are graded, if the caller has an event loop.
        may_fork: Whether forked processes can do the grading, which they cannot if it needs a judge.
    """

    inline_characters: int
    lane: Lane
    may_fork: bool

    @classmethod
    def of(cls, graders: Collection[Traits], has_judge: bool) -> "Policy":
        # Checking an answer is always quick. Reading the cache and running a user's pattern can take long.
        is_quick = all(traits.checks_answer and not traits.plugin for traits in graders)
        runs_patterns = any(traits.runs_patterns for traits in graders)
        return cls(
            inline_characters=INLINE_CHARACTERS // len(graders) if is_quick else 0,
            lane=PATTERNS if runs_patterns else CACHE if has_judge else RULES,
            may_fork=all(traits.is_rule_based for traits in graders),
        )

    def forks(self, rows: int | None) -> int:
        """Return how many processes to fork for this many rows.

        `rows` is None if there are too many to count.
        """
        cores = min(len(os.sched_getaffinity(0)), MAX_FORKS) if sys.platform == "linux" else 1
        return cores if self.may_fork and cores > 1 and (rows is None or rows >= MIN_ROWS_TO_FORK) else 0


def is_long(grader: Traits, sample: Sample, fields: Iterable[str]) -> bool:
    """Return whether the sample is so long that it has to be graded in a worker process.

    This considers the part of the output that the grader reads, and each of `fields`.
    """
    output = sample.output
    if len(output) + _length(sample.input) > SKIMMED_CHARACTERS:
        return True
    if len(output) > LONG_CHARACTERS:
        reply = reply_of(sample)
        read = reply.final.text if grader.checks_answer else reply.without(NOT_THE_REPLY).text
        if len(read) > LONG_CHARACTERS:
            return True
    return any(_length(sample.lookup(name)) > LONG_CHARACTERS for name in fields)


def _length(value: object) -> int:
    """Count the characters in all of a value's strings, plus one for each item of a list or an object."""
    if isinstance(value, str):
        return len(value)
    if isinstance(value, list | dict):
        return len(value) + sum(map(_length, value.values() if isinstance(value, dict) else value))
    return 0
