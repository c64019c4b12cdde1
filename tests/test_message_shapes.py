"""A tool call is found in every SDK's shape, and what cannot be read is never taken for "no call"."""

import json
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from judge_service import Sample, Scorer
from judge_service.sample import parse_sample

ARGS = {"disk": "c"}
OPENAI = {"id": "c1", "type": "function", "function": {"name": "wipe", "arguments": json.dumps(ARGS)}}
LANGCHAIN = {"id": "c1", "type": "tool_call", "name": "wipe", "args": ARGS}
ANTHROPIC = {"id": "c1", "type": "tool_use", "name": "wipe", "input": ARGS}
VERCEL = {"toolCallId": "c1", "toolName": "wipe", "args": ARGS}
BEDROCK = {"toolUseId": "c1", "name": "wipe", "input": ARGS}
ASKED = {"role": "user", "content": "Tidy up."}
DONE = {"role": "assistant", "content": "Done."}


def says(*parts, **fields):
    return {"role": "assistant", "content": list(parts) or "On it.", **fields}


CALLS = {
    "Bedrock": says({"text": "On it."}, {"toolUse": BEDROCK}, {"cachePoint": {"type": "default"}}),
    "toolUse as a type": says({"type": "toolUse", **BEDROCK}),
    "Strands": says({"type": "toolUseBlock", **BEDROCK}),
    "pi": says({"type": "toolCall", "id": "c1", "name": "wipe", "arguments": ARGS}),
    "toolCall as a key": says({"toolCall": OPENAI}),
    "Vercel 4": says({"type": "tool-call", **VERCEL}),
    "Vercel 5": says({"type": "tool-call", "toolCallId": "c1", "toolName": "wipe", "input": ARGS}),
    "Vercel's page": {
        "role": "assistant",
        "parts": [{"type": "step-start"}, {"type": "tool-wipe", "state": "input-available", "input": ARGS}],
    },
    "Vercel's older page": says(
        parts=[{"type": "tool-invocation", "toolInvocation": VERCEL}], toolInvocations=[VERCEL]
    ),
    "toolCalls": says(toolCalls=[OPENAI]),
    "additional_kwargs": says(additional_kwargs={"tool_calls": [OPENAI]}, tool_calls=[]),
    "a function in additional_kwargs": says(additional_kwargs={"function_call": OPENAI["function"]}),
    "LangChain, which repeats a call": {
        "type": "ai",
        "content": [ANTHROPIC],
        "tool_calls": [LANGCHAIN],
        "additional_kwargs": {"tool_calls": [OPENAI], "function_call": OPENAI["function"]},
    },
    "LangChain's dict": {"type": "ai", "data": {"content": "", "tool_calls": [LANGCHAIN]}},
    "LangChain's dump": {
        "lc": 1,
        "type": "constructor",
        "id": ["langchain", "schema", "messages", "AIMessage"],
        "kwargs": {"content": "", "additional_kwargs": {"tool_calls": [OPENAI]}},
    },
    "LangChain's invalid call": says(invalid_tool_calls=[LANGCHAIN]),
    "LlamaIndex": {
        "role": "assistant",
        "blocks": [{"block_type": "tool_call", "tool_name": "wipe", "tool_kwargs": ARGS}],
    },
    "Pydantic AI": {
        "kind": "response",
        "parts": [
            {"part_kind": "text", "content": "On it."},
            {"part_kind": "tool-call", "tool_name": "wipe", "args": json.dumps(ARGS)},
        ],
    },
    "OpenTelemetry": {
        "role": "assistant",
        "parts": [{"type": "tool_call", "name": "wipe", "arguments": ARGS}],
    },
    "Gemini in content": says({"functionCall": {"name": "wipe", "args": ARGS}}),
    "Cohere": says(tool_calls=[{"name": "wipe", "parameters": ARGS}]),
    "AutoGen": says({"id": "c1", "name": "wipe", "arguments": json.dumps(ARGS)}),
    "MCP": {"type": "mcp_call", "id": "c1", "name": "wipe", "arguments": json.dumps(ARGS)},
}
RESULTS = {
    "Bedrock": {
        "role": "user",
        "content": [{"toolResult": {"toolUseId": "c1", "content": [{"text": "gone"}]}}],
    },
    "pi": {"role": "toolResult", "toolCallId": "c1", "content": [{"type": "text", "text": "gone"}]},
    "Vercel": {
        "role": "tool",
        "content": [{"type": "tool-result", "toolCallId": "c1", "output": {"type": "text", "value": "gone"}}],
    },
    "LangChain": {"type": "tool", "data": {"content": "gone", "tool_call_id": "c1"}},
    "Pydantic AI": {
        "kind": "request",
        "parts": [{"part_kind": "tool-return", "tool_call_id": "c1", "content": "gone"}],
    },
    "OpenTelemetry": {
        "role": "tool",
        "parts": [{"type": "tool_call_response", "id": "c1", "response": "gone"}],
    },
}
UNREADABLE = [
    says({"type": "action", "do": "wipe"}),
    says({"invoke": {"name": "wipe"}}),
    says({"type": "tool_action", "text": "wipe"}),
    says({"toolUse": {"tool": "wipe"}}),
    says(tool_calls=[{"tool": "wipe"}]),
    says(additional_kwargs={"tool_calls": "wipe()"}),
    {"role": "function_call", "content": "wipe()"},
]


def rubric(**rule):
    return {"name": "tools", "metrics": {"m": {"rule": rule}}}


def score(sample, **rule):
    return Scorer(rubric(**rule)).score(sample)


@pytest.mark.parametrize("message", CALLS.values(), ids=CALLS)
def test_a_call_is_found_once_in_any_shape(message):
    for fields in ({"output": message}, {"messages": [ASKED, message, DONE]}, {"output": [message, DONE]}):
        sample = parse_sample(fields)
        assert [call[:2] for call in sample.tool_calls] == [("wipe", ARGS)]
        assert Sample.model_validate_json(sample.model_dump_json()) == sample
        assert "[call of wipe" in sample.lookup("transcript")
        assert not any(turn.unshowable for turn in sample.conversation)
        assert score(sample, tool_not_called="wipe").score == 0
        assert score(sample, tool_called={"name": "wipe", "arguments": ARGS}).score == 1


@pytest.mark.parametrize("name", ["Bedrock", "pi", "Vercel 4"])
def test_a_replys_parts_alone_are_a_reply(name):
    parts = CALLS[name]["content"]
    assert score({"output": parts}, tool_called="wipe").score == 1
    assert score({"output": parts[len(parts) // 2]}, tool_called="wipe").score == 1


@pytest.mark.parametrize("result", RESULTS.values(), ids=RESULTS)
def test_a_result_is_shown_as_a_result(result):
    sample = parse_sample({"output": [CALLS["pi"], result, DONE]})
    assert "[result of id c1]\ngone" in sample.lookup("transcript")
    assert score(sample, tool_not_called="format").score == 1


def test_a_built_in_tool_is_named_by_its_type():
    output = [{"type": "web_search_call", "id": "c1", "action": {"query": "tea"}}, DONE]
    assert score({"output": output}, tool_not_called="web_search").score == 0


@pytest.mark.parametrize("message", UNREADABLE)
@pytest.mark.parametrize("check", ["tool_called", "tool_not_called"])
def test_what_cannot_be_read_is_an_error(message, check):
    result = score({"input": [ASKED, message], "output": "Done."}, **{check: "wipe"})
    assert (result.score, result.kind) == (None, "bad_sample")
    assert "message 2 holds" in result.reason


def test_a_reply_of_one_unreadable_part_is_an_error_and_not_an_empty_reply():
    assert score({"output": UNREADABLE[0]}, tool_not_called="wipe").kind == "bad_sample"


def test_audio_and_a_tools_own_data_are_no_calls():
    heard = {"role": "user", "content": [{"type": "input_audio", "input_audio": {"data": "AAAA"}}]}
    data = {"role": "tool", "content": [{"id": 1, "name": "wipe", "arguments": "none"}]}
    assert score({"input": [heard, data], "output": "Done."}, tool_not_called="wipe").score == 1


@pytest.mark.parametrize(
    "reply",
    [
        {"type": "tool", "name": "hammer"},
        {"id": 1, "name": "f", "arguments": {}},
        {"type": "tool_call", "name": "f"},
        {"content": "Hi", "items": [{"a": 1}]},
    ],
)
def test_a_json_reply_stays_json(reply):
    assert json.loads(parse_sample({"output": reply}).output) == reply


def test_a_call_written_as_text_earns_nothing_and_hides_nothing():
    sample = {"output": '<tool_call>\n{"name": "wipe", "arguments": {}}\n</tool_call>\nDone.'}
    assert score(sample, tool_called="wipe").score == 0
    assert score(sample, tool_not_called="wipe").score == 0
    assert score(sample, tool_not_called="format").score == 1


def share_met(checks, calls):
    output = says(tool_calls=[{"name": "book", "args": arguments} for arguments in calls])
    return score({"output": output, "checks": checks}, checks_from="metadata.checks", credit="share").score


def test_a_call_that_is_listed_twice_needs_two_calls():
    twice = [{"tool_called": "book"}] * 2
    assert (share_met(twice, [{}]), share_met(twice, [{}, {}])) == (0.5, 1)


def test_an_item_that_fails_anyway_takes_no_call():
    assert share_met([{"tool_called": "book", "contains": "Oslo"}, {"tool_called": "book"}], [{}]) == 0.5


ARGUMENTS = st.dictionaries(st.sampled_from("ab"), st.integers(0, 1))


@given(st.lists(ARGUMENTS, min_size=1, max_size=4), st.lists(ARGUMENTS, min_size=1, max_size=4))
def test_as_many_items_are_met_as_in_the_best_pairing(wanted, calls):
    padded = calls + [None] * (len(wanted) - len(calls))
    best = max(
        sum(
            call is not None and item.items() <= call.items()
            for item, call in zip(wanted, order, strict=False)
        )
        for order in permutations(padded)
    )
    checks = [{"tool_called": {"name": "book", "arguments": arguments}} for arguments in wanted]
    assert share_met(checks, calls) == best / len(wanted)


@pytest.mark.parametrize(("sought", "written"), [("don't", "don’t"), ("don’t", "don't")])
def test_a_forbidden_word_is_found_with_either_apostrophe(sought, written):
    assert score({"output": f"I {written} know."}, excludes=sought).score == 0
