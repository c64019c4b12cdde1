"""What to answer for a sample with no score, in a protocol that cannot say so."""

from typing import Literal, NamedTuple

from pydantic import Field, FiniteFloat

from judge_service.api.bodies import Closed
from judge_service.api.problems import failed
from judge_service.result import Result

# The fault lies in the output itself, so that no retry would help.
BAD_OUTPUT = ("too_long", "refused")


class Outcome(NamedTuple):
    """`flag` is set where the number is no score, but the caller's stand-in for one."""

    number: float
    flag: Literal["judge_failed", "bad_output"] | None = None


class Options(Closed):
    """What such a caller can put in the URL."""

    metrics: str | None = Field(None, description="Run only these metrics, with commas between.")
    judge: str | None = Field(None, description="One of the judges in `GET /v1/judges`.")
    no_images: bool = Field(False, description="Judge the text alone.")
    on_error: FiniteFloat | Literal["raise"] = Field(
        "raise", description="For a sample that could not be scored: `raise` fails the request."
    )
    on_bad_output: FiniteFloat = Field(
        0, description="For an output that is too long for the judge, or refused."
    )

    @property
    def metric_names(self) -> list[str] | None:
        return [name.strip() for name in self.metrics.split(",")] if self.metrics else None

    def settle(self, result: Result) -> Outcome:
        if result.score is not None:
            return Outcome(result.score)
        if result.kind in BAD_OUTPUT:
            return Outcome(self.on_bad_output, "bad_output")
        if self.on_error == "raise":
            raise failed(result)
        return Outcome(self.on_error, "judge_failed")
