"""A dry run: the calls that are still needed, counted and not made."""

from pydantic import BaseModel

from judge_service.judge.judge import Judge
from judge_service.judge.panel import Panel
from judge_service.judge.prompt import Prompt
from judge_service.result import Mark, Usage, Verdict
from judge_service.settings import Settings

TOKENS_A_CRITERION = 70  # a short reason and its mark


class Estimate(BaseModel):
    """`cost_usd` is for short reasons and no thinking, and `max_cost_usd` for replies that fill their limit.

    Both are null if a judge's price is not known.
    """

    calls: int = 0
    cache_hits: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost_usd: float | None = 0
    max_cost_usd: float | None = 0


class DryPanel(Panel):
    """Counts each call in place of making it."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.estimate = Estimate()
        self._counted: set[str] = set()

    async def _call(self, prompt: Prompt, judge: Judge, key: str, repeat: int, usage: Usage) -> Verdict:
        provider = await judge.provider()
        judge.check_sight(provider, prompt)
        if key not in self._counted:
            self._counted.add(key)
            total, price = self.estimate, provider.price
            input_tokens = judge.input_tokens(provider, prompt)
            output_tokens = TOKENS_A_CRITERION * len(prompt.criteria)
            total.calls += 1
            total.input_tokens += input_tokens
            total.output_tokens += output_tokens
            if price is None or total.cost_usd is None or total.max_cost_usd is None:
                total.cost_usd = total.max_cost_usd = None
            else:
                total.cost_usd += price.of(input_tokens, output_tokens)
                total.max_cost_usd += price.of(input_tokens, judge.room(prompt))
        return best_verdict(prompt, judge.endpoint.name)


def best_verdict(prompt: Prompt, model: str) -> Verdict:
    """Stands in for a call, so that a metric that `requires` this one is reached too."""
    marks = {
        name: Mark(reason="", mark=0 if each.lower_is_better or each.weight < 0 else each.top)
        for name, each in prompt.criteria.items()
    }
    return Verdict(model=model, marks=marks, reply="")
