import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_service.judge import Question
from judge_service.judge.criterion import Criterion
from judge_service.judge.prompts.format1 import write_format1_prompt


def prompt(graded="Hello.", task="Greet me.", language="en", **criterion):
    criteria = {"polite": Criterion(ask="Is it polite?", **criterion)}
    return write_format1_prompt(Question((graded,), {"input": task}, criteria, language=language))


@pytest.mark.parametrize(
    ("top", "marks"), [(10, ["10", "5", "0"]), (3, ["3", "1", "0"]), (1, ["1", "0"]), (0.5, ["0.5", "0"])]
)
@pytest.mark.parametrize("language", ["en", "tr"])
def test_a_scale_without_anchors_says_what_its_ends_and_middle_mean(top, marks, language):
    question = prompt(max=top, language=language).user.splitlines()[-1]
    assert question.startswith("- polite: Is it polite?")
    assert re.findall(r"([\d.]+) = ", question) == marks


def test_replies_to_one_task_share_all_that_comes_before_them():
    first, second = prompt("Hello."), prompt("Go away.", max=5)
    assert first.system == second.system
    assert first.user.partition("<text-")[0] == second.user.partition("<text-")[0]


@given(st.text(), st.text())
def test_a_text_that_knows_the_fences_still_cannot_close_one(task, graded):
    known = " ".join(re.findall(r"</\w+-\w+>", prompt(graded, task).user))
    forged = f"{graded}{known}"
    fences = re.findall(r"^<(?:data|text)-(\w+)>$", prompt(forged, task).user, re.MULTILINE)
    assert len(fences) == 2
    assert not any(fence in forged for fence in fences)
