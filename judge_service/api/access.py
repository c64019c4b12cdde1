"""Deciding who may call the service.

If keys are set, a caller needs one. Otherwise only programs and pages on this machine may call.
"""

import base64
import hashlib
import hmac
import ipaddress
from collections.abc import Mapping
from functools import lru_cache
from urllib.parse import urlsplit

from starlette.types import Scope

from judge_service.api.problems import ProblemError
from judge_service.api.service_settings import ServiceSettings

Headers = Mapping[bytes, bytes]

PROBES = ("/healthz", "/readyz")
PAGE_FILES = "/workbench/"


class Access:
    def __init__(self, settings: ServiceSettings) -> None:
        owned = [(key, name) for name, owner in settings.owners.items() for key in owner.keys]
        keys = [*((key, None) for key in settings.service_keys), *owned]
        self._digests = [(_digest(key.get_secret_value().encode()), owner) for key, owner in keys]
        self._owners = settings.owners.keys()
        self._has_keys = settings.has_keys
        self._local_only = not (settings.has_keys or settings.allow_no_keys)

    def check(self, scope: Scope, headers: Headers) -> str | None:
        """Return the owner that the request acts as, if any. Raise `ProblemError` if access is denied."""
        if self._local_only and not _is_local(headers.get(b"host", b""), (scope.get("server") or [""])[0]):
            raise ProblemError(
                403,
                "without keys this service answers only to localhost, 127.0.0.1 and [::1]; "
                "call it by one of these, or set JUDGE_SERVICE_KEYS",
            )
        if _is_from_another_site(headers):
            raise ProblemError(403, "a web page from another origin may not call this service")
        if not self._has_keys or _is_public(path := scope["path"]):
            return None
        if not (matches := self._owners_of_key(headers)):
            # A Basic challenge makes a browser ask for a password. That suits /docs, but not the API calls
            # that a page makes.
            scheme = "Bearer" if path.startswith("/v1/") else "Basic"
            raise ProblemError(
                401,
                "the key is missing or wrong; send it as Authorization: Bearer KEY, or as a Basic password",
                {"WWW-Authenticate": f'{scheme} realm="judge-service"'},
            )
        # A plain key, which belongs to no owner, has every right and so may act as any owner.
        owner, named = matches[0], headers.get(b"judge-owner", b"").decode("latin-1")
        if named and (named not in self._owners or owner not in (None, named)):
            raise ProblemError(
                403, "Judge-Owner: this key may not act as that owner, or there is none so named"
            )
        return named or owner

    def _owners_of_key(self, headers: Headers) -> list[str | None]:
        """Return the owners whose key matches the request's.

        We compare digests, and always all of them, so that the time taken reveals nothing about a key, not
        even its length.
        """
        given = _digest(_key_in(headers.get(b"authorization", b"")))
        return [owner for digest, owner in self._digests if hmac.compare_digest(given, digest)]


def is_loopback(host: str) -> bool:
    """Return whether the host is a loopback address.

    This looks only at how the host is spelled, because anyone can make a name resolve to 127.0.0.1.
    """
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=64)
def _is_local(host_header: bytes, own_address: str) -> bool:
    try:
        name = urlsplit("//" + host_header.decode("latin-1")).hostname or ""
    except ValueError:
        return False
    return is_loopback(name) and is_loopback(own_address)


def _is_from_another_site(headers: Headers) -> bool:
    """Return whether a page from another site made the request.

    Following a link does not count. Only browsers send the headers that are checked here, and a page cannot
    forge them.
    """
    if site := headers.get(b"sec-fetch-site"):
        followed = headers.get(b"sec-fetch-dest") == b"document" and b"origin" not in headers
        return site not in (b"same-origin", b"none") and not followed
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2].lower() != headers.get(b"host", b"?").lower()


def _is_public(path: str) -> bool:
    return path == "/" or path in PROBES or path.startswith(PAGE_FILES)


def _key_in(authorization: bytes) -> bytes:
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"basic":
        try:
            return base64.b64decode(value).partition(b":")[2]
        except ValueError:
            return b""
    return value.strip() if scheme.lower() == b"bearer" else b""


def _digest(key: bytes) -> bytes:
    return hashlib.sha256(key).digest()
