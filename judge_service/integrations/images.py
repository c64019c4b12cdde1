"""A trainer's PIL images as data URIs, so that a judge sees what the policy saw."""

import base64
import io
from typing import Any

from PIL.Image import Image

_COLUMNS = ("images", "image")


def with_images(samples: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """They are taken from the prompt's parts, else from the dataset's columns in the metadata."""
    uris: dict[int, str] = {}  # by identity: a prompt's generations may share their images

    def uri(image: Image) -> str:
        if id(image) not in uris:
            uris[id(image)] = _data_uri(image)
        return uris[id(image)]

    return [
        sample | {"input": _without_places(sample["input"]), "images": [*map(uri, images)]}
        if (images := _images_of(sample))
        else sample
        for sample in samples
    ]


def _images_of(sample: dict[str, Any]) -> list[Image]:
    messages = sample["input"] if isinstance(sample["input"], list) else []
    in_prompt = [part.get("image") for message in messages for part in _parts(message) if _is_place(part)]
    for given in (in_prompt, *map(sample["metadata"].get, _COLUMNS)):
        listed = given if isinstance(given, list) else [given]
        if images := [each for each in listed if isinstance(each, Image)]:
            return images
    return []


def _without_places(prompt: Any) -> Any:
    if not isinstance(prompt, list):
        return prompt
    return [
        message | {"content": [part for part in parts if not _is_place(part)]}
        if (parts := _parts(message))
        else message
        for message in prompt
    ]


def _parts(message: Any) -> list[Any]:
    content = message.get("content") if isinstance(message, dict) else None
    return content if isinstance(content, list) else []


def _is_place(part: Any) -> bool:
    """A part that holds a PIL image, or only marks where a column's image goes."""
    if not isinstance(part, dict) or part.get("type") != "image":
        return False
    return not any(isinstance(part.get(key), str) for key in ("image", "url", "path"))


def _data_uri(image: Image) -> str:
    encoded = io.BytesIO()
    image.convert("RGBA" if image.has_transparency_data else "RGB").save(encoded, "PNG", compress_level=1)
    return "data:image/png;base64," + base64.b64encode(encoded.getvalue()).decode()
