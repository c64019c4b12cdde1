"""Failed generations that were saved as replies, and notes on rows that may make a score wrong."""

import re

from judge_service.readers.layouts.base import Draft, failed
from judge_service.sample import Sample

_WATCHED_IDS = 1000  # ids that start again for each subject come back to the first ones
# The words of VLMEvalKit, of OpenAI's and Anthropic's clients, and of LiteLLM.
_FAILURE = re.compile(
    r"Failed to obtain answer via API|(?:Error: )?Error code: [45]\d\d - |litellm\.\w+Error: "
)
_LIKE_A_FAILURE = re.compile(
    r"[\[<]?(?:(?:api[ _]?)?error|exception|hata|错误)(?:[\]>:：]|$)"
    r"|(?:API ?)?(?:调用|请求|生成)失败|request timed out",
    re.IGNORECASE,
)
_SHARED_IDS = (
    "Rows with one id have different targets, yet count as attempts at one question; "
    "give each question its own id, or name another column with --map id=COLUMN."
)


def failure_in(draft: Draft) -> Draft | None:
    """The gap, if the row is surely a failed generation."""
    if draft.get("finish_reason") == "error":
        return failed("its finish reason is error")
    output = draft.get("output")
    return failed(output) if isinstance(output, str) and _FAILURE.match(output) else None


class Doubts:
    """Watches one pass over the samples, and adds to `notes` what may make the score wrong."""

    def __init__(self, notes: list[str]) -> None:
        self._notes = notes
        self._targets: dict[object, object] = {}
        self._places: dict[str, str] = {}  # where each kind of row was first seen

    def see(self, place: str, sample: Sample, has_id: bool) -> None:
        if len(self._targets) < _WATCHED_IDS:
            self._targets.setdefault(sample.id, sample.target)
        if self._targets.get(sample.id, sample.target) != sample.target:
            self._note(_SHARED_IDS)
        self._places.setdefault("id" if has_id else "no id", place)
        if _LIKE_A_FAILURE.match(sample.output):
            self._places.setdefault("failure", place)

    def finish(self) -> None:
        if "id" in self._places and (place := self._places.get("no id")):
            self._note(
                f"Rows with no id (first {place}) took their index, which may be another row's id; "
                "give every row an id."
            )
        if place := self._places.get("failure"):
            self._note(
                f"Outputs that read like error messages (first {place}) were scored as replies; "
                "make them null to count them as failed generations."
            )

    def _note(self, text: str) -> None:
        if text not in self._notes:
            self._notes.append(text)
