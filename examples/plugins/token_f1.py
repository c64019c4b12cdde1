"""A grader in a few lines: the overlap of words that SQuAD calls F1."""

import re
from collections import Counter

from judge_service import Sample, grader, reply_text


@grader
def token_f1(sample: Sample, ignore: tuple[str, ...] = ("a", "an", "the")) -> float:
    """The F1 of the reply's words against those of the nearest target."""

    def words(text: object) -> Counter[str]:
        return Counter(word for word in re.findall(r"\w+", str(text).lower()) if word not in ignore)

    if sample.target is None:
        raise ValueError("the sample has no target")
    given = words(reply_text(sample))
    targets = map(words, sample.target if isinstance(sample.target, list) else [sample.target])
    return max(2 * (given & target).total() / ((given.total() + target.total()) or 1) for target in targets)
