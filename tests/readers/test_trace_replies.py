"""Which text of a trace is its reply, and the shapes in which each framework records its steps."""

import json

import pytest

from judge_service.readers import read_samples
from tests.readers.test_traces import (
    CALL,
    CHAT,
    QUESTION,
    REPLY,
    WHOLE,
    agent,
    as_otlp,
    flat,
    openinference,
    span,
    steps,
    tool,
)

JSON = '{"answer":"Yes",  "confidence":0.9}'
OBJECT = json.loads(JSON)
ASKED = {"gen_ai.operation.name": "chat", "gen_ai.input.messages": json.dumps(CHAT[1:2])}


@pytest.fixture
def read(save):
    return lambda content: list(read_samples(save(content)))


def says(text):
    return {"role": "assistant", "content": text}


def chain(returned, *written, given=QUESTION):
    """A chain that returned a value, after its models wrote these texts or messages in turn."""
    output = returned if isinstance(returned, str) else json.dumps(returned)
    root = {"openinference.span.kind": "CHAIN", "input.value": given, "output.value": output}
    calls = [
        span(f"m{at}", at, at + 1, {})
        | openinference(CHAT[1:2], says(text) if isinstance(text, str) else text)
        for at, text in enumerate(written, 1)
    ]
    return [span("root", 0, 9, root, None), *calls]


def one_call(attributes, **more):
    return [span("m", 0, 1, attributes, None, **more)]


@pytest.mark.parametrize(
    ("returned", "written", "reply"),
    [
        (JSON, [JSON], JSON),
        (OBJECT, [JSON], JSON),
        (OBJECT | {"sources": []}, [JSON], JSON),
        ({"output": JSON}, [JSON], JSON),
        ({"question": QUESTION, "structured_response": OBJECT}, [JSON, "yes"], JSON),
        (["Oslo"], ['["Oslo"]'], '["Oslo"]'),
        ({"answer": REPLY, "sources": ["a"]}, [REPLY], REPLY),
        ({"query": QUESTION, "result": REPLY}, [REPLY], REPLY),
        ({"question": QUESTION, "generation": REPLY, "grade": "yes"}, [REPLY, "yes"], REPLY),
        ({"question": QUESTION, "generation": REPLY, "grade": "yes"}, [REPLY, '{"grade": "yes"}'], REPLY),
        ({"question": QUESTION, "forecast": REPLY}, [REPLY], REPLY),
        ({"status": "ok"}, [REPLY], REPLY),
    ],
)
def test_the_reply_is_whole_and_is_in_the_transcript_once(read, returned, written, reply):
    [sample] = read(chain(returned, *written))
    assert (sample.output, steps(sample)) == (reply, [WHOLE[0], ("assistant", reply, [])])


@pytest.mark.parametrize(
    ("returned", "written", "reply"),
    [
        (OBJECT, f"```json\n{JSON}\n```", JSON),
        (
            OBJECT,
            says(None) | {"tool_calls": [CALL | {"function": {"name": "Answer", "arguments": JSON}}]},
            json.dumps(OBJECT),
        ),
        ({"answer": "I cannot say.", "draft": REPLY}, REPLY, "I cannot say."),
        ({"result": "ok", "text": "Yes"}, "Yes", '{"result": "ok", "text": "Yes"}'),
    ],
)
def test_the_application_may_change_what_the_model_wrote(read, returned, written, reply):
    assert read(chain(returned, written))[0].output == reply


@pytest.mark.parametrize(
    ("state", "first"),
    [
        ({"question": QUESTION, "category": "weather", "result": REPLY}, "weather"),
        ({"topic": QUESTION, "outline": "Say if it rains.", "report": REPLY}, "Say if it rains."),
        ({"generation": "It may rain.", "result": REPLY}, "It may rain."),
    ],
)
def test_an_earlier_model_may_only_prepare_the_reply(read, state, first):
    assert read(chain(state, first, REPLY))[0].output == REPLY


def test_an_answer_outranks_a_checkers_result(read):
    check = "The answer is grounded in the documents."
    assert read(chain({"answer": REPLY, "result": check}, REPLY, check))[0].output == REPLY


@pytest.mark.parametrize(
    "state",
    [
        {"question": QUESTION, "forecast": REPLY, "grade": "yes"},
        {"topic": QUESTION, "forecast": f"{REPLY} Bye.", "result": "yes"},
        {"question": QUESTION, "forecast": REPLY.removeprefix("Yes, "), "grade": "yes"},
        {"question": QUESTION, "forecast": REPLY, "is_grounded": True},
    ],
)
def test_a_state_that_does_not_show_its_reply_is_an_error(read, state):
    [gap] = read(chain(state, REPLY, "yes"))
    assert (gap.kind, "forecast" in gap.reason) == ("bad_sample", True)


def test_the_model_and_the_finish_reason_are_not_the_checkers(read):
    spans = chain({"generation": REPLY, "grade": "yes"}, REPLY, "yes")
    spans[1]["attributes"] |= {"llm.model_name": "writer", "llm.finish_reason": "length"}
    spans[2]["attributes"] |= {"llm.model_name": "checker", "llm.finish_reason": "stop"}
    [sample] = read(spans)
    assert (sample.metadata["model"], sample.finish_reason, sample.metadata["tokens"]) == (
        "writer",
        "length",
        10,
    )


@pytest.mark.parametrize("text", ['{"message":"Hi","city":"Oslo"}', '{"completion":1,"of":2}', '["Oslo"]'])
def test_json_that_is_a_calls_whole_output_is_not_cut_down(read, text):
    assert read(one_call(ASKED | {"output.value": text}))[0].output == text


def test_pydantic_ais_final_result_is_the_reply(read):
    spans = agent()[:2]
    spans[0]["attributes"] = {"gen_ai.operation.name": "invoke_agent", "final_result": JSON}
    [sample] = read(spans)
    assert (sample.output, "final_result" in sample.metadata) == (JSON, False)


def shape_only(*parts):
    sides = {"input": ("user", [{"type": "text"}]), "output": ("assistant", parts)}
    return {
        f"gen_ai.{side}.messages": json.dumps([{"role": role, "parts": parts}])
        for side, (role, parts) in sides.items()
    }


HIDDEN = openinference(CHAT[1:2], says("__REDACTED__"))["attributes"]


@pytest.mark.parametrize(
    ("attributes", "setting"),
    [
        (shape_only({"type": "text"}), "include_content"),
        (shape_only({"type": "tool_call", "id": "c1", "name": "final_result"}), "include_content"),
        ({"gen_ai.completion.0.role": "assistant"}, "TRACELOOP_TRACE_CONTENT"),
        (HIDDEN, "OPENINFERENCE_HIDE_"),
    ],
)
def test_messages_without_their_text_are_no_empty_reply(read, attributes, setting):
    [gap] = read(one_call(attributes))
    assert (gap.kind, setting in gap.reason) == ("bad_sample", True)


def test_a_reply_that_was_really_empty_is_scored(read):
    attributes = flat(CHAT[1:2], "gen_ai.prompt") | {"gen_ai.completion.0.role": "assistant"}
    assert read(one_call(attributes))[0].output == ""


def test_hidden_text_is_taken_from_the_raw_values(read):
    hidden = HIDDEN | {"llm.input_messages.0.message.content": "__REDACTED__"}
    replied = hidden | {"output.value": json.dumps({"choices": [{"message": CHAT[4]}]})}
    assert steps(read(one_call(replied | {"input.value": QUESTION}))[0]) == [WHOLE[0], WHOLE[3]]
    assert read(one_call(replied))[0].input is None


def test_a_graphs_input_is_not_only_its_first_message(read):
    turns = [("user", "hi"), ("assistant", "hello"), ("user", QUESTION)]
    spans = chain(REPLY, REPLY, given=json.dumps({"messages": turns}))
    spans[0]["attributes"] |= flat([{"message": {"role": "user", "content": "hi"}}], "llm.input_messages")
    assert [(turn.role, turn.text) for turn in read(spans)[0].input] == turns


def test_openllmetrys_passages_and_tools_are_unwrapped(read):
    def entity(operation, given, returned):
        values = {
            "traceloop.entity.input": json.dumps(given),
            "traceloop.entity.output": json.dumps(returned),
        }
        return values | {"gen_ai.operation.name": operation, "traceloop.span.kind": "task"}

    arguments = {"input_str": "{'order': 7}", "inputs": {"order": 7}, "kwargs": {"color": "green"}}
    result = {"output": {"lc": 1, "kwargs": {"content": "done", "tool_call_id": "c1"}}, "kwargs": {}}
    found = {"documents": [{"page_content": "Rain."}], "count": 1}
    [sample] = read(
        [
            span("search", 1, 2, entity("vector_db_retrieve", {"query": QUESTION}, found)),
            span("refund", 3, 4, entity("execute_tool", arguments, result)),
            span("answer", 5, 6, {}) | openinference(CHAT[1:2], CHAT[4]),
        ]
    )
    assert (sample.metadata["contexts"], sample.tool_calls[0].arguments) == (["Rain."], {"order": 7})
    assert steps(sample)[2] == ("tool", "done", [])


def test_a_handoff_is_only_the_call_that_the_model_made(read):
    spans = agent()
    spans[2] = tool("handoff", 3, 4, "handoff to b", "a", "b")
    assert steps(read(spans)[0]) == WHOLE


CHOICES = [says(REPLY), says("No.")]


@pytest.mark.parametrize(
    "spans",
    [
        one_call(ASKED | {"gen_ai.output.messages": json.dumps(CHOICES)}),
        one_call(ASKED | flat(CHOICES, "gen_ai.completion")),
        one_call(ASKED | {"output.value": json.dumps({"generations": [[{"text": REPLY}, {"text": "No."}]]})}),
        one_call(
            ASKED
            | {"gen_ai.request.choice.count": 2, "gen_ai.output.messages": json.dumps([CHAT[4], CHAT[2]])}
        ),
        one_call(
            ASKED,
            events=[
                {"name": "gen_ai.choice", "attributes": {"index": index, "message": json.dumps(message)}}
                for index, message in enumerate([CHAT[4], CHAT[2]])
            ],
        ),
    ],
)
def test_only_the_first_choice_is_read(read, spans):
    assert steps(read(spans)[0]) == [WHOLE[0], WHOLE[3]]


def test_the_steps_of_one_reply_are_not_choices(read):
    messages = [says("I will look."), says(REPLY)]
    items = [message | {"type": "message"} for message in messages]
    items[0]["phase"] = "commentary"
    listed = flat([{"message": message} for message in messages], "llm.output_messages")
    response = {"output.value": json.dumps({"object": "response", "output": items})}
    assert read(one_call(ASKED | listed | response))[0].output == REPLY
    [sample] = read(one_call(ASKED | {"gen_ai.output.messages": json.dumps([messages[0], CHAT[2]])}))
    assert [call.name for call in sample.tool_calls] == ["weather"]


def test_a_providers_own_tool_has_its_arguments_and_its_result(read):
    parts = [
        {
            "type": "server_tool_call",
            "id": "s",
            "name": "search",
            "server_tool_call": {"type": "web", "q": "x"},
        },
        {"type": "server_tool_call_response", "id": "s", "server_tool_call_response": {"found": "Rain."}},
        {"type": "text", "content": REPLY},
    ]
    replied = {"gen_ai.output.messages": json.dumps([{"role": "assistant", "parts": parts}])}
    [sample] = read(one_call(ASKED | replied))
    assert (sample.output, sample.tool_calls[0].arguments) == (REPLY, {"q": "x"})
    assert ("tool", '{"found": "Rain."}', []) in steps(sample)


@pytest.mark.parametrize("form", ["plain", "otlp", "console"])
def test_a_file_of_one_span_is_not_a_list_of_its_events(read, form):
    event = {"name": "gen_ai.choice", "attributes": {"message": json.dumps(CHAT[4])}}
    [only] = one_call(ASKED, events=[event])
    if form == "otlp":
        [only] = as_otlp([only])["resourceSpans"][0]["scopeSpans"][0]["spans"]
    elif form == "console":
        only |= {"context": {key: only.pop(key) for key in ("trace_id", "span_id")}, "parent_id": None}
    assert steps(read(only)[0]) == [WHOLE[0], WHOLE[3]]
