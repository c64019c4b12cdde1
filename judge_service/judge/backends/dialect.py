"""The additions that each provider needs in order to treat a request as OpenAI would.

None of them goes into a cache key, because they only fix calls that would otherwise fail or be silently
changed.
"""

import re
from collections.abc import Mapping
from typing import Any
from urllib.parse import urlsplit

from judge_service.judge.backends.provider_errors import (
    ONE_TOKEN,
    THINKING,
    NoLogprobsError,
    OptionRefusedError,
    asked_tokens,
)
from judge_service.judge.backends.transport import BROKEN_OFF, FEW_TOKENS, Completion, Request
from judge_service.judge.endpoint import Endpoint
from judge_service.judge.reply import opens_thinking
from judge_service.judge.server import Server

_GPT_5_OR_LATER = re.compile(r"gpt-(?:[5-9]|[1-2]\d)(?!\d)", re.IGNORECASE)
_TEMPLATE_OPTIONS = "chat_template_kwargs"
_NAMES_THE_SWITCH = re.compile(r"chat.template|enable_thinking|reasoning|\bthink", re.IGNORECASE)

Options = dict[str, Any]


class Dialect:
    """One endpoint's additions to a request. `facts` is what LiteLLM's list says of the model."""

    def __init__(
        self, endpoint: Endpoint, server: Server, provider: str, name: str, facts: Mapping[str, Any]
    ) -> None:
        self._server, self._provider, self._name, self._facts = server, provider, name, facts
        host = urlsplit(endpoint.address or "").hostname
        self._is_openrouter = provider == "openrouter" or host == "openrouter.ai"
        # "The switch" is an option that turns a model's thinking off. Servers for open models accept one, but
        # the hosted providers that LiteLLM knows reject it.
        self._may_take_a_switch = (
            server.is_self_hosted
            or self._is_openrouter
            or (provider in ("openai", "litellm_proxy") and not facts)
        )
        self._refuses_the_switch = False

    def adapt(self, request: Request) -> Request:
        """Return the request to give LiteLLM. Anything that the user set in the judge's options wins."""
        options, body = dict(request.options), {}
        # LiteLLM would let the user's template options replace ours instead of merging them.
        if _TEMPLATE_OPTIONS in options:
            body[_TEMPLATE_OPTIONS] = options.pop(_TEMPLATE_OPTIONS)
        if self._server.is_native_ollama:
            # Otherwise Ollama drops the start of a long prompt, with the instructions in it.
            body |= {"truncate": False, "shift": False}
        if self._is_openrouter:
            # Otherwise OpenRouter drops the middle of a prompt that is too long for a small model.
            body |= {"transforms": options.pop("transforms", [])}
        if options.get("logprobs"):
            body = merged(self._for_probabilities(options), body)
        if body:
            options["extra_body"] = merged(body, options.get("extra_body") or {})
        return request._replace(options=options)

    def check(self, completion: Completion, sent: Request, request: Request) -> None:
        """Raise if the reply has no usable probabilities, and another request may get them.

        Args:
            completion: The reply.
            sent: What `adapt` made of `request`.
            request: The request in OpenAI's terms.
        """
        if not request.options.get("logprobs"):
            return
        logprobs = completion.logprobs or {}
        thinks = completion.has_thinking or opens_thinking(
            max(logprobs, key=logprobs.__getitem__, default="")
        )
        if thinks and self._may_take_a_switch:
            switched = self.adapt(request._replace(options=request.options | {THINKING: False}))
            if switched.options != sent.options:
                raise OptionRefusedError(THINKING)
        if (
            logprobs
            or thinks
            or completion.refusal
            or completion.finish_reason in ("content_filter", *BROKEN_OFF)
        ):
            return
        if not completion.text and completion.finish_reason == "length" and asked_tokens(sent) == 1:
            raise OptionRefusedError(ONE_TOKEN)
        if self._is_openrouter:
            hint = "choose a judge that gives them, or set {JUDGE_MARKS} to reasoned"
            raise NoLogprobsError("the reply has no log-probabilities", hint)

    def gives_up_the_switch(self, message: str, sent: Request, request: Request) -> bool:
        """Return whether a rejection is about our option for turning thinking off.

        If it is, that option is left out of all later requests.
        """
        if not _NAMES_THE_SWITCH.search(message):
            return False
        self._refuses_the_switch = self._refuses_the_switch or bool(self._thinking_off(request.options))
        return self.adapt(request).options != sent.options

    def _for_probabilities(self, options: Options) -> Options:
        """Adjust `options` in place to get probabilities, and return what to add to the request's body."""
        body = self._thinking_off(options)
        options.pop(THINKING, None)
        if _GPT_5_OR_LATER.search(self._name):
            limit = "max_completion_tokens" if "max_completion_tokens" in options else "max_tokens"
            options[limit] = max(options[limit], FEW_TOKENS)
        if self._provider in ("openai", "azure") and self._facts.get("supports_none_reasoning_effort"):
            # These models give probabilities only when the reasoning effort is "none".
            options.setdefault("reasoning_effort", "none")
        if self._provider == "azure":
            # LiteLLM guesses from the deployment's name, and so refuses options that most deployments accept.
            # Pass them through and let Azure decide.
            allowed = ["logprobs", "top_logprobs", "reasoning_effort"]
            options["allowed_openai_params"] = [*allowed, *options.get("allowed_openai_params", [])]
        if self._server.is_native_ollama:  # LiteLLM refuses these, though Ollama takes them.
            body |= {name: options.pop(name) for name in ("logprobs", "top_logprobs")}
        if self._is_openrouter:  # Otherwise OpenRouter may route to providers that ignore `logprobs`.
            body["provider"] = {"require_parameters": True} | options.pop("provider", {})
        return body

    def _thinking_off(self, options: Options) -> Options:
        """Return the options that turn a model's thinking off, so that its first token is its answer."""
        is_wanted = options.get("logprobs") and options.get("reasoning_effort", "none") == "none"
        if not is_wanted or self._refuses_the_switch or not (self._server.kind or THINKING in options):
            return {}
        if self._server.is_native_ollama:
            return {} if "think" in options else {"think": False}
        if self._server.kind == "ollama":
            return {"reasoning_effort": "none"}
        if self._is_openrouter:
            return {"reasoning": {"effort": "none"}}
        return {_TEMPLATE_OPTIONS: {"enable_thinking": False}}


def merged(defaults: Options, given: Options) -> Options:
    """Merge two sets of options recursively. Where both have a value, the one in `given` wins."""
    result = defaults | given
    for key in defaults.keys() & given.keys():
        if isinstance(defaults[key], dict) and isinstance(given[key], dict):
            result[key] = merged(defaults[key], given[key])
    return result
