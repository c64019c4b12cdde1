"""Is an answer the target?"""

from judge_service.extract.answer.comparison import Comparison, Terms, decided


class NeedsAlgebraError(Exception):
    """Only a math worker can make this comparison."""


def compare(answer: str, target: str, terms: Terms) -> Comparison:
    answer, target = (text.strip("$ ").replace(",", "").casefold() for text in (answer, target))
    if answer == target or (answer.isdigit() and target.isdigit()):
        return decided(answer == target)
    return "cannot_tell"
