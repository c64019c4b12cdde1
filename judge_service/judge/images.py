"""Loading a sample's images, from files, data URIs or the web, and making them fit to send."""

import asyncio
import base64
import hashlib
import io
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import TYPE_CHECKING, cast
from urllib.parse import unquote, urlsplit

from judge_service.errors import GradingError
from judge_service.execution.policy import IMAGES

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MAX_IMAGES = 16
MAX_BYTES = 32 * 2**20
MAX_PIXELS = 50_000_000
LONGEST_SIDE = 1568  # Providers shrink any larger image themselves.
FAINT = 24  # An image looks blank if its shades differ by no more than this, out of 255.
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF")  # JPEG also covers MPO files.

_HINT = "give a folder of local copies with {images}, or judge the text alone with {no_images}"
_NO_FILES_HINT = "send another image, or judge the text alone with {no_images}"


@dataclass(frozen=True)
class Image:
    source: str = field(repr=False)
    data: bytes = field(repr=False)
    digest: str

    @cached_property
    def data_uri(self) -> str:
        """The image as a data URI, turned upright, made opaque and scaled down."""
        try:
            return _encode(self.data)
        except Exception as error:  # Pillow's decoders can raise almost any exception on a damaged file.
            unknown = type(error).__name__ == "UnidentifiedImageError"
            cause = f"it is none of {', '.join(FORMATS)}" if unknown else str(error)
            raise _failure(self.source, cause, _NO_FILES_HINT) from None

    async def prepare(self) -> None:
        """Compute `data_uri` off the event loop.

        Only a few images are decoded at once, because a single one can take 200 MB.
        """
        await asyncio.get_running_loop().run_in_executor(IMAGES.threads, lambda: self.data_uri)


@dataclass(frozen=True)
class ImageAccess:
    """Where images may be loaded from, in addition to data URIs.

    A path must be inside `folder` or `copies`. A file in `copies` is used in place of a URL that has the same
    file name. `hosts` lists the hosts that URLs may point to, and None allows any host.
    """

    folder: Path | None = None
    copies: Path | None = None
    hosts: frozenset[str] | None = None

    def check(self, source: str) -> None:
        """Raise an error if the source is not allowed, without reading or fetching it."""
        if source.startswith("data:"):
            return
        if not _is_url(source):
            if self.folder is None and self.copies is None:
                raise _failure(source, "a path is not allowed here", "send a data URI")
        elif self.hosts is not None and not _host_names(source) & self.hosts:
            raise _failure(
                source, "its host is not listed", "send a data URI, or ask the operator to list it"
            )

    async def load(self, sources: Sequence[str]) -> tuple[Image, ...]:
        if len(sources) > MAX_IMAGES:
            raise GradingError(
                "bad_image", f"the sample has {len(sources)} images; give at most {MAX_IMAGES}"
            )
        return tuple([await self._load(source) for source in sources])

    async def _load(self, source: str) -> Image:
        from judge_service.judge.download import download  # Imported late because its own imports are slow.

        self.check(source)
        try:
            data = await asyncio.to_thread(self._read, source)
            if data is None:
                data = await download(source, MAX_BYTES, self._check_redirect)
            if len(data) > MAX_BYTES:
                raise ValueError(f"it is over {MAX_BYTES // 2**20} MB")
        except (OSError, ValueError) as error:
            raise _failure(
                source, str(error), _HINT if self.folder or self.copies else _NO_FILES_HINT
            ) from None
        return Image(source, data, await asyncio.to_thread(lambda: hashlib.sha256(data).hexdigest()))

    def _check_redirect(self, url: str) -> None:
        if not _is_url(url):
            raise ValueError("it redirects to something that is no web address")
        self.check(url)

    def _read(self, source: str) -> bytes | None:
        """Return the bytes of a data URI or a file, or None for a URL that has no local copy."""
        if source.startswith("data:"):
            header, _, payload = source.partition(",")
            if not header.endswith(";base64"):
                raise ValueError("a data URI must look like data:image/png;base64,...")
            return base64.b64decode(payload + "==")
        if _is_url(source):
            name = PurePosixPath(urlsplit(source).path).name
            places = [(self.copies, name), (self.copies, unquote(name))]
        else:
            relative = source.replace("\\", "/")
            places = [(self.copies, relative), (self.folder, relative), (self.copies, Path(relative).name)]
        for folder, name in places:
            if (
                folder
                and (path := (folder / name).resolve()).is_relative_to(folder.resolve())
                and path.is_file()
            ):
                with path.open("rb") as file:
                    return file.read(MAX_BYTES + 1)
        if _is_url(source):
            return None
        raise ValueError("no such file lies inside the input's folder or the images folder")


def _encode(data: bytes) -> str:
    from PIL import Image as Pillow
    from PIL import ImageOps

    with Pillow.open(io.BytesIO(data), formats=FORMATS) as source:
        if source.width * source.height > MAX_PIXELS:
            raise ValueError(f"it has {source.width}x{source.height} pixels, and the limit is {MAX_PIXELS:,}")
        # PNG keeps drawings and text sharp.
        kind = "jpeg" if source.format in ("JPEG", "MPO", "WEBP") else "png"
        source.draft("RGB", (LONGEST_SIDE, LONGEST_SIDE))
        picture = ImageOps.exif_transpose(source)
    if picture.mode.startswith("I;16"):  # A plain conversion would clip a 16-bit image to white.
        picture = picture.convert("I").point(lambda value: value / 256)
    elif picture.mode in ("I", "F"):
        # A 32-bit TIFF does not say which value is white, so guess that from the brightest pixel.
        highest = cast("float", picture.getextrema()[1])
        factor = 255 / next((white for white in (1, 255, 65_535) if highest <= white), highest)
        picture = picture.point(lambda value: value * factor)
    picture = picture.convert("RGBA")
    picture.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    flat = _flatten(picture, "white")
    if _looks_blank(flat) and not _looks_blank(on_black := _flatten(picture, "black")):
        flat = on_black
    encoded = io.BytesIO()
    flat.save(encoded, kind, quality=90)
    if kind == "png" and encoded.tell() > 3 * 2**20:  # Some providers accept at most 5 MB of base64.
        kind, encoded = "jpeg", io.BytesIO()
        flat.save(encoded, kind, quality=90)
    return f"data:image/{kind};base64,{base64.b64encode(encoded.getvalue()).decode()}"


def _flatten(picture: "Picture", background: str) -> "Picture":
    from PIL import Image as Pillow

    flat = Pillow.new("RGB", picture.size, background)
    flat.paste(picture, mask=picture)
    return flat


def _looks_blank(picture: "Picture") -> bool:
    ranges = cast("tuple[tuple[int, int], ...]", picture.getextrema())
    return all(high - low <= FAINT for low, high in ranges)


def _is_url(source: str) -> bool:
    return source[:8].lower().startswith(("http://", "https://"))


def _host_names(url: str) -> set[str]:
    """Return the URL's host with and without its port, as parsed by the library that will fetch it."""
    import httpx

    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL:
        return set()
    return {parsed.host, f"{parsed.host}:{parsed.port or (443 if parsed.scheme == 'https' else 80)}"}


def _label(source: str) -> str:
    """Name an image in a message. A URL's query is left out, because it can contain a signature."""
    return "in a data URI" if source.startswith("data:") else f'"{source.partition("?")[0][:200]}"'


def _failure(source: str, cause: str, hint: str = _HINT) -> GradingError:
    return GradingError("bad_image", f"the image {_label(source)} cannot be loaded: {cause}", hint)
