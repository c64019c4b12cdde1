"""OpenAI's Batch format, which vLLM also uses.

Each call is written as a line of input, and its reply is read from a line of output.
"""

import io
import json
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from judge_service.errors import InputError
from judge_service.files import is_stream, open_text
from judge_service.judge.backends.live import MAX_ERROR_CHARACTERS, LiveTransport
from judge_service.judge.backends.provider_errors import (
    Failure,
    OptionRefusedError,
    TransientError,
    asked_tokens,
    classify,
)
from judge_service.judge.backends.transport import Completion, Price, Request
from judge_service.judge.cache import CACHE_FORMAT
from judge_service.judge.call import Call
from judge_service.judge.endpoint import Endpoint
from judge_service.result import Verdict
from judge_service.settings import Settings

CHAT_PATH = "/v1/chat/completions"
BATCH_PROVIDERS = ("openai", "azure", "litellm_proxy")
BATCH_DISCOUNT = 0.5
_HEAD_BYTES = 2**20
# A provider answers under the name of a snapshot, such as gpt-4.1-2025-04-14, claude-haiku-4-5-20251001 or
# gpt-4-0613. Outside GPT models, four digits name different weights, as in DeepSeek-R1-0528.
_DATED = re.compile(r"(.+)[-@]20\d\d-?[01]\d-?[0-3]\d|(gpt-.+)-[01]\d[0-3]\d")

Row = dict[str, Any]


def custom_id(call: Call) -> str:
    """Return the id of the call in a batch, which is the hash in its cache key.

    Providers accept 64 letters and digits, so the key's prefix has to be left out.
    """
    return call.key.partition(":")[2]


def key_of(custom_id: str) -> str:
    return f"v{CACHE_FORMAT}:{custom_id}"


def names_same_model(answered: str, asked: str, provider: str) -> bool:
    """Whether a reply's model is the one that was asked for, perhaps under its dated name."""
    answered, asked = answered.lower(), asked.lower()
    dated = _DATED.fullmatch(answered)
    names = {answered, *(dated.groups() if dated else ())}
    return not names.isdisjoint({asked, f"{provider}/{asked}", asked.removesuffix("-latest")})


class FileTransport(LiveTransport):
    """Builds requests and reads replies as the live transport does, but for files and at batch prices."""

    def __init__(self, endpoint: Endpoint, settings: Settings) -> None:
        super().__init__(endpoint, settings.price)
        _, self.bare_name, self.provider = self._route()
        self._refused: dict[tuple[bool, frozenset[str]], set[str]] = {}
        if (full := self.price) and self.provider in BATCH_PROVIDERS:
            listed = {} if self._own_price else self._facts
            self.price = Price(
                listed.get("input_cost_per_token_batches", full.input * BATCH_DISCOUNT),
                listed.get("output_cost_per_token_batches", full.output * BATCH_DISCOUNT),
                listed.get("cache_read_input_token_cost_batches"),
            )

    @property
    def key(self) -> str | None:
        """The API key, or None to let LiteLLM find the provider's own key."""
        return self._key

    def drop_refused(self, call: Call) -> None:
        """Add to `call.refused` the options that LiteLLM would refuse for this model.

        We have to ask in advance, because LiteLLM does not check the requests in a file.

        Raises:
            GradingError: The call cannot do without the option, as with log-probabilities.
        """
        # Asking LiteLLM is slow, and its answer is the same for all calls with these options.
        if (kind := (bool(call.prompt.answers), frozenset(call.refused))) not in self._refused:
            self._ask_litellm(call)
            self._refused[kind] = set(call.refused)
        call.refused |= self._refused[kind]

    def _ask_litellm(self, call: Call) -> None:
        while self.provider in ("openai", "azure"):
            request = self._dialect.adapt(self._request(call))
            try:
                self._litellm.get_optional_params(
                    model=self.bare_name, custom_llm_provider=self.provider, **request.options
                )
                return
            except self._litellm.UnsupportedParamsError as unsupported:
                error = self._classify(unsupported, request._replace(sample_text=""))
            if not isinstance(error, OptionRefusedError) or error.option in call.refused:
                raise error
            call.refused.add(error.option)

    def write_line(self, call: Call) -> bytes:
        """The call as one line of a batch's input."""
        request = self._dialect.adapt(self._request(call))
        own_keys = self._litellm.types.utils.all_litellm_params
        options = {name: value for name, value in request.options.items() if name not in own_keys}
        options |= options.pop("extra_body", None) or {}
        # Every server that accepts this format knows `max_completion_tokens`, and reasoning models reject the
        # older `max_tokens`.
        options.pop("max_tokens", None)
        options["max_completion_tokens"] = asked_tokens(request)
        body = {"model": self.bare_name, "messages": request.messages, **options}
        row = {"custom_id": custom_id(call), "method": "POST", "url": CHAT_PATH, "body": body}
        return json.dumps(row).encode() + b"\n"

    def read_row(self, row: Row, call: Call) -> Completion:
        """The completion in a line of output. A failure is raised as `complete` would raise it."""
        response = row["response"] if isinstance(row.get("response"), dict) else {}
        body, status = response.get("body"), response.get("status_code")
        error = row.get("error") or (body.get("error") if isinstance(body, dict) else None)
        if error or status not in (200, "200"):
            error = error or body or f"status {status}"
            if isinstance(error, dict):
                error = error.get("error") or error  # Newer versions of vLLM nest the error one level deeper.
            said = error.get("message") or error if isinstance(error, dict) else error
            message = " ".join(self.endpoint.redact(str(said)[:MAX_ERROR_CHARACTERS]).split())[:300]
            status = status if isinstance(status, int) and status >= 400 else 400
            text = json.dumps({"error": error})[:MAX_ERROR_CHARACTERS]
            raise classify(Failure(status, text, message, self._request(call)), self.endpoint)
        try:
            completion = self._read(
                self._litellm.convert_to_model_response_object(body, self._litellm.ModelResponse())
            )
        except Exception:  # LiteLLM raises a plain Exception for a body of another shape.
            raise TransientError("its reply is not a chat completion") from None
        request = self._request(call)
        self._dialect.check(completion, self._dialect.adapt(request), request)
        return completion

    def verdict(self, call: Call, completion: Completion) -> Verdict:
        """Return the verdict in a completion. If there is none, raise the same errors as `Call.read`."""
        return Verdict(
            model=self.endpoint.name,
            answered_by=completion.answered_by,
            repeat=call.repeat,
            marks=call.read(completion),
            reply=completion.text,
            fallbacks=call.fallbacks(),
        )

    def _request(self, call: Call) -> Request:
        # A batch runs in no fixed order, and writing to the provider's prompt cache costs extra, so no prompt
        # is marked for caching.
        cache = None if "prompt_cache_options" in call.refused else self.prompt_cache
        options = (cache.options if cache else {}) | call.options(call.refused)
        return Request(call.messages(), options, 0, f"{call.prompt.system}\n{call.prompt.user}")


@dataclass
class Replies:
    """The lines of a batch's output by custom id, and the locations of any lines that are not replies."""

    lines: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    damaged: list[str] = field(default_factory=list)

    def add(self, data: bytes, name: str) -> None:
        """Add the lines of one file, or of several files that were concatenated."""
        with open_text(io.BytesIO(data), name) as text:
            assert isinstance(text, io.TextIOWrapper)
            text.reconfigure(errors="replace")
            for number, line in enumerate(text, 1):
                try:
                    for row, source in _rows(line):
                        self.lines[row["custom_id"]].append(source)
                except (ValueError, RecursionError):
                    self.damaged.append(f"{name}:{number}")


def read_replies(paths: Iterable[Path]) -> Replies:
    """Read files of a batch's output.

    Raises:
        InputError: A file has lines, and none of them is a reply.
    """
    replies = Replies()
    for path in paths:
        count, damaged = sum(map(len, replies.lines.values())), len(replies.damaged)
        replies.add(path.read_bytes(), str(path))
        if len(replies.damaged) > damaged and sum(map(len, replies.lines.values())) == count:
            hint = "give the batch's output as JSON Lines, each with a custom_id and a response or an error"
            raise InputError(f"{path} holds no replies", hint)
    return replies


def holds_replies(path: Path) -> bool:
    """Whether this is a file that begins with a batch's output."""
    replies = Replies()
    if path.is_file() and not is_stream(path):
        with path.open("rb") as file, suppress(InputError):  # It may not be text.
            replies.add(file.read(_HEAD_BYTES), str(path))
    return bool(replies.lines)


def _rows(line: str) -> Iterator[tuple[Row, str]]:
    """Yield each row in a line, with its source text.

    If files were concatenated, a line can contain a byte-order mark, or two rows.
    """
    while line := line.lstrip("\ufeff \t\r\n"):
        row, end = json.JSONDecoder().raw_decode(line)
        is_row = isinstance(row, dict) and isinstance(row.get("custom_id"), str)
        if not (is_row and row.keys() & {"response", "error"}):
            raise ValueError("not a reply")
        yield row, line[:end]
        line = line[end:]
