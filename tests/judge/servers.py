"""Loopback stand-ins for self-hosted servers, each with the behaviour that its source or docs describe."""

import math

from tests.scripted_judge import Http, ScriptedJudge, completion, failure, one_token, verdict

SURE = {"Yes": 0.9, "No": 0.1}
TOO_LONG = "the prompt is longer than the context length currently available to the model"


class SelfHosted(ScriptedJudge):
    """Its model is called `judge`, and thinks unless it is told not to."""

    def __init__(self):
        super().__init__(self.reply)
        self.load("first", mark=7)

    def load(self, weights, mark):
        self.mark = mark
        self.pages = self.describe(weights)

    def describe(self, weights):
        return {}

    def reply(self, request):
        if not request.body.get("logprobs"):
            return verdict(tone=self.mark)
        thinks = request.body.get("chat_template_kwargs", {}).get("enable_thinking", True)
        return one_token({"<think>": 1.0} if thinks else SURE)


class Vllm(SelfHosted):
    def describe(self, weights):
        models = [("other", "/models/other"), ("judge", f"/models/{weights}")]
        cards = [{"id": name, "root": root, "owned_by": "vllm", "parent": None} for name, root in models]
        return {"/v1/models": {"object": "list", "data": cards}}


class LlamaCpp(SelfHosted):
    def describe(self, weights):
        card = {"id": "judge", "owned_by": "llamacpp", "meta": {"size": 1000}}
        return {"/v1/models": {"data": [card]}, "/props": {"model_path": f"/models/{weights}.gguf"}}


class Ollama(SelfHosted):
    """A token is a word. A long prompt is cut to half of the context, or in old versions to all of it."""

    context = 4096
    is_old = False
    reply_tokens = 20

    def describe(self, weights):
        return {
            "/v1/models": {"data": [{"id": "judge:latest", "owned_by": "library"}]},
            "/api/tags": {"models": [{"name": "judge:latest", "digest": weights}]},
            "/api/ps": {"models": [{"name": "judge:latest", "context_length": self.context}]},
        }

    def reply(self, request):
        body, is_native = request.body, request.path.startswith("/api/")
        tokens, written = len((body.get("prompt") or request.text).split()), self.reply_tokens
        drops_nothing = (
            is_native and not self.is_old and (body.get("truncate"), body.get("shift")) == (False, False)
        )
        if tokens >= self.context:
            if drops_nothing:
                return Http(400, {"error": TOO_LONG})
            tokens = self.context if self.is_old else self.context - (self.context - 4) // 2
        text, reason = verdict(tone=self.mark), "stop"
        if drops_nothing and tokens + written > self.context:
            text, reason, written = text[:10], "length", self.context - tokens
        thinks = body.get("think", True) if is_native else body.get("reasoning_effort") != "none"
        shares = {"Okay": 1.0} if thinks else SURE
        if not is_native:
            return one_token(shares) if body.get("logprobs") else completion(text, tokens=(tokens, written))
        answer = {"model": "judge", "done": True, "prompt_eval_count": tokens, "eval_count": written}
        if body.get("logprobs"):
            top = [{"token": token, "logprob": math.log(share)} for token, share in shares.items()]
            text, reason, answer["logprobs"] = top[0]["token"], "length", [top[0] | {"top_logprobs": top}]
        said = {"response": text} if "prompt" in body else {"message": {"role": "assistant", "content": text}}
        return Http(200, answer | said | {"done_reason": reason})


def gpt(request, needed=4):
    """GPT-5 and later answer 400 when no visible token fits in the limit."""
    if (request.body.get("max_completion_tokens") or request.body["max_tokens"]) < needed:
        message = "Could not finish the message because max_tokens or model output limit was reached."
        return failure(400, f"{message} Please try again with higher max_tokens.")
    return one_token(SURE) if request.body.get("logprobs") else completion(verdict(tone=7))
