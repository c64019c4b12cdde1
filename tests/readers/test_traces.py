"""Traces in each convention, Responses objects and verl's dumps."""

import json
import random

import pytest

from judge_service.errors import InputError
from judge_service.readers import read_samples

QUESTION, REPLY = "Will it rain in Oslo?", "Yes, take a coat."
CALL = {"id": "c1", "type": "function", "function": {"name": "weather", "arguments": '{"in": "Oslo"}'}}
CHAT = [
    {"role": "system", "content": "Be brief."},
    {"role": "user", "content": QUESTION},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "drizzle"},
    {"role": "assistant", "content": REPLY},
]


@pytest.fixture
def read(tmp_path):
    def run(content):
        text = "\n".join(map(json.dumps, content)) if isinstance(content, list) else json.dumps(content)
        (tmp_path / "log.json").write_text(text)
        return list(read_samples(tmp_path / "log.json"))

    return run


def span(id_, start, end, attributes, parent="root", trace="t1", **more):
    times = {"start_time": (1_700_000_000 + start) * 10**9, "end_time": (1_700_000_000 + end) * 10**9}
    own = {"trace_id": trace, "span_id": id_, "parent_span_id": parent, "name": id_}
    return own | times | {"attributes": attributes} | more


def flat(value, name):
    if not isinstance(value, dict | list):
        return {} if value is None else {name: value}
    items = value.items() if isinstance(value, dict) else enumerate(value)
    return {key: leaf for step, item in items for key, leaf in flat(item, f"{name}.{step}").items()}


def new_genai(asked, replied):
    def with_parts(message):
        if message["role"] == "tool":
            parts = [
                {"type": "tool_call_response", "id": message["tool_call_id"], "response": message["content"]}
            ]
        else:
            parts = [
                {"type": "tool_call", "id": call["id"], **call["function"]}
                for call in message.get("tool_calls", ())
            ]
        return {"role": message["role"], "parts": parts or [{"type": "text", "content": message["content"]}]}

    sides = {"input": asked, "output": [replied]}
    messages = {f"gen_ai.{side}.messages": json.dumps(list(map(with_parts, sides[side]))) for side in sides}
    return {"attributes": messages | {"gen_ai.operation.name": "chat", "gen_ai.usage.output_tokens": 5}}


def indexed_genai(asked, replied):
    messages = flat(asked, "gen_ai.prompt") | flat([replied], "gen_ai.completion")
    return {"attributes": messages | {"gen_ai.request.model": "m", "gen_ai.usage.completion_tokens": 5}}


def genai_events(asked, replied):
    events = [
        {
            "name": f"gen_ai.{message['role']}.message",
            "attributes": message | {"id": message.get("tool_call_id")},
        }
        for message in asked
    ]
    events.append({"name": "gen_ai.choice", "attributes": {"message": json.dumps(replied)}})
    return {
        "attributes": {"gen_ai.operation.name": "chat", "gen_ai.usage.output_tokens": 5},
        "events": events,
    }


def openinference(asked, replied):
    def wrapped(message):
        return {
            "message": message
            | {"tool_calls": [{"tool_call": call} for call in message.get("tool_calls", ())]}
        }

    messages = flat(list(map(wrapped, asked)), "llm.input_messages") | flat(
        [wrapped(replied)], "llm.output_messages"
    )
    return {"attributes": messages | {"openinference.span.kind": "LLM", "llm.token_count.completion": 5}}


def tool(id_, start, end, name, arguments, result, **more):
    given = {"tool.name": name, "input.value": arguments, "output.value": result}
    return span(id_, start, end, given | {"openinference.span.kind": "TOOL"}, **more)


def agent(convention=new_genai, trace="t1", repeats=True):
    return [
        span("root", 0, 9, {"plan": "pro"}, None, trace),
        span("first", 1, 2, {}, trace=trace) | convention(CHAT[:2], CHAT[2]),
        tool("tool", 3, 4, "weather", '{"in": "Oslo"}', "drizzle", trace=trace),
        span("second", 5, 6, {}, trace=trace) | convention(CHAT[:4] if repeats else CHAT[3:4], CHAT[4]),
    ]


def as_otlp(spans):
    def pairs(attributes):
        kinds = {str: "stringValue", int: "intValue"}
        return [
            {
                "key": key,
                "value": {
                    kinds.get(type(value), "stringValue"): value if type(value) is str else json.dumps(value)
                },
            }
            for key, value in attributes.items()
            if value is not None
        ]

    converted = [
        {
            "traceId": given["trace_id"],
            "spanId": given["span_id"],
            "parentSpanId": given["parent_span_id"] or "",
            "startTimeUnixNano": str(given["start_time"]),
            "endTimeUnixNano": str(given["end_time"]),
            "attributes": pairs(given["attributes"]),
            "events": [
                event | {"attributes": pairs(event["attributes"])} for event in given.get("events", ())
            ],
        }
        for given in spans
    ]
    return {"resourceSpans": [{"resource": {"attributes": []}, "scopeSpans": [{"spans": converted}]}]}


def steps(sample):
    return [(turn.role, turn.text, [call.name for call in turn.calls]) for turn in sample.conversation]


WHOLE = [
    ("user", QUESTION, []),
    ("assistant", "", ["weather"]),
    ("tool", "drizzle", []),
    ("assistant", REPLY, []),
]


@pytest.mark.parametrize("convention", [new_genai, indexed_genai, genai_events, openinference])
@pytest.mark.parametrize("form", [list, as_otlp])
@pytest.mark.parametrize("repeats", [True, False])
def test_each_convention_gives_the_same_sample(read, convention, form, repeats):
    [sample] = read(form(agent(convention, repeats=repeats)))
    assert (sample.id, sample.input, sample.output, steps(sample)) == ("t1", QUESTION, REPLY, WHOLE)
    wanted = {"plan": "pro", "latency": 9, "output_tokens": 10, "system": "Be brief."}
    assert wanted.items() <= sample.metadata.items()


@pytest.mark.parametrize("seed", range(5))
def test_spans_may_come_in_any_order_and_twice(read, seed):
    spans = [*agent(), *agent(openinference, "t2"), *agent()[1:3], span("health", 0, 1, {}, None, "t3")]
    random.Random(seed).shuffle(spans)
    assert {sample.id: steps(sample) for sample in read(spans)} == {"t1": WHOLE, "t2": WHOLE}


def test_an_agent_inside_a_tool_adds_its_calls_but_not_its_prompt(read):
    inner_call = {"id": "c2", "function": {"name": "radar", "arguments": "{}"}}
    inner = [
        {"role": "user", "content": "Look it up."},
        {"role": "assistant", "content": None, "tool_calls": [inner_call]},
    ]
    inner += [
        {"role": "tool", "tool_call_id": "c2", "content": "clouds"},
        {"role": "assistant", "content": "drizzle"},
    ]
    spans = [
        *agent(),
        span("a", 3.1, 3.2, {}, "tool") | new_genai(inner[:1], inner[1]),
        span("b", 3.5, 3.6, {}, "tool") | new_genai(inner[:3], inner[3]),
    ]
    assert steps(read(spans)[0]) == [
        *WHOLE[:2],
        ("assistant", "", ["radar"]),
        ("tool", "clouds", []),
        *WHOLE[2:],
    ]


@pytest.mark.parametrize("ids", [("", ""), ("c1", "c1"), ("c1", "c2")])
def test_a_call_that_is_really_made_twice_counts_twice(read, ids):
    chat = CHAT[:2]
    for id_, result in zip(ids, ("busy", "drizzle"), strict=True):
        chat += [
            CHAT[2] | {"tool_calls": [CALL | {"id": id_}]},
            CHAT[3] | {"tool_call_id": id_, "content": result},
        ]
    chat.append(CHAT[4])
    [sample] = read([span(f"m{at}", at, at + 1, {}) | new_genai(chat[:at], chat[at]) for at in (2, 4, 6)])
    assert steps(sample) == [*WHOLE[:2], ("tool", "busy", []), *WHOLE[1:]]


def test_the_final_reply_answers_the_users_last_turn(read):
    chat = [
        CHAT[1],
        CHAT[4],
        {"role": "user", "content": "And tomorrow?"},
        {"role": "assistant", "content": "No."},
    ]
    [sample] = read([span(f"m{at}", at, at + 1, {}) | new_genai(chat[:at], chat[at]) for at in (1, 3)])
    assert ([turn.text for turn in sample.input], sample.output) == (
        [QUESTION, REPLY, "And tomorrow?"],
        "No.",
    )


def test_passages_are_contexts_and_the_question_is_not_the_template(read):
    found = {"openinference.span.kind": "RETRIEVER"} | flat(
        [{"document": {"content": "Rain."}}], "retrieval.documents"
    )
    spans = [
        span(
            "root",
            0,
            9,
            {"openinference.span.kind": "CHAIN", "input.value": json.dumps({"question": QUESTION})},
            None,
        ),
        span("search", 1, 2, found),
        span("answer", 3, 4, {})
        | openinference([{"role": "user", "content": f"Use: Rain. {QUESTION}"}], CHAT[4]),
        span("guard", 5, 8, {"openinference.span.kind": "GUARDRAIL"}),
        span("safe", 6, 7, {}, "guard") | openinference(CHAT[1:2], {"role": "assistant", "content": "SAFE"}),
    ]
    [sample] = read(spans)
    assert (steps(sample), sample.metadata["contexts"]) == ([WHOLE[0], WHOLE[3]], ["Rain."])


@pytest.mark.parametrize(("failed", "kind"), [(0, "generation_failed"), (3, "generation_failed"), (2, None)])
def test_a_trace_fails_with_its_root_or_its_last_call_but_not_with_a_tool(read, failed, kind):
    spans = agent()
    spans[failed]["status"] = {"code": "STATUS_CODE_ERROR", "message": "timed out"}
    assert getattr(read(spans)[0], "kind", None) == kind


@pytest.mark.parametrize(
    ("attributes", "setting"),
    [
        ({"gen_ai.operation.name": "chat"}, "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"),
        ({"openinference.span.kind": "LLM", "output.value": "__REDACTED__"}, "OPENINFERENCE_HIDE_OUTPUTS"),
    ],
)
def test_a_trace_without_its_messages_names_the_setting(read, attributes, setting):
    [gap] = read([*agent()[:3], span("second", 5, 6, attributes)])
    assert (gap.id, gap.kind, setting in gap.reason) == ("t1", "bad_sample", True)


def test_spans_of_no_model_are_refused(read):
    with pytest.raises(InputError, match="no trace of a call to a model"):
        read([span("a", 0, 1, {"http.method": "GET"}), span("b", 0, 1, {})])


@pytest.mark.parametrize("form", ["download", "api", "list"])
def test_langfuse(read, form):
    def observation(n, kind, asked, replied):
        times = {"startTime": f"2026-01-01T00:00:0{n}Z", "endTime": f"2026-01-01T00:00:0{n}.5Z"}
        own = {"id": f"o{n}", "traceId": "t1", "type": kind, "name": "weather"}
        return own | times | {"input": json.dumps(asked), "output": json.dumps(replied)}

    definition = {"role": "tool", "content": {"type": "function", "function": {"name": "weather"}}}
    observations = [
        observation(3, "GENERATION", [*CHAT[:4], definition], CHAT[4]),
        observation(1, "GENERATION", [*CHAT[:2], definition], CHAT[2]),
        observation(2, "TOOL", {"in": "Oslo"}, "drizzle"),
    ]
    trace = {"id": "t1", "timestamp": "2026-01-01T00:00:00Z", "tags": ["beta"], "observations": observations}
    bare = [found | {"input": None, "output": None} for found in observations]
    download = {"trace": trace | {"observations": bare}, "observations": observations}
    [sample] = read({"download": download, "api": trace, "list": {"data": [trace], "meta": {}}}[form])
    assert (sample.id, steps(sample), sample.metadata["tags"]) == ("t1", WHOLE, ["beta"])


def said(text, **more):
    return {
        "type": "message",
        "role": "assistant",
        "content": [{"type": "output_text", "text": text}],
        **more,
    }


THOUGHT = {"type": "reasoning", "id": "rs_1", "summary": [{"type": "summary_text", "text": "Check."}]}
SEARCH = {"type": "file_search_call", "id": "fs_1", "queries": ["rain"], "results": [{"text": "Rain."}]}


@pytest.mark.parametrize("form", ["bare", "with its request", "items alone"])
def test_a_responses_reply_is_its_last_message(read, form):
    items = [THOUGHT, said("I will look.", phase="commentary"), SEARCH, THOUGHT, said(REPLY)]
    response = {
        "id": "resp_1",
        "object": "response",
        "model": "m",
        "output": items,
        "usage": {"total_tokens": 7},
    }
    rows = {"bare": response, "with its request": {"request": {"input": QUESTION}, "response": response}}
    [sample] = read([rows.get(form, {"id": "resp_1", "output": items})])
    assert (sample.id, sample.output, [call.name for call in sample.tool_calls]) == (
        "resp_1",
        REPLY,
        ["file_search"],
    )
    if form in rows:
        assert {"model": "m", "tokens": 7, "contexts": ["Rain."]}.items() <= sample.metadata.items()


def test_a_failed_response_is_no_empty_reply(read):
    [gap] = read([{"id": "resp_1", "object": "response", "status": "failed", "output": []}])
    assert gap.kind == "generation_failed"


def test_verls_rollouts_of_one_prompt_in_one_step_are_attempts(read):
    rows = [
        {"input": prompt, "output": "4", "gts": "4", "score": score, "step": step}
        for prompt, score, step in [("a", 1, 1), ("b", -1, 1), ("a", -1, 1), ("a", 1, 2)]
    ]
    samples = read(rows)
    assert [samples[0].id == sample.id for sample in samples] == [True, False, True, False]
    assert [(sample.target, sample.saved_score.value) for sample in samples[:2]] == [("4", 1), ("4", 0)]
    assert read(rows[:1])[0].id == read(rows[3:])[0].id  # So two steps' files can be compared.


@pytest.mark.parametrize("recorded", ["<generator>", "<app.StreamingResponse object at 0x7f1a>"])
def test_a_streamed_reply_is_taken_from_the_model(read, recorded):
    spans = agent()
    spans[0]["attributes"] = {"openinference.span.kind": "CHAIN", "output.value": recorded}
    assert steps(read(spans)[0]) == WHOLE


def test_a_decorated_tools_arguments_are_unwrapped(read):
    spans = [*agent(), tool("own", 7, 8, "refund", '{"args": [], "kwargs": {"order": 7}}', "ok")]
    [sample] = read(spans)
    assert (sample.tool_calls[-1].arguments, sample.output) == ({"order": 7}, REPLY)


def test_a_response_has_the_turns_of_those_that_it_goes_on_from(read):
    call = {"type": "function_call", "call_id": "c1", "name": "weather", "arguments": "{}"}
    result = {"type": "function_call_output", "call_id": "c1", "output": "drizzle"}
    rows = [
        {"request": request, "response": {"id": id_, "object": "response", "output": [item]}}
        for id_, request, item in [
            ("r2", {"input": [result], "previous_response_id": "r1"}, said(REPLY)),
            ("r1", {"input": QUESTION}, call),
        ]
    ]
    last, bare = read([*rows, rows[0]["response"] | {"id": "r3"}])
    assert (last.input[0].text, last.tool_calls[0].name, bare.output) == (QUESTION, "weather", REPLY)


def test_a_long_chat_is_read_from_the_raw_request_or_refused(read):
    chat = [{"role": role, "content": f"{role} {n}"} for n in range(3) for role in ("user", "assistant")]
    cut = span("call", 1, 2, {}, None, droppedAttributesCount=4) | openinference(chat[:3], chat[5])
    [gap] = read([cut])
    assert "OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT" in gap.reason
    cut["attributes"]["input.value"] = json.dumps({"messages": chat[:5]})
    [sample] = read([cut])
    assert (sample.input[-1].text, sample.output) == ("user 2", "assistant 2")


def test_a_refusal_is_the_reply(read):
    empty = {"role": "assistant", "content": None}
    saved = span("call", 1, 2, {}, None) | openinference(CHAT[:2], empty)
    saved["attributes"]["output.value"] = json.dumps({"choices": [{"message": empty | {"refusal": "No."}}]})
    in_a_part = span("call", 1, 2, {}, None, "t2") | new_genai(CHAT[:2], CHAT[4])
    parts = [{"type": "refusal", "content": "No."}]
    in_a_part["attributes"]["gen_ai.output.messages"] = json.dumps([{"role": "assistant", "parts": parts}])
    assert [sample.output for sample in read([saved, in_a_part])] == ["No.", "No."]


def test_a_printed_object_and_a_prepared_request_are_no_replies(read):
    root, *steps = agent(openinference)
    root["attributes"] |= {"openinference.span.kind": "CHAIN", "output.value": "StopEvent(result=Output(..."}
    given = {"openinference.span.kind": "LLM", "output.value": '{"messages": ["ChatMessage(role=..."]}'}
    [sample] = read([root, span("OpenAI._prepare_chat_with_tools", 0, 1, given), *steps])
    assert (sample.input, sample.output, len(sample.output_messages)) == (QUESTION, REPLY, 3)


def test_the_spans_of_langfuses_sdk_give_the_question_passages_tokens_and_tags(read):
    def observed(id_, start, kind, parent="root", **given):
        own = {f"langfuse.observation.{key}": json.dumps(value) for key, value in given.items()}
        tags = {"langfuse.observation.type": kind, "langfuse.trace.metadata.plan": '"pro"'}
        return span(id_, start, 9, own | tags, parent)

    [sample] = read(
        [
            observed("root", 0, "span", None, input={"args": ["s4"], "kwargs": {"question": QUESTION}}),
            observed("search", 1, "retriever", output=[{"id": 1, "payload": {"text": "It drizzles."}}]),
            observed("call", 2, "generation", input=CHAT[:2], output=CHAT[4], usage_details={"input": 9}),
        ]
    )
    found = [sample.metadata[name] for name in ("contexts", "tokens", "plan")]
    assert (sample.input, found) == (QUESTION, [["It drizzles."], 9, "pro"])


@pytest.mark.parametrize(
    ("files", "samples"),
    [
        ([agent(trace="t1"), agent(trace="t2")], 2),
        ([agent(trace="t1") + agent(trace="t2")[:2], agent(trace="t2")[2:]], 2),
        ([agent(trace="t1") + agent(trace="t2"), agent(trace="t3")], None),
        ([agent(), agent()], None),
        ([agent(trace="t8"), agent(trace="t9")], None),
    ],
)
def test_the_files_of_one_log_are_one_run(cli, tmp_path, files, samples):
    (folder := tmp_path / "log").mkdir()
    for number, spans in enumerate(files):
        (folder / f"trace-t{number + 1}.json").write_text(json.dumps(spans))
    (rubric := tmp_path / "r.json").write_text(
        '{"name": "r", "metrics": {"m": {"rule": {"contains": "coat"}}}}'
    )
    found = json.loads(cli("score", folder, "--rubric", rubric, "--json", "--out", tmp_path / "a/b").stdout)
    assert (tmp_path / "a/b").is_dir()
    if samples:
        assert (found["scored"], found["score"]["mean"]) == (samples, 1)
    else:
        assert {name for row in found["rows"] for name in row["cells"]} == {"trace-t1", "trace-t2"}
