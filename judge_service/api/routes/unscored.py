"""What to answer for a sample with no score, in a protocol that cannot say so."""

from typing import Literal

from pydantic import Field, FiniteFloat

from judge_service.api.bodies import Closed
from judge_service.api.problems import failed
from judge_service.result import Result
from judge_service.reward import Reward, reward_of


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

    def settle(self, result: Result) -> Reward:
        if (reward := reward_of(result, self.on_error, self.on_bad_output)) is None:
            raise failed(result)
        return reward
