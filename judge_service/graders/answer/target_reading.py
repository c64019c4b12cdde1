"""Read the answer in a target, which a dataset may give as a sentence or as a whole worked solution."""

import re
from functools import lru_cache

from judge_service.graders.answer.comparison import MAX_LENGTH
from judge_service.graders.answer.finding import find_answer
from judge_service.graders.answer.grids import is_grid
from judge_service.graders.answer.literals import read_literal
from judge_service.graders.answer.sentences import SENTENCE_END
from judge_service.graders.answer.words import count_words, pattern

_MAX_WORDS = 40
_LEFTOVER_HASHES = re.compile(r"#{1,4} +(?=[-$\\(]*\d)")
# What is left where an export lost the value.
_NO_VALUE = re.compile(r"nan|NaN|null|<NA>|#N/A|##+")
_RECORD = re.compile(r"""\{\s*["']\w+["']\s*:""")
_CALCULATION = re.compile(r"\d ?= ?[$<]*-?\d")
_CONCLUSION = re.compile(rf"[.,] {pattern('consequences')}[^.\n]{{0,80}}\d[^.\n]{{0,30}}\.?$")


@lru_cache(maxsize=1024)
def read_target(target: str) -> str | None:
    """Return the answer that a target holds, or None if it holds no single answer.

    A target is read by the rules that read a reply. Only a worked solution is read as prose, since a
    sentence such as "World War 2 ended" may itself be the answer.
    """
    if _NO_VALUE.fullmatch(target):
        return None
    if is_grid(target) or (target.startswith(("'", '"', "b'", "[", "(")) and read_literal(target)):
        return target
    if hashes := _LEFTOVER_HASHES.match(target):
        return target[hashes.end() :]
    if not re.search(r"[:：<答]|[^\W\d]{2}\s", target):
        return target
    words = count_words(target)
    is_solution = words > _MAX_WORDS or len(target) > MAX_LENGTH
    is_solution |= words > 3 and bool(_CALCULATION.search(target) and SENTENCE_END.search(target))
    is_solution |= words > 10 and bool(_CONCLUSION.search(target) and SENTENCE_END.search(target))
    found = find_answer(target)
    if found and (
        found.rule in ("label", "phrase", "tag", "hashes") or (is_solution and found.rule != "bare")
    ):
        return found.text
    if found and "</" in target:
        return found.text
    return None if is_solution or _RECORD.match(target) else target
