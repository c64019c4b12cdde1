"""What servers do by default, and what they are told so that a verdict means what it says."""

import json

import pytest

from judge_service import Scorer
from tests.judge.rubrics import TONE, read_lines, unwaiting, write_run
from tests.judge.servers import SURE, LlamaCpp, Ollama, SelfHosted, Vllm, gpt
from tests.scripted_judge import Request, ScriptedJudge, completion, failure, one_token, verdict

OLLAMA_ROUTES = [("ollama_chat/judge", ""), ("ollama/judge", ""), ("openai/judge", "/v1")]


def score(model, url, words=2, **settings):
    return unwaiting(TONE, model=model, url=url, **settings).score({"output": "kind " * words})


def by_probability(model, url, **settings):
    return score(model, url, marks="probability", **settings)


@pytest.mark.parametrize(("model", "path"), OLLAMA_ROUTES)
@pytest.mark.parametrize(("context", "is_old"), [(4096, False), (4096, True), (3000, False)])
def test_ollama_gives_no_verdict_on_a_prompt_that_it_would_trim(model, path, context, is_old):
    with Ollama() as server:
        server.context, server.is_old = context, is_old
        results = [score(model, server.origin + path, words) for words in (2000, context, 20_000)]
    assert [(result.kind, result.score) for result in results] == [(None, 0.7), *[("too_long", None)] * 2]
    assert "OLLAMA_CONTEXT_LENGTH" in results[-1].reason


@pytest.mark.parametrize(("model", "path"), [("ollama_chat/judge", ""), ("openai/judge", "/v1")])
def test_ollama_gives_no_verdict_where_the_reply_would_push_the_instructions_out(model, path):
    with Ollama() as server:
        server.reply_tokens = 500
        assert (score(model, server.origin + path, 3700).kind, server.calls) == ("too_long", 1)


@pytest.mark.parametrize("model", ["openai/judge", "litellm_proxy/judge"])
def test_trimming_is_seen_behind_a_server_that_does_not_say_what_it_is(model):
    with Ollama() as server:
        server.pages = {}
        result = score(model, server.url, 5000, price=(10, 10))
    assert (result.kind, result.usage.calls, server.calls) == ("too_long", 2, 2)
    assert result.usage.cost_usd == pytest.approx(result.usage.tokens * 10 / 1e6)
    assert result.usage.tokens > server.context


def test_a_tokenizer_that_needs_few_tokens_is_not_taken_for_trimming():
    with Ollama() as server:
        result = Scorer(TONE, judge="openai/judge", judge_url=server.url).score({"output": "สวัสดีครับ " * 1000})
    assert (result.score, server.calls) == (0.7, 2)


def test_the_users_own_options_reach_ollama_beside_ours():
    with Ollama() as server:
        score("ollama_chat/judge", server.origin, option={"num_ctx": 9000, "extra_body": {"keep_alive": 5}})
    body = server.requests[0].body
    assert (body["options"]["num_ctx"], body["keep_alive"], body["truncate"]) == (9000, 5, False)


@pytest.mark.parametrize(
    ("kind", "model", "path", "calls"),
    [
        *[(Ollama, model, path, 1) for model, path in OLLAMA_ROUTES],
        (Vllm, "hosted_vllm/judge", "/v1", 1),
        (Vllm, "openai/judge", "/v1", 1),
        (LlamaCpp, "openai/any", "/v1", 1),
        (SelfHosted, "hosted_vllm/Qwen/Qwen3-8B", "/v1", 1),
        (SelfHosted, "Qwen/Qwen3-8B", "/v1", 2),
        (SelfHosted, "litellm_proxy/judge", "", 2),
    ],
)
def test_a_model_that_thinks_by_default_gives_probabilities(kind, model, path, calls):
    with kind() as server:
        scorer = Scorer(TONE, judge=model, judge_url=server.origin + path, marks="probability")
        results = [scorer.score({"output": text}) for text in ("Thanks.", "Many thanks.")]
    assert [result.score for result in results] == [pytest.approx(0.9)] * 2, results[0].reason
    assert server.calls == calls + 1


def test_ollamas_probabilities_stay_with_their_own_samples_when_calls_overlap():
    def reply(request):
        answer = server.reply(request)
        if request.graded.endswith("odd"):
            answer.body["logprobs"][0]["top_logprobs"][0]["token"] = "No"
        return answer

    with Ollama() as server:
        server.default, server.delay = reply, 0.02
        scorer = Scorer(TONE, judge="ollama_chat/judge", judge_url=server.origin, marks="probability")
        results = scorer.score_many({"output": f"{n} is {'odd' if n % 2 else 'even'}"} for n in range(16))
    assert [result.score for result in results] == pytest.approx([0.9, 0] * 8)


def test_thinking_is_left_alone_for_reasoned_marks_and_where_the_user_chose():
    with Vllm() as server:
        score("hosted_vllm/judge", server.url)
        by_probability("hosted_vllm/judge", server.url, option={"chat_template_kwargs": {"style": "x"}})
        chosen = by_probability(
            "hosted_vllm/judge", server.url, option={"chat_template_kwargs": {"enable_thinking": True}}
        )
    assert [request.body.get("chat_template_kwargs") for request in server.requests] == [
        None,
        {"enable_thinking": False, "style": "x"},
        {"enable_thinking": True},
    ]
    assert "turn the judge's thinking off" in chosen.reason


def test_a_server_that_rejects_the_switch_for_thinking_is_asked_without():
    rejection = failure(400, "chat_template is not supported for Mistral tokenizers.")
    with ScriptedJudge(
        lambda request: rejection if "chat_template_kwargs" in request.body else one_token(SURE)
    ) as server:
        assert (by_probability("hosted_vllm/judge", server.url).score, server.calls) == (
            pytest.approx(0.9),
            2,
        )


@pytest.mark.parametrize(
    ("model", "calls", "effort"),
    [
        ("openai/gpt-5.4-mini", 1, "none"),
        ("openai/gpt-6-luna", 1, "none"),
        ("azure/gpt-6-luna", 1, "none"),
        ("azure/gpt-5.1", 1, "none"),
        ("azure/gpt-5-grader", 1, None),
        ("azure/grader", 2, None),
        ("litellm_proxy/grader", 2, None),
    ],
)
def test_gpt_5_and_later_give_probabilities(model, calls, effort):
    with ScriptedJudge(gpt) as server:
        result = by_probability(model, server.origin, api_key="the-right-key")
    assert (result.reason, result.score, server.calls) == (None, pytest.approx(0.9), calls)
    assert server.requests[-1].body.get("reasoning_effort") == effort


def test_a_judge_that_writes_nothing_in_a_few_tokens_is_said_to_be_thinking(judge):
    judge.default = completion("", "length")
    result = by_probability("openai/scripted", judge.url)
    assert (result.kind, "may be thinking" in result.reason, judge.calls) == ("bad_verdict", True, 2)


def answer_file(requests, replies, answer):
    rows = []
    for line in read_lines(requests):
        reply = answer(Request(line["url"], {}, line["body"]))
        reply.body["model"] = line["body"]["model"]
        response = {"status_code": reply.status, "body": reply.body}
        rows.append(json.dumps({"custom_id": line["custom_id"], "response": response, "error": None}))
    replies.write_text("\n".join(rows))


@pytest.mark.parametrize(
    ("model", "marks", "answer", "rounds"),
    [
        ("openai/gpt-6-luna", "probability", gpt, 1),
        ("azure/gpt-6-luna", "probability", gpt, 1),
        ("azure/grader", "probability", gpt, 2),
        ("openai/gpt-6-luna", "reasoned", lambda request: gpt(request, needed=2000), 2),
        ("hosted_vllm/Qwen/Qwen3-8B", "probability", lambda request: SelfHosted.reply(None, request), 1),
        ("openai/Qwen/Qwen3-8B", "probability", lambda request: SelfHosted.reply(None, request), 2),
    ],
)
def test_a_batch_is_asked_as_a_live_call_is(run_here, tmp_path, model, marks, answer, rounds):
    command = [*write_run(tmp_path, 1), "--judge", model, "--marks", marks]
    statuses = []
    for number in range(rounds):
        requests, replies = tmp_path / f"requests{number}.jsonl", tmp_path / f"replies{number}.jsonl"
        run_here(*command[:4], *command[6:], "--requests", requests)
        assert "allowed_openai_params" not in requests.read_text()
        answer_file(requests, replies, answer)
        run_here(*command, "--replies", replies)
        statuses.append(read_lines(tmp_path / "out.jsonl")[0]["status"])
    assert statuses == ["error"] * (rounds - 1) + ["scored"]


NO_ROUTE = failure(404, "No endpoints found that can handle the requested parameters.")


def test_openrouter_is_held_to_providers_that_give_probabilities(judge):
    judge.script.extend([completion("Yes"), one_token(SURE)])
    result = by_probability("openrouter/qwen/qwen3-8b", judge.url, option={"provider": {"sort": "price"}})
    assert (result.score, judge.calls) == (pytest.approx(0.9), 2)
    body = judge.requests[0].body
    assert (body["provider"], body["transforms"]) == ({"require_parameters": True, "sort": "price"}, [])


def test_openrouter_is_not_held_to_a_temperature_or_a_schema(judge):
    judge.default = lambda request: NO_ROUTE if "temperature" in request.body else one_token(SURE)
    assert by_probability("openrouter/a/b", judge.url).score == pytest.approx(0.9)
    judge.default = verdict(tone=7)
    assert (score("openrouter/a/b", judge.url).score, "provider" in judge.requests[-1].body) == (0.7, False)


def test_openrouter_with_no_such_provider_stops_the_run_and_says_why(judge):
    judge.default = NO_ROUTE
    result = by_probability("openrouter/a/b", judge.url)
    assert (result.kind, "no log-probabilities" in result.reason) == ("judge_unavailable", True)
