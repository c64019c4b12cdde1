"""Each recipe in the docs, against a loopback server that speaks that provider's wire format."""

import json
import subprocess
import sys

import pytest

from judge_service import Scorer
from tests.judge.rubrics import TONE
from tests.scripted_judge import Http, ScriptedJudge, completion, verdict

SAMPLE = {"output": "Thank you."}
REPLY = verdict(tone=7)


def anthropic(request):
    if tools := request.body.get("tools"):
        part = {"type": "tool_use", "id": "toolu_1", "name": tools[0]["name"], "input": json.loads(REPLY)}
    else:
        part = {"type": "text", "text": REPLY}
    message = {"id": "msg_1", "type": "message", "role": "assistant", "model": request.body["model"]}
    usage = {"input_tokens": 100, "output_tokens": 20}
    stop_reason = "tool_use" if tools else "end_turn"
    return Http(200, {**message, "content": [part], "stop_reason": stop_reason, "usage": usage})


def gemini(_, finish_reason="STOP", text=REPLY):
    candidate = {"content": {"role": "model", "parts": [{"text": text}]}, "finishReason": finish_reason}
    usage = {"promptTokenCount": 100, "candidatesTokenCount": 20, "totalTokenCount": 120}
    return Http(200, {"candidates": [candidate], "usageMetadata": usage})


def ollama(_):
    message = {"role": "assistant", "content": REPLY}
    counts = {"prompt_eval_count": 100, "eval_count": 20}
    return Http(200, {"model": "qwen3:8b", "message": message, "done": True, "done_reason": "stop", **counts})


@pytest.mark.parametrize(
    ("model", "suffix", "variable", "answer", "path", "header"),
    [
        ("openai/gpt-4.1-mini", "/v1", "JUDGE_API_KEY", REPLY, "/v1/chat/completions", "authorization"),
        (
            "azure/grader",
            "",
            "AZURE_API_KEY",
            REPLY,
            "/openai/deployments/grader/chat/completions",
            "api-key",
        ),
        (
            "gemini/gemini-2.5-flash",
            "/v1beta",
            "GEMINI_API_KEY",
            gemini,
            ":generateContent",
            "x-goog-api-key",
        ),
        ("anthropic/claude-sonnet-4-5", "", "ANTHROPIC_API_KEY", anthropic, "/v1/messages", "x-api-key"),
        ("litellm_proxy/grader", "", "JUDGE_API_KEY", REPLY, "/chat/completions", "authorization"),
        ("hosted_vllm/Qwen/Qwen3-8B", "/v1", None, REPLY, "/v1/chat/completions", None),
        ("Qwen/Qwen3-8B", "/v1", None, REPLY, "/v1/chat/completions", None),
        ("openai/qwen3:8b", "/v1", None, REPLY, "/v1/chat/completions", None),
        ("ollama_chat/qwen3:8b", "", None, ollama, "/api/chat", None),
    ],
)
def test_a_provider_gets_its_key_the_schema_and_a_limit(
    monkeypatch, model, suffix, variable, answer, path, header
):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-for-openai-alone")
    if variable:
        monkeypatch.setenv(variable, "the-right-key")
    with ScriptedJudge(answer) as server:
        result = Scorer(TONE, judge=model, judge_url=server.origin + suffix).score(SAMPLE)
    assert (result.reason, result.score, result.usage.tokens) == (None, 0.7, 120)
    (request,) = (each for each in server.requests if path in each.path)
    body = json.dumps(request.body)
    assert '"mark"' in body
    assert any(
        limit in body for limit in ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")
    )
    assert header is None or "the-right-key" in request.headers[header]
    assert "for-openai-alone" not in str(request.headers)


def test_a_model_that_takes_no_temperature_is_asked_without(judge):
    result = Scorer(TONE, judge="openai/o3").score(SAMPLE)
    assert (result.score, result.usage.calls, judge.calls) == (1, 1, 1)
    assert result.metrics["tone"].evidence.verdicts[0].fallbacks == ["temperature was refused"]


def anthropic_error(status, kind, message):
    return Http(status, {"type": "error", "error": {"type": kind, "message": message}})


def gemini_error(status, name, message):
    return Http(status, {"error": {"code": status, "message": message, "status": name}})


@pytest.mark.parametrize(
    ("model", "answer", "kind"),
    [
        (
            "anthropic/claude-sonnet-4-5",
            anthropic_error(401, "authentication_error", "bad"),
            "judge_unavailable",
        ),
        (
            "anthropic/claude-sonnet-4-5",
            anthropic_error(400, "x", "credit balance is too low"),
            "judge_unavailable",
        ),
        ("anthropic/claude-sonnet-4-5", anthropic_error(400, "x", "prompt is too long: 9 > 8"), "too_long"),
        (
            "gemini/gemini-2.5-flash",
            gemini_error(400, "INVALID_ARGUMENT", "API key not valid."),
            "judge_unavailable",
        ),
        ("gemini/gemini-2.5-flash", gemini(None, "SAFETY", ""), "refused"),
        ("gemini/gemini-2.5-flash", Http(200, {"promptFeedback": {"blockReason": "SAFETY"}}), "refused"),
        ("azure/grader", Http(400, {"error": {"code": "content_filter", "message": "filtered"}}), "refused"),
        (
            "azure/grader",
            Http(404, {"error": {"code": "DeploymentNotFound", "message": "No"}}),
            "judge_unavailable",
        ),
        ("litellm_proxy/grader", completion(None, "content_filter"), "refused"),
    ],
)
def test_a_providers_own_form_of_failure_is_understood(model, answer, kind):
    with ScriptedJudge(answer) as server:
        result = Scorer(TONE, judge=model, judge_url=server.origin, api_key="the-right-key").score(SAMPLE)
    assert (result.kind, server.calls) == (kind, 1)


@pytest.mark.parametrize(
    "model", ["openai/gpt-4.1", "anthropic/claude-sonnet-4-5", "gemini/gemini-2.5-flash"]
)
def test_a_missing_key_is_named_and_not_retried(monkeypatch, model):
    with ScriptedJudge() as server:
        monkeypatch.setenv(f"{model.partition('/')[0].upper()}_API_BASE", server.url)
        result = Scorer(TONE, judge=model).score(SAMPLE)
    assert (result.kind, server.calls) == ("judge_unavailable", 0)
    assert "_API_KEY" in result.reason


def test_litellms_warnings_are_silenced_before_any_thread_loads_it():
    code = (
        "import warnings, judge_service.judge.backends.live;"
        "warnings.warn('Item x is using the `ReadOnly` qualifier'); warnings.warn('another')"
    )
    shown = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stderr
    assert ("ReadOnly" in shown, "another" in shown) == (False, True)
