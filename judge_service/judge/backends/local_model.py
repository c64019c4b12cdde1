"""Which GGUF files a `local` judge names, what identifies them, and downloading them."""

import hashlib
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge_service.errors import GradingError, InputError

DEFAULT_MODEL = "Qwen/Qwen3-4B-GGUF/Qwen3-4B-Q4_K_M.gguf"
VISION_MODEL = "Qwen/Qwen3-VL-4B-Instruct-GGUF/Qwen3VL-4B-Instruct-Q4_K_M.gguf+mmproj"
GIVE_A_PROJECTOR = f"give a vision model with its projector, as in local:{VISION_MODEL}"
BAR_STEPS = 20

_ON_THE_HUB = re.compile(r"(\w[\w.-]*/\w[\w.-]*)/((?:\w[\w.+-]*/)*\w[\w.+-]*\.gguf)")
_WITH_PROJECTOR = re.compile(r"(.+\.gguf)\+(.+\.gguf|mmproj)")


@dataclass(frozen=True)
class ModelFile:
    path: Path

    def identity(self, home: Path) -> str:
        """Return the hash of the file.

        Hashing takes seconds, so the result is reused until the file changes.
        """
        stat = self.path.stat()
        memo = f"hash-{stat.st_ino}-{stat.st_size}-{stat.st_mtime_ns}-{stat.st_ctime_ns}"
        with suppress(OSError, UnicodeError):
            if re.fullmatch("[0-9a-f]{64}", digest := memo_path(home, memo).read_text()):
                return digest
        with self.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256").hexdigest()
        with suppress(OSError):
            memo_path(home, memo).write_text(digest)
        return digest

    def fetch(self) -> Path:
        return self.path


@dataclass(frozen=True)
class HubFile:
    repository: str
    file: str

    def identity(self, home: Path) -> str:
        """Return the file's name, so that cached verdicts can be read without downloading the file.

        The name is enough because a file that has been downloaded is never refreshed.
        """
        return f"{self.repository}/{self.file}"

    def fetch(self) -> Path:
        import huggingface_hub as hub

        if isinstance(kept := hub.try_to_load_from_cache(self.repository, self.file), str):
            return Path(kept)
        with _downloading(self.file, self.repository):
            size = hub.get_hf_file_metadata(hub.hf_hub_url(self.repository, self.file)).size or 0
            _note(f"Downloading {self.file} ({_amount(size)}) once, into {hub.constants.HF_HUB_CACHE}.")
            return Path(hub.hf_hub_download(self.repository, self.file, tqdm_class=_bar()))


@dataclass(frozen=True)
class HubProjector:
    """The projector that a repository on Hugging Face holds, whatever its name."""

    repository: str
    home: Path

    def identity(self, home: Path) -> str:
        return f"{self.repository}/mmproj"

    def fetch(self) -> Path:
        """Find and download the projector.

        Its name is remembered, so that later runs get the same file and need no network.
        """
        import huggingface_hub as hub

        memo, name = f"mmproj-{self.repository.replace('/', '--')}", ""
        with suppress(OSError, UnicodeError):
            name = memo_path(self.home, memo).read_text(encoding="utf-8")
        if not name:
            with _downloading("mmproj", self.repository):
                names = _projectors(hub.list_repo_files(self.repository))
            if not names:
                hint = "choose a vision model, or name its projector after the +"
                raise GradingError("judge_unavailable", f"{self.repository} has no mmproj file", hint)
            # A repository has one projector for each precision. Prefer 16-bit floats, which every machine can
            # run.
            name = min(names, key=lambda name: (not re.search(r"(?i)[\W_]fp?16", name), name))
            with suppress(OSError):
                memo_path(self.home, memo).write_text(name, encoding="utf-8")
        return HubFile(self.repository, name).fetch()


@dataclass(frozen=True)
class LocalModel:
    """A chat model and, for a vision model, the projector that turns images into tokens."""

    weights: ModelFile | HubFile
    projector: ModelFile | HubFile | HubProjector | None = None

    def identity(self, home: Path) -> str:
        return "+".join(file.identity(home) for file in (self.weights, self.projector) if file)


def find_model(name: str, home: Path) -> LocalModel:
    """Find the files of a local judge, without downloading any.

    Args:
        name: `MODEL.gguf`, `MODEL.gguf+PROJECTOR.gguf`, or `MODEL.gguf+mmproj` for the projector beside it.
        home: The folder in which notes about models are kept.

    Raises:
        InputError: If a name is neither a GGUF file here nor the name of one on Hugging Face.
    """
    if not (both := _WITH_PROJECTOR.fullmatch(name)):
        return LocalModel(_find_file(name))
    weights, projector = _find_file(both[1]), both[2]
    is_beside = projector == Path(projector).name and not Path(projector).is_file()
    if not is_beside:
        return LocalModel(weights, _find_file(projector))
    if isinstance(weights, HubFile):
        at = weights.repository
        return LocalModel(
            weights, HubProjector(at, home) if projector == "mmproj" else HubFile(at, projector)
        )
    # Do not use the resolved path, because in Hugging Face's cache it points into the folder of blobs.
    folder = _expanded(both[1]).parent
    if projector == "mmproj":
        found = _projectors(path.name for path in folder.iterdir())
        if len(found) != 1:
            problem = f"local:{name}: {folder} has {len(found)} mmproj files"
            raise InputError(problem, "name the model's own projector after the +")
        (projector,) = found
    return LocalModel(weights, _find_file(str(folder.absolute() / projector)))


def _projectors(names: Iterable[str]) -> list[str]:
    return [name for name in names if "mmproj" in name.lower() and name.endswith(".gguf")]


def _expanded(name: str) -> Path:
    return Path(os.path.expanduser(name))  # noqa: PTH111  (pathlib's raises for an unknown user)


@contextmanager
def _downloading(file: str, repository: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        said = " ".join(str(error).split())[:200]
        raise GradingError(
            "judge_unavailable",
            f"{file} is no file here, and cannot be downloaded from {repository} on Hugging Face ({said})",
            "check the name, the network and HF_TOKEN, or give a file with local:PATH.gguf",
        ) from None


def _find_file(name: str) -> ModelFile | HubFile:
    """Find a model file. A local file takes precedence over one on Hugging Face."""
    path = _expanded(name)
    try:
        with path.open("rb") as file:
            if file.read(4) == b"GGUF":
                return ModelFile(path.resolve())
        problem = "it is not a GGUF file"
    except OSError as error:
        if isinstance(error, FileNotFoundError) and (on_the_hub := _ON_THE_HUB.fullmatch(name)):
            return HubFile(*on_the_hub.groups())
        problem = str(error.strerror).lower() if name else "the path is missing"
    raise InputError(f"local:{name}: {problem}; write local, local:PATH.gguf or local:OWNER/REPO/FILE.gguf")


def memo_path(home: Path, name: str) -> Path:
    """The path of a small note about a local model. Losing one does no harm."""
    home.mkdir(mode=0o700, parents=True, exist_ok=True)
    (home / "local").mkdir(exist_ok=True)
    return home / "local" / name


def _bar() -> Any:
    from tqdm import tqdm  # type: ignore[import-untyped]

    class Bar(tqdm):  # type: ignore[misc]
        """A progress bar that prints whole lines, which also show in a log and above the run's own bar."""

        shown = -1

        def display(self, *_: Any, **__: Any) -> None:
            if self.total and (step := int(BAR_STEPS * self.n / self.total)) > self.shown:
                self.shown = step
                _note(f"[{'#' * step:{BAR_STEPS}}] {_amount(self.n)} of {_amount(self.total)}")

        def close(self) -> None:
            self.display()

    return Bar


def _amount(size: float) -> str:
    return f"{size / 1e9:.2f} GB" if size >= 1e9 else f"{size / 1e6:.1f} MB"


def _note(text: str) -> None:
    print(text, file=sys.stderr, flush=True)
