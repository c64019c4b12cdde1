"""The service's own settings: who may call it, what they may choose, and how much they may ask."""

import json
import re
from typing import Annotated, Any

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    ValidationError,
    ValidationInfo,
    ValidatorFunctionWrapHandler,
    field_validator,
)
from pydantic_settings import NoDecode

from judge_service.settings import Commas, Dollars, Settings

MIB = 2**20

_OWNER_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9_.-]{0,63}")
_OWNERS_FORM = 'write it as {"ada": {"keys": ["KEY"], "budget": 20, "share": 0.5}}'


def _check_key(key: SecretStr) -> SecretStr:
    text = key.get_secret_value()
    if not (text and text.isascii() and text.isprintable()):
        raise ValueError("a key must be printable ASCII; make one with `openssl rand -hex 24`")
    return key


Key = Annotated[SecretStr, AfterValidator(_check_key)]


class Owner(BaseModel):
    """A team or person with keys, jobs and rubrics of their own."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    keys: Annotated[tuple[Key, ...], Commas]
    budget: Dollars | None = None
    share: float = Field(1, gt=0, le=1)  # The owner's fraction of each judge's concurrency.


class ServiceSettings(Settings):
    """Each is read from `JUDGE_` and its name in capitals. Limits hold for each process."""

    service_keys: Annotated[tuple[Key, ...], NoDecode, Commas] = ()
    owners: Annotated[dict[str, Owner], NoDecode] = Field(default_factory=dict)
    share_cache: bool = False  # Whether owners may use each other's cached verdicts.
    allow_no_keys: bool = False
    listed_models: Annotated[tuple[str, ...], NoDecode, Commas] = Field((), repr=False)
    image_hosts: Annotated[tuple[str, ...], NoDecode, Commas] = ()

    max_body_bytes: PositiveInt = 32 * MIB
    max_held_bytes: PositiveInt = 256 * MIB  # The limit on all the request bodies in flight together.
    max_body_pause_seconds: PositiveFloat = 30
    max_header_seconds: PositiveFloat = 10
    max_batch_samples: PositiveInt = 1_000
    max_request_calls: PositiveInt = 5_000
    max_queue: PositiveInt = 256  # The most requests that may be in flight for one judge.
    max_upload_bytes: PositiveInt = 256 * MIB
    max_job_samples: PositiveInt = 1_000_000
    max_job_calls: PositiveInt = 1_000_000

    @property
    def has_keys(self) -> bool:
        return bool(self.service_keys or self.owners)

    @field_validator("owners", mode="wrap")
    @classmethod
    def _check_owners(cls, given: Any, validate: ValidatorFunctionWrapHandler, info: ValidationInfo) -> Any:
        """Parse and validate the owners.

        Error messages never repeat a name unless it is known to be an owner's, because it could be a key in
        the wrong place.
        """
        try:
            owners = validate(json.loads(given) if isinstance(given, str) else given)
        except json.JSONDecodeError as error:
            raise ValueError(f"it is not JSON ({error}); {_OWNERS_FORM}") from None
        except ValidationError as error:
            problem = error.errors()[0]
            field = next((f"`{key}`: " for key in problem["loc"][1:2] if key in Owner.model_fields), "")
            message = problem["msg"].removeprefix("Value error, ").replace("Input should", "it must")
            raise ValueError(f"{field}{message}; {_OWNERS_FORM}") from None
        if not all(map(_OWNER_NAME.fullmatch, owners)):
            raise ValueError("an owner's name may have up to 64 ASCII letters, digits, dots, _ and -")
        taken = set(info.data.get("service_keys", ()))
        for name, owner in owners.items():
            if taken & set(owner.keys):
                raise ValueError(f"a key of {name} is also another owner's or a plain one; give each its own")
            taken |= set(owner.keys)
        return owners

    @field_validator("image_hosts")
    @classmethod
    def _check_hosts(cls, hosts: tuple[str, ...]) -> tuple[str, ...]:
        if any("/" in host or "*" in host for host in hosts):
            raise ValueError("give each host's whole name alone, such as images.example.com or minio:9000")
        return tuple(host.lower() for host in hosts)
