"""The state of one call to a judge: what to send next, and when to give up."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field
from typing import Any

from judge_service.errors import GradingError
from judge_service.judge.accounts import NO_ACCOUNT, Account
from judge_service.judge.backends.provider_errors import (
    FEW_LOGPROBS,
    ONE_TOKEN,
    THINKING,
    NoLogprobsError,
    OptionRefusedError,
    RateLimitedError,
    TimedOutError,
    TokenLimitError,
    TransientError,
    UnreachableError,
)
from judge_service.judge.backends.provider_errors import CutOffError as CutOffError
from judge_service.judge.backends.transport import BROKEN_OFF, FEW_TOKENS, Completion
from judge_service.judge.limits import RATE_LIMIT_PATIENCE_SECONDS
from judge_service.judge.pattern_reply import read_by_pattern, read_written
from judge_service.judge.prompts.prompt import Prompt
from judge_service.judge.reply import BadReplyError, Marks, QuotedMarkError, read_marks, read_probabilities
from judge_service.result import Usage
from judge_service.settings import DEFAULT_TRIES, Asking

MAX_TOKENS = 32_768
GROWTH = 3


# Failures that a retry rarely fixes get fewer tries than the others.
_FEW_TRIES: dict[type[Exception], int] = {
    BadReplyError: 3,
    QuotedMarkError: 3,
    CutOffError: 4,
    NoLogprobsError: 3,
    TimedOutError: 3,
    UnreachableError: 5,
}
_DROPPED = {
    "json_schema": "json_schema was refused",
    "json_object": "JSON mode was refused",
    "temperature": "temperature was refused",
    "max_tokens": "max_tokens was refused",
    "top_logprobs": "top_logprobs was lowered",
}


@dataclass
class Call:
    """One prompt for one judge, across all of its tries.

    `usage` belongs to the sample that pays for the call.
    """

    prompt: Prompt
    asking: Asking
    key: str
    repeat: int
    usage: Usage
    account: Account = NO_ACCOUNT
    opening: str = ""  # Text that we write as the start of the judge's reply, for the judge to continue.
    callers: int = 0
    in_flight: bool = False
    max_tokens: int = field(init=False)
    problem: str | None = None  # What was wrong with the last reply.
    notes: list[str] = field(default_factory=list)
    failures: Counter[type[Exception]] = field(default_factory=Counter)
    # The options that were left out of the last request because the provider refuses them.
    refused: set[str] = field(default_factory=set)
    unusable_replies: list[str] = field(default_factory=list)
    token_ceiling: int = MAX_TOKENS  # The highest token limit that fits beside the prompt.
    first_limited: float | None = None
    last_turned_away: float | None = None

    def __post_init__(self) -> None:
        # By default there are enough tokens for short reasons, and for some thinking.
        for_thinking = 1024 if self.asking.reasoning_effort in (None, "none") else 8192
        for_reasons = (128 if self.prompt.format_version == 1 else 256) * len(self.prompt.criteria)
        self.max_tokens = 1 if self.prompt.answers else self.asking.max_tokens or for_thinking + for_reasons

    def messages(self) -> list[dict[str, Any]]:
        opening = [{"role": "assistant", "content": self.opening}] if self.opening else []
        return self.prompt.messages(self.problem) + opening

    def options(self, refused: Collection[str]) -> dict[str, Any]:
        limit = FEW_TOKENS if self.prompt.answers and ONE_TOKEN in refused else self.max_tokens
        options: dict[str, Any] = {
            "max_completion_tokens" if "max_tokens" in refused else "max_tokens": limit
        }
        if "temperature" not in refused:
            options["temperature"] = self.asking.temperature
        if self.asking.reasoning_effort:
            options["reasoning_effort"] = self.asking.reasoning_effort
        if self.prompt.answers:
            options |= {"logprobs": True, "top_logprobs": FEW_LOGPROBS if "top_logprobs" in refused else 20}
            if THINKING in refused:
                # The transport's dialect translates this into the option that the server understands.
                options[THINKING] = False
        elif not self.prompt.wants_json:
            pass  # A rubric's own prompt already says what form the reply should take.
        elif "json_schema" not in refused:
            schema = {"name": "verdict", "strict": True, "schema": self.prompt.schema()}
            options["response_format"] = {"type": "json_schema", "json_schema": schema}
        elif "json_object" not in refused:
            options["response_format"] = {"type": "json_object"}
        return options | self.asking.option

    def read(self, completion: Completion) -> Marks:
        if self.prompt.answers and completion.logprobs:
            return read_probabilities(completion.logprobs, self.prompt)
        if completion.refusal or completion.finish_reason == "content_filter":
            raise GradingError(
                "refused", f"the judge refused the content: {completion.refusal or 'filtered'}"
            )
        if self.prompt.answers and completion.finish_reason not in BROKEN_OFF:
            hint = "choose a judge that gives them, or set {JUDGE_MARKS} to reasoned"
            if not completion.text and completion.finish_reason == "length":
                hint = "it may be thinking; set {JUDGE_REASONING_EFFORT} to none or {JUDGE_MARKS} to reasoned"
            raise GradingError("bad_verdict", "the judge's reply has no log-probabilities", hint)
        if completion.finish_reason == "length":
            raise CutOffError(f"the judge's reply was cut off at {self.max_tokens} tokens")
        if completion.finish_reason in BROKEN_OFF:
            raise TransientError(f"the reply broke off ({completion.finish_reason})")
        if not completion.text.strip():
            raise TransientError("the reply was empty")
        if own := self.prompt.question.own_words:
            return (read_by_pattern if own.pattern else read_written)(completion.text, self.prompt)
        return read_marks(completion.text, self.prompt)

    def plan_retry(self, error: Exception, tries: int, now: float) -> bool:
        """Adjust the next request according to `error`, and return whether to try again."""
        if isinstance(error, OptionRefusedError):
            return True  # This cannot loop forever, because each option can be refused only once.
        if isinstance(error, TokenLimitError):
            self.max_tokens = self.token_ceiling = error.fitting
            return True  # This cannot loop forever, because the limit only ever goes down.
        if isinstance(error, CutOffError) and self.max_tokens == self.token_ceiling < MAX_TOKENS:
            self.failures[CutOffError] += 1
            return False
        if isinstance(error, RateLimitedError) and self._is_patient(tries, now):
            return True
        if not isinstance(error, TransientError | BadReplyError | CutOffError):
            return False
        if isinstance(error, BadReplyError) and self.prompt.answers:
            return False  # The same prompt would give the same probabilities again.
        if isinstance(error, BadReplyError):
            self.problem = str(error)
            self.notes.append(f"asked again: {error}")
        if isinstance(error, CutOffError):
            self.notes.append(f"asked again: cut off at {self.max_tokens} tokens")
            self.max_tokens = max(self.max_tokens, min(self.max_tokens * GROWTH, self.token_ceiling))
        self.failures[type(error)] += 1
        exhausted = self.failures[type(error)] == _FEW_TRIES.get(type(error))
        return self.failures.total() < tries and not exhausted

    def _is_patient(self, tries: int, now: float) -> bool:
        """Return whether to wait out a rate limit without using up a try.

        We do that for a limited time, and not at all if the user has asked for few tries in order to fail
        fast.
        """
        self.first_limited = self.first_limited or now
        return tries >= DEFAULT_TRIES and now - self.first_limited < RATE_LIMIT_PATIENCE_SECONDS

    def fallbacks(self) -> list[str]:
        dropped = [note for option, note in _DROPPED.items() if option in self.refused]
        return dropped + self.notes + (["asked again: the reply was begun for it"] if self.opening else [])
