"""A reward function for TRL's trainers."""

import asyncio
import base64
import io
from collections.abc import Callable, Coroutine, Mapping, Sequence
from functools import partial
from os import PathLike
from pathlib import Path
from statistics import fmean
from typing import Any

from PIL.Image import Image

from judge_service.errors import InputError
from judge_service.integrations.backend import Backend, check_fallbacks, reward_or_raise
from judge_service.readers.rollouts import TARGET_NAMES, rollout_sample
from judge_service.reward import FLAGS, Fallback, OnError
from judge_service.rubric.catalog import RubricLike

_NOT_COLUMNS = ("completion_ids", "environments")
_IMAGE_COLUMNS = ("images", "image")

RewardFunction = Callable[..., Coroutine[Any, Any, list[float | None]]]


def reward_function(
    rubric: RubricLike,
    *,
    url: str | None = None,
    target: str | None = None,
    on_error: OnError | None = None,
    on_bad_output: Fallback = "lowest",
    **options: Any,
) -> RewardFunction:
    """Make an async reward function for a TRL trainer's `reward_funcs`.

    Args:
        rubric: A rubric's name or path, or the rubric itself.
        url: The address of a service to score through. By default, scoring is done in this process.
        target: The dataset's column of right answers. By default, the one named target, answer, solution
            or ground_truth.
        on_error: The reward of a sample that could not be scored: a number, "lowest" or "raise". By default
            it is None, which TRL takes as "not applicable".
        on_bad_output: The reward of an output that can never be scored, such as one too long to judge. By
            default it is the lowest score that the sample could get.
        **options: The keywords of `Scorer`. With a `url`, only those of `Client.score`.

    Returns:
        A function from prompts, completions and the dataset's columns to one reward for each completion.

    Raises:
        InputError: The rubric or an option is not valid.
    """
    check_fallbacks(on_error, on_bad_output)
    backend, name = Backend(rubric, url, options), _name(rubric)

    async def rewards(prompts: Sequence[Any], completions: Sequence[Any], **rest: Any) -> list[float | None]:
        columns = {
            key: values
            for key, values in rest.items()
            if isinstance(values, list) and len(values) == len(completions) and key not in _NOT_COLUMNS
        }
        column = _target_column(target, columns)
        samples = [
            _sample(prompt, completion, {key: values[index] for key, values in columns.items()}, column)
            for index, (prompt, completion) in enumerate(zip(prompts, completions, strict=True))
        ]
        if not options.get("no_images"):
            samples = await asyncio.to_thread(_with_images, samples)
        scores = await backend.scores(samples)
        if column is None and scores and all(scored.kind == "bad_sample" for scored in scores):
            raise InputError(f"{scores[0].reason}; if a column holds the targets, name it with target=")
        given = [reward_or_raise(scored, on_error, on_bad_output) for scored in scores]
        if scores and callable(log_metric := rest.get("log_metric")):
            for flag in FLAGS:
                log_metric(f"{name}/{flag}", fmean(scored.flag == flag for scored in scores))
        return [None if reward is None else float(reward.number) for reward in given]

    function = _Picklable(rewards)
    # TRL labels a reward's metrics with the name of the inner function. Older versions read the partial's.
    rewards.__name__ = function.__name__ = name
    keywords = {"url": url, "target": target, "on_error": on_error, "on_bad_output": on_bad_output, **options}
    function.rebuild = partial(reward_function, rubric, **keywords)
    return function


class _Picklable(partial[Coroutine[Any, Any, list[float | None]]]):
    """An async function that another process rebuilds from its arguments, without our connections."""

    __name__: str
    rebuild: Callable[[], RewardFunction]

    def __reduce__(self) -> Any:
        return self.rebuild, ()


def _name(rubric: RubricLike) -> str:
    if isinstance(rubric, str | PathLike):
        return Path(rubric).stem
    return str(rubric.get("name", "judge_service")) if isinstance(rubric, Mapping) else rubric.name


def _target_column(named: str | None, columns: dict[str, Any]) -> str | None:
    if named and named not in columns:
        raise InputError(f'the dataset has no column "{named}"; set target= to one of: {", ".join(columns)}')
    found = [named] if named else [name for name in TARGET_NAMES if name in columns]
    if len(found) > 1 and "target" not in found:
        raise InputError(f"the targets could be in {' or '.join(found)}; name one with target=")
    return found[0] if found else None


def _sample(prompt: Any, completion: Any, row: dict[str, Any], target_column: str | None) -> dict[str, Any]:
    # A conversation goes whole, with its tool calls and its thinking.
    return rollout_sample(completion or "", row[target_column] if target_column else None, row, prompt)


def _with_images(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Add PIL images as data URIs, from the prompt's parts or else the dataset's columns, for the judge."""
    uris: dict[int, str] = {}  # By identity, since a prompt's generations may share their images.

    def uri(image: Image) -> str:
        if id(image) not in uris:
            uris[id(image)] = _data_uri(image)
        return uris[id(image)]

    def encoded(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: encoded(item) for key, item in value.items()}
        if isinstance(value, list):
            return list(map(encoded, value))
        return uri(value) if isinstance(value, Image) else value

    for sample in samples:
        sample["output"] = encoded(sample["output"])  # A tool's result can hold an image.
        if images := _images_of(sample):
            sample |= {"input": _without_image_parts(sample["input"]), "images": [*map(uri, images)]}
    return samples


def _images_of(sample: dict[str, Any]) -> list[Image]:
    messages = sample["input"] if isinstance(sample["input"], list) else []
    in_prompt = [
        part.get("image") for message in messages for part in _parts(message) if _is_image_part(part)
    ]
    for given in (in_prompt, *map(sample["metadata"].get, _IMAGE_COLUMNS)):
        listed = given if isinstance(given, list) else [given]
        if images := [item for item in listed if isinstance(item, Image)]:
            return images
    return []


def _without_image_parts(prompt: Any) -> Any:
    if not isinstance(prompt, list):
        return prompt
    return [
        message | {"content": [part for part in parts if not _is_image_part(part)]}
        if (parts := _parts(message))
        else message
        for message in prompt
    ]


def _parts(message: Any) -> list[Any]:
    content = message.get("content") if isinstance(message, dict) else None
    return content if isinstance(content, list) else []


def _is_image_part(part: Any) -> bool:
    """A part that holds a PIL image, or only marks where a column's image goes."""
    if not isinstance(part, dict) or part.get("type") != "image":
        return False
    return not any(isinstance(part.get(key), str) for key in ("image", "url", "path"))


def _data_uri(image: Image) -> str:
    encoded = io.BytesIO()
    image.convert("RGBA" if image.has_transparency_data else "RGB").save(encoded, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
