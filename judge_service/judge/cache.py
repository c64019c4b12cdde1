"""The verdict cache, and its export to a file.

Only valid verdicts are kept, each as a checksum followed by JSON. A verdict that belongs to an owner has the
owner's name on a second line, and is a cache miss for other owners. The first verdict for a call is stored
under the call's key. An owner who may not see that verdict stores their own under `KEY@OWNER`.
"""

import hashlib
import json
import re
from collections.abc import Iterable, Iterator
from copy import copy
from functools import lru_cache
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self, cast

from pydantic import BaseModel, Field, ValidationError

from judge_service.errors import InputError
from judge_service.files import open_text, write_whole
from judge_service.judge.accounts import NO_ACCOUNT, Account
from judge_service.judge.prompts.prompt import Prompt
from judge_service.judge.weights import StoreOfWeights, without_weights
from judge_service.result import Omittable, Result, Verdict
from judge_service.settings import Asking, Settings
from judge_service.store import Store, open_store

CACHE_FORMAT = 1
KEY = re.compile(r"v\d+:[0-9a-f]{64}")

_CHECKSUM_LENGTH = 16
# The settings that `_sampling` does not count among the newer ones. Each either has its own place in the
# cache key, or only decides which prompts are sent.
_NOT_NEWER = {"temperature", "max_tokens", "repeats", "split", "marks", "escalate", "escalate_below"}


def cache_key(prompt: Prompt, identity: str, asking: Asking, repeat: int) -> str:
    """Return a hash of what the judge was asked. Weights, API keys and limits do not affect it."""
    scales = [[name, float(scale.top), scale.level_names] for name, scale in prompt.criteria.items()]
    images = [image.digest for image in prompt.images]
    # The pattern and the lowest marks decide how the reply is read, and the prompt's text does not contain
    # them.
    if own := prompt.question.own_words:
        scales.append([own.pattern, *(float(scale.min) for scale in prompt.criteria.values())])
    head = json.dumps(
        [identity, _sampling(asking), scales, prompt.whole_marks, images, repeat, len(prompt.system)]
    )
    return f"v{CACHE_FORMAT}:{hashlib.sha256((head + prompt.system + prompt.user).encode()).hexdigest()}"


@lru_cache(maxsize=64)
def _sampling(asking: Asking) -> list[Any]:
    """Return the sampling settings that go into a cache key.

    A setting that cache format 1 did not have is included only if it differs from its default, so that older
    keys stay valid.
    """
    newer = asking.model_dump(exclude_defaults=True, exclude=_NOT_NEWER)
    return [
        float(asking.temperature),
        asking.max_tokens,
        *([json.dumps(newer, sort_keys=True)] if newer else []),
    ]


class Entry(NamedTuple):
    """A cached verdict with the key of its call. `owner` is empty if everybody may use the verdict."""

    key: str
    verdict: Verdict
    owner: str = ""


class VerdictCache:
    """Stores and looks up verdicts.

    Every verdict that it returns has its `cache_key` set, so that a run's results can be exported.
    """

    def __init__(self, settings: Settings) -> None:
        self.store = open_store(settings, "cache")

    def for_weights(self, weights: str | None) -> Self:
        """Return a view of the cache for these model weights, or the whole cache if they are not known."""
        if weights is None:
            return self
        view = copy(self)
        view.store = cast(Store, StoreOfWeights(self.store, weights))
        return view

    def get(self, key: str, account: Account = NO_ACCOUNT) -> Verdict | None:
        """Return the cached verdict, if this account may see it. A damaged entry counts as a miss."""
        for stored_key in (_owners_key(key, account), key) if account.owner else (key,):
            entry = _decode(stored_key, self.store.get(stored_key))
            if entry and account.sees_verdicts_of(entry.owner):
                return entry.verdict
        return None

    def add(self, key: str, verdict: Verdict, account: Account = NO_ACCOUNT) -> Verdict:
        """Store the verdict unless another process has stored one first, and return the one that is kept."""
        body = verdict.model_dump_json(exclude={"cache_key"})
        body += f"\n{account.owner}" if account.owner else ""
        entry = self._add(key, body.encode())
        if not account.sees_verdicts_of(entry.owner):
            entry = self._add(_owners_key(key, account), body.encode())
        return entry.verdict

    def check_writable(self) -> None:
        """Raise `StoreError` if the cache cannot be written, so that we find out before paying for a call."""
        self.store.put("format", str(CACHE_FORMAT).encode())

    def entries(self, *, of_all_weights: bool = False) -> Iterator[Entry]:
        """Yield each owner's most recently used verdict for each call.

        With `of_all_weights`, the verdicts of all model weights are included, so a call can appear more than
        once.
        """
        for stored_key, value in self.store.items():
            if entry := _decode(without_weights(stored_key) if of_all_weights else stored_key, value):
                yield entry

    def _add(self, stored_key: str, body: bytes) -> Entry:
        value = _checksum(stored_key, body) + body
        if held := _decode(stored_key, self.store.add(stored_key, value)):
            return held
        self.store.put(stored_key, value)  # Overwrite the damaged entry.
        return _parse(stored_key, body)


def _owners_key(key: str, account: Account) -> str:
    return f"{key}@{account.owner}"


def _checksum(stored_key: str, body: bytes) -> bytes:
    return hashlib.sha256(stored_key.encode() + body).hexdigest()[:_CHECKSUM_LENGTH].encode()


def _decode(stored_key: str, value: bytes | None) -> Entry | None:
    if value is None or value[:_CHECKSUM_LENGTH] != _checksum(stored_key, value[_CHECKSUM_LENGTH:]):
        return None
    try:
        return _parse(stored_key, value[_CHECKSUM_LENGTH:])
    except ValidationError:
        return None


def _parse(stored_key: str, body: bytes) -> Entry:
    key, (verdict, _, owner) = stored_key.partition("@")[0], body.partition(b"\n")
    return Entry(
        key, Verdict.model_validate_json(verdict).model_copy(update={"cache_key": key}), owner.decode()
    )


class _Line(BaseModel):
    format_version: Literal[1]
    key: str = Field(pattern=f"^{KEY.pattern}$")
    verdict: Verdict
    owner: Omittable[str] = None


def entries_behind(results: Iterable[Result], cache: VerdictCache) -> Iterator[Entry]:
    """Yield the verdicts that these results are based on.

    Each is yielded once, and without its owner, because the verdicts are going to be shared.

    Raises:
        InputError: A verdict cannot be found, or the results have two different verdicts for one call.
    """
    digests: dict[str, int] = {}
    for key, verdict in _keyed_verdicts(results, cache):
        digest = hash(_content(verdict))
        if key not in digests:
            digests[key] = digest
            yield Entry(key, verdict)
        elif digests[key] != digest:
            raise InputError(
                f"these results have different verdicts of {verdict.model} on one call, as happens when its "
                "weights change, and one file can reproduce only one of them",
                "export each run to a file of its own, and score again any run during which they changed",
            )


def _keyed_verdicts(results: Iterable[Result], cache: VerdictCache) -> Iterator[tuple[str, Verdict]]:
    """Yield each verdict in the results together with the cache key of its call.

    A verdict carries its own key, except in results written by early releases. Those verdicts are looked up
    in the cache by their content, so that we never export text that the results do not contain.
    """
    keyless: set[str] = set()
    for result in results:
        for metric in result.metrics.values():
            for verdict in (metric.evidence and metric.evidence.verdicts) or ():
                if verdict.cache_key is None:
                    keyless.add(_content(verdict))
                else:
                    yield verdict.cache_key, verdict
    missing = set(keyless)
    for key, verdict, _ in cache.entries(of_all_weights=True) if keyless else ():
        if (content := _content(verdict)) in keyless:
            missing.discard(content)
            yield key, verdict
    if missing:
        raise InputError(
            f"{cache.store.place} lacks {len(missing):,} of the verdicts in these results",
            "export with the JUDGE_HOME or JUDGE_DATABASE_URL that scored them, or score them again",
        )


def export_verdicts(entries: Iterable[Entry], path: Path) -> int:
    """Write the verdicts to a file, completely or not at all, and return how many were written."""
    count = 0
    with write_whole(path) as file:
        for key, verdict, owner in entries:
            line = _Line(format_version=1, key=key, verdict=_as_given(verdict), owner=owner or None)
            file.write(line.model_dump_json() + "\n")
            count += 1
    return count


def import_verdicts(cache: VerdictCache, path: Path) -> tuple[int, int]:
    """Add the verdicts in an exported file to the cache.

    Return how many verdicts the file has, and for how many of them the cache keeps a different verdict that
    it already had. The whole file is validated before anything is imported.
    """
    count, differing = sum(1 for _ in _lines(path)), 0
    for line in _lines(path):
        kept = cache.add(line.key, line.verdict, Account(line.owner) if line.owner else NO_ACCOUNT)
        differing += _content(kept) != _content(line.verdict)
    return count, differing


def _as_given(verdict: Verdict) -> Verdict:
    """The verdict as the judge gave it, without what a run adds to it."""
    return verdict.model_copy(update={"cache_key": None, "escalated": None})


def _content(verdict: Verdict) -> str:
    return _as_given(verdict).model_dump_json()


def _lines(path: Path) -> Iterator[_Line]:
    with path.open("rb") as file, open_text(file, str(path)) as text:
        try:
            for number, line in enumerate(text, 1):
                if line.strip():
                    yield _parse_line(line, f"{path}:{number}")
        except UnicodeError:
            raise InputError(f"{path} is damaged or cut short; copy it again") from None


def _parse_line(line: str, place: str) -> _Line:
    try:
        return _Line.model_validate_json(line)
    except ValidationError as error:
        problems = [(problem["type"], problem["loc"]) for problem in error.errors()]
        if ("literal_error", ("format_version",)) in problems:
            raise InputError(f"{place}: this is from a newer judge-service; upgrade to import it") from None
        raise InputError(f"{place}: this is no verdict; give a whole file from `cache export`") from None
