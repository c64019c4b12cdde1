"""The graders that users bring: marking one, and loading the code that defines it.

Only the operator or the user's own program loads code. A rubric can only name what is loaded.
"""

import hashlib
import inspect
import os
import sys
import threading
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from functools import cache
from importlib import import_module
from importlib.metadata import EntryPoint, entry_points
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from typing import Any, TypeVar, overload

from judge_service.errors import InputError, suggest

ENTRY_POINTS = "judge_service.graders"

Marked = TypeVar("Marked", bound=Callable[..., Any])


@dataclass(frozen=True)
class Plugin:
    """A loaded grader.

    Attributes:
        code: A function, a coroutine function, or a subclass of `Grader`.
        version: The one that its author gave, or else a hash of its file.
        source: The file or module from which a worker process can load it. It is None where the user's own
            program defined it, since it may then depend on that program's state.
    """

    name: str
    code: Callable[..., Any]
    version: str
    source: str | None = None


_plugins: dict[str, Plugin] = {}
_loaded: set[str] = set()
_loading = threading.RLock()


@overload
def grader(code: Marked, /) -> Marked: ...
@overload
def grader(*, name: str | None = None, version: str | None = None) -> Callable[[Marked], Marked]: ...
def grader(code: Any = None, /, *, name: str | None = None, version: str | None = None) -> Any:
    """Make a function or a coroutine function a grader, which a rubric names with `plugin: {name: ...}`.

    It takes a `Sample`, and then the rubric's `options` as keywords. It returns a value from 0 to 1, or a
    value and a reason.

    Args:
        code: The function.
        name: The name that rubrics use. By default, the function's own.
        version: What results record. By default, a hash of the file that the function is in.
    """

    def register(code: Marked) -> Marked:
        if not inspect.signature(code).parameters and not inspect.isclass(code):
            raise InputError(
                f"the grader {code.__name__} takes no sample", "give it one as its first parameter"
            )
        plugin = Plugin(name or code.__name__, code, version or _source_hash(code))
        _plugins[plugin.name] = plugin
        return code

    return register if code is None else register(code)


def find_plugin(name: str) -> Plugin:
    """The grader of this name.

    Raises:
        InputError: If none is loaded.
    """
    if name not in _plugins:
        load_plugins(filter(None, map(str.strip, os.environ.get("JUDGE_PLUGINS", "").split(","))))
    if name not in _plugins:
        load_plugins(_installed())
    if name not in _plugins:
        hint = "load its file with --plugin or JUDGE_PLUGINS, wherever the scoring runs"
        others = f", or {suggest(name, _plugins)}" if _plugins else ""
        raise InputError(f'no plug-in named "{name[:80]}" is loaded; {hint}{others}')
    return _plugins[name]


def load_plugins(sources: Iterable[str]) -> None:
    """Run each file or module once, and keep the graders that it marks.

    Raises:
        InputError: If one cannot be loaded, or gives a grader the name of another file's.
    """
    for given in sources:
        is_file = given.endswith(".py") or Path(given).name != given
        source = str(Path(given).resolve()) if is_file else given
        with _loading:
            if source in _loaded:
                continue
            before = dict(_plugins)
            try:
                _run_file(Path(source)) if is_file else _import(source)
            except (Exception, SystemExit) as error:
                problem = f"the plug-in {given} cannot be loaded ({type(error).__name__}: {error})"
                raise InputError(problem, "give a Python file or module that runs") from None
            for name, plugin in _plugins.items():
                if plugin is not (earlier := before.get(name)):
                    _refuse_clash(earlier, plugin, given)
                    _plugins[name] = replace(plugin, source=source)
            _loaded.add(source)


def _refuse_clash(earlier: Plugin | None, plugin: Plugin, given: str) -> None:
    if earlier and earlier.source and earlier.version != plugin.version:
        _plugins[earlier.name] = earlier
        raise InputError(f'{given} and {earlier.source} both have a grader "{plugin.name}"', "rename one")


@cache
def _installed() -> list[str]:
    return [entry.value for entry in entry_points(group=ENTRY_POINTS)]


def _import(source: str) -> None:
    """Import `MODULE`, or `MODULE:FUNCTION` as an entry point writes it."""
    if (here := str(Path.cwd())) not in sys.path:
        sys.path.append(here)
    if ":" not in source:
        import_module(source)
    elif (code := EntryPoint("", source, ENTRY_POINTS).load()) not in (
        plugin.code for plugin in _plugins.values()
    ):
        grader(code)


def _run_file(path: Path) -> None:
    path.stat()  # This says plainly if there is no such file.
    name = f"judge_service_plugin_{hashlib.sha256(bytes(path)).hexdigest()[:8]}"
    if not (spec := spec_from_file_location(name, path)) or not spec.loader:
        raise ImportError("this is not a Python file")
    if (folder := str(path.parent)) not in sys.path:  # It may import the files beside it.
        sys.path.append(folder)
    sys.modules[name] = module = module_from_spec(spec)
    spec.loader.exec_module(module)


def _source_hash(code: Callable[..., Any]) -> str:
    """The whole file counts, since a grader may call the other functions in it."""
    try:
        source = Path(inspect.getfile(inspect.unwrap(code))).read_bytes().replace(b"\r\n", b"\n")
    except (OSError, TypeError):  # It was typed into a notebook or a prompt.
        compiled = getattr(code, "__code__", None)
        source = repr(compiled and (compiled.co_code, compiled.co_consts, compiled.co_names)).encode()
    return hashlib.sha256(source).hexdigest()[:12]
