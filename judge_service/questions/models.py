"""Whether rows that name several models are those models' replies to the same questions."""

from array import array
from collections.abc import Mapping
from itertools import chain

from judge_service.questions.wording import Fields, input_of, target_kind, target_text

MAX_MODELS = 1000  # A field with more values than this names no language models.


class Answered:
    """Hashes of the questions that one model answered."""

    def __init__(self) -> None:
        self.ids, self.texts, self.texts_and_targets = array("q"), array("q"), array("q")

    def add(self, id_: object, fields: Fields) -> None:
        self.ids.append(hash(str(id_)))
        if asked := input_of(fields):
            target = target_text(fields.get("target"))
            # Targets in two notations, such as a letter and the option's text, do not contradict each other.
            text = hash((str(asked), str(fields.get("choices") or ""), target and target_kind(target)))
            self.texts.append(text)
            self.texts_and_targets.append(hash((text, target)))

    def targets(self) -> dict[int, int | None]:
        """Each text's target, or None where the text comes with several."""
        found: dict[int, int | None] = {}
        for text, target in zip(self.texts, self.texts_and_targets, strict=True):
            found[text] = target if found.get(text, target) == target else None
        return found


def are_several_models(answered: Mapping[str, Answered]) -> bool:
    """Whether the same questions recur under several names. Each question about a car has one `model`."""
    named = [questions for questions in answered.values() if questions.ids]
    if not 2 <= len(named) <= MAX_MODELS or _have_own_targets(named):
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


def _have_own_targets(named: list[Answered]) -> bool:
    """Whether a text's target depends on the name, as when every car is asked whether it takes diesel."""
    firsts: dict[int, int] = {}
    recurring, differing = set(), set()
    for questions in named:
        for text, target in questions.targets().items():
            if target is None:
                continue
            if text in firsts:
                recurring.add(text)
            if firsts.setdefault(text, target) != target:
                differing.add(text)
    return 2 * len(differing) > len(recurring)


def _repeats(questions: list[set[int]]) -> tuple[int, int]:
    """How often a model answers what another has answered, and the most times that it could."""
    total = sum(map(len, questions))
    return total - len(set(chain(*questions))), total - max(map(len, questions))
