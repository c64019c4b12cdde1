"""A client for the file and batch APIs of OpenAI, Azure or a LiteLLM proxy."""

import os
import time
from contextlib import suppress
from itertools import count
from typing import Any
from urllib.parse import quote

from judge_service.errors import GradingError, InputError
from judge_service.judge.backends.batch_format import BATCH_PROVIDERS, CHAT_PATH
from judge_service.judge.backends.files import file_transport
from judge_service.judge.backends.live import load_litellm
from judge_service.judge.pipeline import Judge

FIRST_POLL_SECONDS = 0.25
LONGEST_POLL_SECONDS = 60.0
MAX_TRIES = 16  # The waits between them add up to nearly three minutes.
CLOCK_ERROR_SECONDS = 86_400
TAG = "judge_service"  # The metadata key by which we find one of our batches again.

# Azure keeps a file forever unless it has an expiry, and accepts only 500 files without one. The expiry may
# be from 14 to 30 days.
AZURE_EXPIRY = {"anchor": "created_at", "seconds": 30 * 86_400}
# Azure's guide uses this API version to set an expiry. It is newer than LiteLLM's default.
AZURE_API_VERSION = "2025-04-01-preview"


class BatchApiError(GradingError):
    """A request about a file or a batch failed. `status` is None if no answer came."""

    def __init__(self, problem: str, hint: str, status: int | None) -> None:
        super().__init__("judge_unavailable", problem, hint)
        self.status = status

    @property
    def is_refusal(self) -> bool:
        return self.status is not None and 400 <= self.status < 500 and self.status not in (408, 409, 499)


class BatchApi:
    """One judge's files and batches, through LiteLLM."""

    def __init__(self, judge: Judge) -> None:
        try:
            self.endpoint, transport = judge.endpoint, file_transport(judge)
        except GradingError as error:
            raise InputError(error.problem, error.hint) from None
        name, url, is_proxy = self.endpoint.name, self.endpoint.url, transport.provider == "litellm_proxy"
        if transport.provider not in BATCH_PROVIDERS:
            hint = "use an openai/, azure/ or litellm_proxy/ judge, or write the calls out with {requests}"
            raise InputError(f"batches cannot be sent to {name}", hint)
        # Given no address for a proxy, LiteLLM would upload the samples to OpenAI.
        if is_proxy and not (url := url or os.environ.get("LITELLM_PROXY_API_BASE")):
            raise InputError(f"{name} has no address", "set {JUDGE_URL}")
        self._arguments: dict[str, Any] = {
            "custom_llm_provider": transport.provider,
            "api_base": url,
            "api_key": transport.key,
            "max_retries": 0,  # A second try at creating a batch could create a second batch.
            "extra_headers": {"x-litellm-model": transport.bare_name} if is_proxy else None,
        }
        self._is_azure = transport.provider == "azure"
        if self._is_azure:
            self._arguments["api_version"] = os.environ.get("AZURE_API_VERSION") or AZURE_API_VERSION

    def once(self, function: str, **arguments: Any) -> Any:
        """Call one of LiteLLM's functions for files and batches. A failure is a `BatchApiError`."""
        try:
            if function == "list_batches" and self._arguments["extra_headers"]:
                return self._ask_proxy("GET", "batches", arguments)
            if function == "file_delete" and self._arguments["extra_headers"]:
                return self._ask_proxy("DELETE", f"files/{quote(arguments['file_id'], safe='')}")
            if function in ("create_batch", "retrieve_batch") and self._is_azure:
                return getattr(self._azure_client().batches, function.removesuffix("_batch"))(**arguments)
            return getattr(load_litellm(), function)(**self._arguments, **arguments)
        except Exception as error:
            status = getattr(getattr(error, "response", None), "status_code", None)
            said = self.endpoint.redact(str(error))
            problem = f"{self.endpoint.name} failed at {function} ({' '.join(said.split())[:300]})"
            if status is None and "credentials" in said.lower():
                status = 401
            hint = (
                "set JUDGE_API_KEY" if status in (401, 403) else "check {JUDGE_URL} and the provider's state"
            )
            raise BatchApiError(problem, hint, status) from None

    def patiently(self, function: str, tries: int = MAX_TRIES, **arguments: Any) -> Any:
        """Like `once`, but with retries. Use it only for a request that does no harm if it is made twice."""
        for number in range(tries - 1):
            try:
                return self.once(function, **arguments)
            except BatchApiError as error:
                if error.is_refusal and error.status != 429:
                    raise
            back_off(number)
        return self.once(function, **arguments)

    def upload(self, data: bytes) -> str:
        expiry = {"expires_after": AZURE_EXPIRY} if self._is_azure else {}
        try:
            file = self.patiently(
                "create_file", 4, file=("judge-service.jsonl", data), purpose="batch", **expiry
            )
        except BatchApiError as error:
            if error.status not in (404, 405, 501):
                raise
            hint = "check {JUDGE_URL}, or write the calls out with {requests}"
            raise InputError(f"the server of {self.endpoint.name} takes no batches", hint) from None
        for number in count():
            if file.status not in ("pending", "running"):  # Azure checks a file before it can be used.
                break
            back_off(number)
            file = self.patiently("file_retrieve", file_id=file.id)
        return str(file.id)

    def create(self, file_id: str, tag: str) -> str:
        """Start a batch on an uploaded file, and return its id."""
        expiry = {"output_expires_after": AZURE_EXPIRY} if self._is_azure else {}
        fields = {"endpoint": CHAT_PATH, "completion_window": "24h", "metadata": {TAG: tag}, **expiry}
        return str(self.once("create_batch", input_file_id=file_id, **fields).id)

    def delete(self, file_id: str) -> None:
        """Delete an uploaded file of samples from the provider. If that fails, the file is left to expire."""
        with suppress(BatchApiError):
            self.once("file_delete", file_id=file_id)

    def find(self, file_id: str, tag: str, submitted_at: float) -> str | None:
        """Return the id of the batch that was created from this file, if there is one.

        The provider lists the newest batches first, so the search stops when it reaches much older ones.
        """
        after: dict[str, Any] = {}
        while True:
            page = self.patiently("list_batches", limit=100, **after)
            page = page if isinstance(page, dict) else page.model_dump()
            for batch in (batches := page["data"]):
                if batch.get("input_file_id") == file_id or (batch.get("metadata") or {}).get(TAG) == tag:
                    return str(batch["id"])
            is_last = not (batches and page.get("has_more"))
            if is_last or batches[-1]["created_at"] < submitted_at - CLOCK_ERROR_SECONDS:
                return None
            after = {"after": batches[-1]["id"]}

    def _azure_client(self) -> Any:
        """Return a client that calls Azure directly.

        LiteLLM's own model of a batch rejects the nulls that Azure sends, for example in the counts of a
        failed batch.
        """
        from litellm.llms.azure.common_utils import BaseAzureLLM, get_azure_credentials

        given = get_azure_credentials(
            *(self._arguments[name] for name in ("api_base", "api_key", "api_version"))
        )
        return BaseAzureLLM().get_azure_openai_client(
            given.api_key, given.api_base, given.api_version, litellm_params={"max_retries": 0}
        )

    def _ask_proxy(self, method: str, path: str, query: dict[str, Any] | None = None) -> Any:
        """Send a request directly to a LiteLLM proxy.

        LiteLLM's own functions for listing and deleting drop the header that the proxy uses to choose the
        model's account.
        """
        import httpx

        given = self._arguments
        headers = given["extra_headers"] | {"Authorization": f"Bearer {given['api_key']}"}
        url = f"{given['api_base'].rstrip('/')}/{path}"
        return httpx.request(method, url, params=query, headers=headers, timeout=60).raise_for_status().json()


def back_off(number: int) -> None:
    time.sleep(min(FIRST_POLL_SECONDS * 1.5 ** min(number, 20), LONGEST_POLL_SECONDS))
