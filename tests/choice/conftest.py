import pytest

from judge_service.graders.choice import ChoiceGrader
from judge_service.result import Usage
from judge_service.rubric.graders import ChoiceSpec
from judge_service.sample import Sample


@pytest.fixture(scope="session")
def grade():
    """Grade one output, with no judge at hand."""

    def run(output, target="A", spec=None, **fields):
        grader = ChoiceGrader(ChoiceSpec(**spec or {}), panel=None)
        return grader.grade(Sample(output=output, target=target, **fields), Usage())

    return run
