"""One prompt's way to a verdict: what to send next, and when to give up."""

from collections import Counter
from dataclasses import dataclass, field
from time import monotonic
from typing import Any

from judge_service.errors import GradingError
from judge_service.judge.faults import (
    OptionRefusedError,
    PassingError,
    RateLimitedError,
    TimedOutError,
    UnreachableError,
)
from judge_service.judge.health import PATIENCE_SECONDS
from judge_service.judge.prompt import Prompt
from judge_service.judge.provider import BROKEN_OFF, Completion
from judge_service.judge.reply import BadReplyError, Marks, read_marks
from judge_service.settings import DEFAULT_TRIES

MAX_TOKENS = 32_768
GROWTH = 3


class CutOffError(Exception):
    pass


# Faults that seldom pass get fewer tries than the rest.
_FEW_TRIES: dict[type[Exception], int] = {
    BadReplyError: 3,
    CutOffError: 4,
    TimedOutError: 3,
    UnreachableError: 5,
}
_DROPPED = {
    "json_schema": "json_schema was refused",
    "json_object": "JSON mode was refused",
    "temperature": "temperature was refused",
    "max_tokens": "max_tokens was refused",
}


def first_room(prompt: Prompt) -> int:
    """The token limit to begin with: enough for short reasons, and for some thinking."""
    return 1024 + 128 * len(prompt.criteria)


@dataclass
class Call:
    prompt: Prompt
    image_uris: list[str]
    max_tokens: int
    tries: int
    fault: str | None = None
    notes: list[str] = field(default_factory=list)
    failures: Counter[type[Exception]] = field(default_factory=Counter)
    first_limited: float | None = None

    def messages(self) -> list[dict[str, Any]]:
        return self.prompt.messages(self.image_uris, self.fault)

    def options(self, temperature: float, refused: set[str]) -> dict[str, Any]:
        options: dict[str, Any] = {
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": self.max_tokens
        }
        if "temperature" not in refused:
            options["temperature"] = temperature
        if "json_schema" not in refused:
            schema = {"name": "verdict", "strict": True, "schema": self.prompt.schema()}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json_object" not in refused:
            options["response_format"] = {"type": "json_object"}
        return options

    def read(self, completion: Completion) -> Marks:
        if completion.refusal or completion.finish_reason == "content_filter":
            raise GradingError(
                "refused", f"the judge refused the content: {completion.refusal or 'filtered'}"
            )
        if completion.finish_reason == "length":
            raise CutOffError(f"the judge's reply was cut off at {self.max_tokens} tokens")
        if completion.finish_reason in BROKEN_OFF:
            raise PassingError(f"the reply broke off ({completion.finish_reason})")
        if not completion.text.strip():
            raise PassingError("the reply was empty")
        return read_marks(completion.text, self.prompt)

    def learn(self, error: BaseException) -> bool:
        """Change the next request in the light of `error`, and say whether there is to be one."""
        if isinstance(error, OptionRefusedError):
            return True  # each option can be refused only once
        if isinstance(error, RateLimitedError) and self._is_patient():
            return True
        if not isinstance(error, PassingError | BadReplyError | CutOffError):
            return False
        if isinstance(error, BadReplyError):
            self.fault = str(error)
            self.notes.append(f"asked again: {error}")
        if isinstance(error, CutOffError):
            self.notes.append(f"asked again: cut off at {self.max_tokens} tokens")
            self.max_tokens = max(self.max_tokens, min(self.max_tokens * GROWTH, MAX_TOKENS))
        self.failures[type(error)] += 1
        worn_out = self.failures[type(error)] == _FEW_TRIES.get(type(error))
        return self.failures.total() < self.tries and not worn_out

    def _is_patient(self) -> bool:
        """Waiting out a rate limit uses no try, unless few tries were asked for so as to fail fast."""
        self.first_limited = self.first_limited or monotonic()
        return self.tries >= DEFAULT_TRIES and monotonic() - self.first_limited < PATIENCE_SECONDS

    def fallbacks(self, refused: set[str]) -> list[str]:
        return [note for option, note in _DROPPED.items() if option in refused] + self.notes
