"""Fetching an image, with a limit on its size and time, and a check of every redirect."""

import asyncio
import ssl
from collections.abc import Callable
from functools import cache

import httpx
from tenacity import retry, retry_if_exception_type, stop_after_attempt, wait_random_exponential

from judge_service.version import VERSION

DEADLINE_SECONDS = 60
MAX_REDIRECTS = 5


class _BusyError(OSError):
    pass


async def download(url: str, max_bytes: int, check_redirect: Callable[[str], None]) -> bytes:
    """Return the response's body, which is cut off a little past `max_bytes`.

    Any failure raises `OSError`.
    """
    try:
        async with asyncio.timeout(DEADLINE_SECONDS):
            return await _fetch(url, max_bytes, check_redirect)
    except TimeoutError:
        raise OSError(f"it took over {DEADLINE_SECONDS} s") from None
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise OSError(str(error) or type(error).__name__) from None


@retry(
    retry=retry_if_exception_type((httpx.TransportError, _BusyError)),
    stop=stop_after_attempt(3),
    wait=wait_random_exponential(0.3),
    reraise=True,
)
async def _fetch(url: str, max_bytes: int, check_redirect: Callable[[str], None]) -> bytes:
    headers = {"User-Agent": f"judge-service/{VERSION}", "Accept-Encoding": "identity"}
    async with httpx.AsyncClient(headers=headers, timeout=20, verify=certificates()) as client:
        for _ in range(MAX_REDIRECTS + 1):
            async with client.stream("GET", url) as response:
                if response.next_request is None:
                    return await _body(response, max_bytes)
                url = str(response.next_request.url)
            check_redirect(url)
    raise OSError(f"it redirects more than {MAX_REDIRECTS} times")


async def _body(response: httpx.Response, max_bytes: int) -> bytes:
    if (status := response.status_code) != 200:
        raise (_BusyError if status == 429 or status >= 500 else OSError)(f"its server answered {status}")
    body = bytearray()
    async for chunk in response.aiter_bytes():
        body += chunk
        if len(body) > max_bytes:
            break
    return bytes(body)


@cache
def certificates() -> ssl.SSLContext:
    return httpx.create_ssl_context()
