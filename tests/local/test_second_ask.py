"""A local judge that would rather start a sentence than give a mark."""

import pytest

from judge_service import Scorer
from tests.judge.rubrics import judged
from tests.scripted_judge import one_token

RAMBLING = one_token({"The": 0.8, "Yes": 0.15, "1": 0.15})


def score(gguf, criterion, **settings):
    rubric = judged({"kind": {"ask": "Is it kind?"} | criterion}) | {"format_version": 2}
    return Scorer(rubric, judge=f"local:{gguf}", **settings).score({"output": "Go away."})


@pytest.mark.parametrize(
    ("criterion", "opening", "tokens"),
    [({}, "Answer:", {" No": 0.6, " Yes": 0.2}), ({"max": 1}, "Answer: ", {"0": 0.6, "1": 0.2})],
)
def test_it_is_asked_again_with_its_reply_begun(llama, gguf, criterion, opening, tokens):
    llama.script.extend([RAMBLING, one_token(tokens)])
    for offline in (False, True):
        result = score(gguf, criterion, offline=offline)
        assert (result.score, llama.calls) == (pytest.approx(0.25), 2)
    assert llama.requests[1].body["messages"][-1] == {"role": "assistant", "content": opening}


def test_if_that_does_not_help_there_is_no_mark(llama, gguf):
    llama.default = RAMBLING
    assert (score(gguf, {}).kind, llama.calls) == ("bad_verdict", 2)
