"""Settings, from flags or keywords first and then from `JUDGE_*` variables."""

import json
import os
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    field_validator,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from judge_service.errors import InputError, OptionNamer, suggest, word_hint

S = TypeVar("S", bound=BaseSettings)

DEFAULT_TRIES = 8

# Options are kept in results and jobs, so none may be a secret.
_NOT_AN_OPTION = re.compile(
    r"model|messages|n|stream\w*|mock_\w+|temperature|max_(completion_)?tokens|reasoning_effort|response_format"
    r"|(top_)?logprobs|timeout|\w+_retries|cache|fallbacks|drop_params|api_base|base_url"
    r"|\w*(api_key|headers|secret\w*|credentials|password|_token)"
)


def _split(given: Any) -> Any:
    if isinstance(given, list | tuple) and all(isinstance(part, str) for part in given):
        given = ",".join(given)  # `--judge a,b` is `--judge a --judge b`
    return [part.strip() for part in given.split(",") if part.strip()] if isinstance(given, str) else given


def _options(given: Any) -> Any:
    """A mapping, a JSON object, or `KEY=JSON` texts."""
    if isinstance(given, str):
        given = _json(given) if given.lstrip().startswith("{") else [given]
    if isinstance(given, list | tuple):
        pairs = [str(item).partition("=") for item in given]
        if not all(key.strip() and value.strip() for key, _, value in pairs):
            raise ValueError("write KEY=JSON, such as seed=7")
        given = {key.strip(): _json(value) for key, _, value in pairs}
    for key in given if isinstance(given, dict) else ():
        if _NOT_AN_OPTION.fullmatch(str(key)):
            raise ValueError(
                f'"{key}" has its own setting, holds a secret or changes the reply\'s form; remove it'
            )
    return given


def _json(text: str) -> Any:
    """A bare word is taken as text, since shells strip quotes."""
    try:
        return json.loads(text)
    except ValueError:
        if re.fullmatch(r"[\w.:/-]+", text.strip()):
            return text.strip()
        raise ValueError("a value is not JSON; write KEY=JSON, such as 'stop=[\"END\"]'") from None


def _default_home() -> Path:
    return Path(os.environ.get("XDG_DATA_HOME") or "~/.local/share", "judge-service").expanduser()


# A list that a variable gives with commas between.
Commas = BeforeValidator(_split)
Folder = Annotated[Path, AfterValidator(Path.expanduser)]
Dollars = Annotated[float, Field(ge=0)]


class Asking(BaseModel):
    """How a judge is asked: every setting, but for the model itself, that can change a verdict.

    The request, the cache key, a job's pinned settings and a result's `setup` all come from these fields.
    """

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    temperature: float = Field(0, ge=0, le=2)
    max_tokens: int | None = Field(None, ge=1)
    repeats: int = Field(1, ge=1, le=100)
    split: bool | None = None
    marks: Literal["reasoned", "probability"] | None = None
    reasoning_effort: Annotated[str, Field(pattern="^[a-z]{1,20}$")] | None = None
    option: Annotated[dict[str, Any], NoDecode, BeforeValidator(_options)] = Field(default_factory=dict)
    escalate: str | None = Field(None, repr=False)
    escalate_below: float | None = Field(None, ge=0, le=1)

    def __hash__(self) -> int:
        return hash((self.temperature, self.max_tokens, self.repeats, self.marks, self.reasoning_effort))


class Settings(BaseSettings, Asking):
    """The judge and where things are stored. A null means that the judge's own default applies."""

    model_config = SettingsConfigDict(
        env_prefix="JUDGE_", env_ignore_empty=True, frozen=True, allow_inf_nan=False
    )

    model: Annotated[tuple[str, ...], NoDecode, Commas] = ()
    url: str | None = Field(None, repr=False)
    api_key: SecretStr | None = None
    concurrency: int | None = Field(None, ge=1, le=500)  # LiteLLM keeps 500 connections to a host
    rpm: float | None = Field(None, gt=0)
    timeout: float | None = Field(None, gt=0)  # seconds, for one request
    tries: int = Field(DEFAULT_TRIES, ge=1, le=100)
    budget: Dollars | None = None
    price: Annotated[tuple[Dollars, Dollars] | None, NoDecode, Commas] = None  # a million tokens in, and out
    offline: bool = False
    begins_in_thinking: bool | None = None  # Of the graded replies. By default, each sample has to show it.
    local_threads: int | None = Field(None, ge=1, le=512)  # by default, one for each core
    local_context: int = Field(8192, ge=256, le=1_048_576)  # tokens, for a prompt and its reply

    plugins: Annotated[tuple[str, ...], NoDecode, Commas] = ()  # Files or modules that define graders.

    home: Folder = Field(default_factory=_default_home)
    rubrics: Folder | None = None
    database_url: SecretStr | None = None

    def asking(self, **resolved: Any) -> Asking:
        """The settings of how a judge is asked, with `resolved` in place of what the judge decides."""
        return Asking(**{name: getattr(self, name) for name in Asking.model_fields} | resolved)

    @model_validator(mode="after")
    def _check_escalation(self) -> Self:
        if self.escalate and self.marks == "reasoned":
            raise ValueError("{JUDGE_ESCALATE} needs probabilities; set {JUDGE_MARKS} to probability")
        if self.escalate_below is not None and not self.escalate:
            raise ValueError("{JUDGE_ESCALATE_BELOW} needs a judge to pass marks to; set {JUDGE_ESCALATE}")
        return self

    @field_validator("url")
    @classmethod
    def _check_url(cls, url: str | None) -> str | None:
        if url is None:
            return None
        parts = urlsplit(url.strip())
        if parts.scheme not in ("http", "https") or not parts.hostname:
            raise ValueError("give a whole URL, such as http://localhost:11434/v1")
        return url.strip().rstrip("/")

    @field_validator("model")
    @classmethod
    def _check_models(cls, models: tuple[str, ...]) -> tuple[str, ...]:
        if len(set(models)) < len(models):
            raise ValueError("a judge is named twice; to ask it again, set {JUDGE_REPEATS}")
        return models

    @field_validator("api_key")
    @classmethod
    def _check_key(cls, key: SecretStr | None) -> SecretStr | None:
        text = key.get_secret_value().strip() if key else ""
        if not (text.isascii() and text.isprintable()):
            raise ValueError("it holds a character that no header can carry; copy the key again")
        return SecretStr(text) if text else None


class SettingError(InputError):
    """A setting has a bad value. `problem` names it as it was given, as an option or as a variable."""

    def describe(self, name_option: OptionNamer) -> str:
        name = self.problem if self.problem.isupper() else name_option(self.problem)
        return f"{name}: {word_hint(self.hint or '', name_option)}"


_OPTION_NAMES = {"model": "judge", "url": "judge_url", "option": "judge_option"}
_HINTS = {"price": "give US dollars for a million tokens in and out, such as 0.15,0.60"}


def load_settings(kind: type[S], **given: Any) -> S:
    """Settings with `given` over the environment. A None counts as not given."""
    for name in given:
        if name not in kind.model_fields:
            raise InputError(f'unknown setting "{name}"; {suggest(name, kind.model_fields)}')
    given = {name: value for name, value in given.items() if value is not None}
    try:
        return kind(**given)
    except ValidationError as error:
        problem = error.errors()[0]
        message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
        if not problem["loc"]:
            raise InputError("the settings conflict", message) from None
        name = str(problem["loc"][0])
        option = _OPTION_NAMES.get(name, name) if name in given else f"JUDGE_{name.upper()}"
        raise SettingError(option, _HINTS.get(name, message)) from None
