"""A file's reader loses no tool call, whichever SDK saved it."""

import json

import pytest

from judge_service import Scorer
from tests.test_message_shapes import ASKED, CALLS, DONE, RESULTS, UNREADABLE, rubric


@pytest.mark.parametrize(
    "row",
    [
        lambda message: {"messages": [ASKED, message, RESULTS["pi"], DONE]},
        lambda message: {"input": "Tidy up.", "output": message},
        lambda message: {"input": "Tidy up.", "output": [message, RESULTS["Vercel"], DONE]},
    ],
    ids=["conversation", "message", "steps"],
)
def test_a_forbidden_call_in_a_file_fails_in_every_shape(cli, tmp_path, row):
    messages = [*CALLS.values(), *UNREADABLE[:6]]
    (rows := tmp_path / "rows.jsonl").write_text("\n".join(json.dumps(row(message)) for message in messages))
    (rules := tmp_path / "tools.json").write_text(json.dumps(rubric(tool_not_called="wipe")))
    cli("score", rows, "--rubric", rules, "--out", tmp_path / "out.jsonl")
    results = [json.loads(line) for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    reasons = [result["metrics"]["m"]["reason"] for result in results]
    assert dict(zip(CALLS, reasons, strict=False)) == dict.fromkeys(
        CALLS, '"wipe" is called with {"disk": "c"}'
    )
    assert [result["score"] for result in results] == [0] * len(CALLS) + [None] * 6


def test_a_call_that_is_written_in_an_earlier_step_counts_too():
    written = {"role": "assistant", "content": '<tool_call>{"name": "wipe", "arguments": {}}</tool_call>'}
    steps = [written, {"role": "tool", "content": "ok"}, DONE]
    assert Scorer(rubric(tool_not_called="wipe")).score({"output": steps}).score == 0
