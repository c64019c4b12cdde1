"""Whether results that name several models are those models' replies to the same questions."""

from array import array
from collections.abc import Mapping
from itertools import chain

from judge_service.matchup import Matchup
from judge_service.questions.wording import input_of
from judge_service.report.display import tidy
from judge_service.report.groups import NONE
from judge_service.result import Result
from judge_service.sample import Id, Sample

MAX_MODELS = 1000  # A field with more values than this names no language models.


def model_label(result: Result) -> str:
    """Whose result this is. For a pair of `versus`, that is its two files."""
    matchup = Matchup.of(result.sample) if "versus" in result.sample.metadata else None
    return matchup.pair if matchup else tidy(result.model or "") or NONE


class Answered:
    """Hashes of the questions that one model answered."""

    def __init__(self) -> None:
        self.ids, self.texts, self.texts_and_targets = array("q"), array("q"), array("q")

    def add(self, id_: Id | None, sample: Sample) -> None:
        matchup = Matchup.of(sample) if "versus" in sample.metadata else None
        self.ids.append(hash(matchup.question if matchup else str(id_)))
        if asked := input_of(vars(sample)):
            self.texts.append(text := hash((str(asked), *(sample.choices or ()))))
            self.texts_and_targets.append(hash((text, str(sample.target))))


def are_several_models(answered: Mapping[str, Answered]) -> bool:
    """Whether the same questions recur under several names. Each question about a car has one `model`."""
    named = [questions for name, questions in answered.items() if name != NONE]
    if len(named) < 2:
        return False
    repeats, room = _repeats([set(questions.ids) for questions in named])
    if repeats and 10 * repeats >= room:
        return True
    # Where every row has an id of its own, only the texts show it. But one instruction may be given for many
    # cars, so several texts must recur, and bring their targets with them.
    texts = [set(questions.texts) for questions in named]
    repeats, room = _repeats(texts)
    with_targets, _ = _repeats([set(questions.texts_and_targets) for questions in named])
    return len(set(chain(*texts))) > 1 and with_targets >= max(1, room / 2, 0.9 * repeats)


def _repeats(questions: list[set[int]]) -> tuple[int, int]:
    """How often a model answers what another has answered, and the most times that it could."""
    total = sum(map(len, questions))
    return total - len(set(chain(*questions))), total - max(map(len, questions))
