"""The plugin grader: a function of the user's own, whose every failure is one sample's error."""

import inspect
import json
import pickle
from asyncio import CancelledError, current_task
from base64 import b64decode, b64encode
from collections.abc import Callable, Iterator
from copy import deepcopy
from decimal import Decimal
from functools import cache, lru_cache, partial
from numbers import Real
from typing import Any

from pydantic import ConfigDict, Field, InstanceOf, JsonValue, TypeAdapter, ValidationError
from pydantic.errors import PydanticUserError

from judge_service.errors import GradingError, InputError, suggest
from judge_service.execution.process_pool import OverLimitError, ProcessPool
from judge_service.execution.user_code import UserCode
from judge_service.graders.base import Context, Grader
from judge_service.graders.plugin_registry import Plugin, find_plugin, load_plugins
from judge_service.result import Evidence, MetricResult
from judge_service.sample import SURROGATE, Sample
from judge_service.spec import Conflicts, Name, Part

DEFAULT_SECONDS = 30.0
WORKERS = 4
MAX_REASON = 20_000

# What a call gave: its `value` and `reason`, or else the `problem` with it. It can pass between processes.
_Outcome = dict[str, Any]


class PluginChoice(Part):
    """Run a grader that the operator has loaded."""

    name: Name = Field(description="The name of a function that is marked with `@grader`.")
    options: dict[str, JsonValue] = Field(default_factory=dict, description="Keywords for the function.")

    def _check_plugin(self) -> Conflicts:
        try:
            plugin = find_plugin(self.name)
        except InputError as error:
            yield ("name",), str(error)
            return
        try:
            self.load()
        except _OptionError as error:
            yield ("options", *error.args[1:]), f"for {plugin.name}, {error.args[0]}"
        except ValidationError as error:
            yield from ((("options", *problem["loc"]), problem["msg"].lower()) for problem in error.errors())

    @property
    def label(self) -> str:
        """Its name and version, as results record them."""
        return f"{self.name}@{find_plugin(self.name).version}"

    def load(self) -> Grader:
        """The grader that it names, with its options."""
        plugin = find_plugin(self.name)
        if isinstance(plugin.code, type) and issubclass(plugin.code, Grader):
            return plugin.code.model_validate(self.options)
        options = json.dumps(self.options)
        _keywords(plugin, options)
        return FunctionGrader.model_construct(plugin=plugin, options=options)


class FunctionGrader(Grader):
    """A user's function, with its options as JSON."""

    plugin: InstanceOf[Plugin] = Field(exclude=True)
    options: str

    def describe(self) -> Iterator[str]:
        summary = (inspect.getdoc(self.plugin.code) or "").partition("\n")[0]
        options = self.options if self.options != "{}" else ""
        yield " ".join(filter(None, (f"{self.plugin.name}@{self.plugin.version}.", summary, options)))

    async def evaluate(self, sample: Sample, context: Context) -> MetricResult:
        if context.panel.pool.backend.is_dry:  # The function may itself call a model that costs money.
            return MetricResult(value=1, reason="a dry run calls no plug-in")
        plugin, seconds = self.plugin, context.panel.settings.timeout or DEFAULT_SECONDS
        try:
            outcome = await self._call_once(sample, seconds, context.panel.pool.backend.plugin_outcomes)
        except TimeoutError:
            problem = f"the plug-in {plugin.name} gave no value in {seconds:g} s"
            raise GradingError("plugin_failed", problem, "mend it, or raise {JUDGE_TIMEOUT}") from None
        except (GradingError, OverLimitError):
            raise GradingError("plugin_failed", f"the plug-in {plugin.name} ended its process") from None
        if "problem" in outcome:
            raise GradingError("plugin_failed", f"the plug-in {plugin.name} {outcome['problem']}")
        return MetricResult(**outcome, evidence=Evidence(rule="plugin"))

    async def _call_once(self, sample: Sample, seconds: float, kept: dict[int, _Outcome] | None) -> _Outcome:
        if kept is None:
            return await self._call(sample, seconds)
        if (key := hash((self.plugin.name, self.options, sample.model_dump_json()))) not in kept:
            kept[key] = await self._call(sample, seconds)
        return kept[key]

    async def _call(self, sample: Sample, seconds: float) -> _Outcome:
        plugin = self.plugin
        is_coroutine = inspect.iscoroutinefunction(plugin.code)
        if plugin.source and not is_coroutine:
            pickled = b64encode(pickle.dumps(sample)).decode()
            outcome: _Outcome = await _workers(plugin).run(
                plugin.name, plugin.version, self.options, pickled, seconds=seconds
            )
            return outcome
        # With copies, nothing that the function changes reaches the result, or another metric or sample.
        call = partial(plugin.code, sample.model_copy(deep=True), **deepcopy(_keywords(plugin, self.options)))
        if is_coroutine:
            return await _in_this_process(plugin).on_loop(partial(_awaited_outcome, call), seconds)
        return await _in_this_process(plugin).in_thread(partial(_outcome, call), seconds)


class _OptionError(Exception):
    """Its arguments are what is wrong, and the option's name if it is about one."""


@lru_cache(maxsize=256)
def _keywords(plugin: Plugin, options: str) -> dict[str, Any]:
    """The options, checked against the function's signature and made into the types that it names."""
    _, *parameters = inspect.signature(plugin.code).parameters.values()
    named = {
        parameter.name: parameter
        for parameter in parameters
        if parameter.kind not in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD)
    }
    takes_any = any(parameter.kind == parameter.VAR_KEYWORD for parameter in parameters)
    keywords: dict[str, Any] = json.loads(options)
    for name, value in keywords.items():
        if name in named:
            keywords[name] = _typed(
                value, named[name], getattr(inspect.unwrap(plugin.code), "__globals__", {})
            )
        elif not takes_any:
            raise _OptionError(
                f'there is no option "{name}"; {suggest(name, named) if named else "remove it"}', name
            )
    for name, parameter in named.items():
        if name not in keywords and parameter.default is parameter.empty:
            raise _OptionError(f'the option "{name}" has no default; give it in `options`')
    return keywords


def _typed(value: Any, parameter: inspect.Parameter, names: dict[str, Any]) -> Any:
    annotation = parameter.annotation
    try:
        if isinstance(annotation, str):  # The file has `from __future__ import annotations`.
            annotation = eval(annotation, names)
        if annotation is parameter.empty:
            return value
        adapter = TypeAdapter(tuple[annotation], config=ConfigDict(strict=True))  # type: ignore[valid-type]
        return adapter.validate_json(json.dumps([value]))[0]
    except (NameError, PydanticUserError):  # No value can be checked against this type.
        return value
    except ValidationError as error:
        problem = error.errors()[0]["msg"].replace("Input", f'"{parameter.name}"')
        raise _OptionError(problem, parameter.name) from None


def _outcome(call: Callable[[], Any]) -> _Outcome:
    try:
        return _checked(call())
    except (Exception, SystemExit, CancelledError) as error:
        return _raised(error)


async def _awaited_outcome(call: Callable[[], Any]) -> _Outcome:
    try:
        return _checked(await call())
    except (Exception, SystemExit, CancelledError) as error:
        if (task := current_task()) and task.cancelling():  # We cancelled it ourselves, at its deadline.
            raise
        return _raised(error)


def _raised(error: BaseException) -> _Outcome:
    return {"problem": f"raised {type(error).__name__}: {_as_text(error)[:500]}".removesuffix(": ")}


def _checked(returned: Any) -> _Outcome:
    value, reason = (
        returned if isinstance(returned, tuple | list) and len(returned) == 2 else (returned, None)
    )
    if getattr(value, "shape", None) == ():  # NumPy and PyTorch have numbers of their own.
        value = value.item()
    if not isinstance(value, Real | Decimal) or not 0 <= float(value) <= 1:
        return {"problem": f"returned {returned!r:.100}; return a value from 0 to 1, or a value and a reason"}
    return {"value": float(value), "reason": None if reason is None else _as_text(reason)[:MAX_REASON]}


def _as_text(value: object) -> str:
    return SURROGATE.sub("\ufffd", str(value))


@cache
def _in_this_process(_: Plugin) -> UserCode:
    return UserCode(WORKERS)


@cache
def _workers(plugin: Plugin) -> ProcessPool:
    """Each plug-in has workers of its own, so that one which hangs delays no other. It may load a model."""
    warm_up = [plugin.source, None, None, None]
    return ProcessPool(
        f"{__name__}:_run", warm_up=warm_up, cpu_seconds=0, slow_seconds=0, memory_bytes=0, slots=WORKERS
    )


def _run(name: str, version: str | None, options: str | None, pickled: str | None) -> _Outcome:
    """This runs in a worker. Its first call has no sample, and names the file or module to load."""
    if options is None or pickled is None:
        load_plugins([name])
        return {}
    plugin = find_plugin(name)
    if plugin.version != version:  # The result would name a version that did not run.
        return {"problem": "was changed after it was loaded; start the program again"}
    keywords = deepcopy(_keywords(plugin, options))
    return _outcome(partial(plugin.code, pickle.loads(b64decode(pickled)), **keywords))
