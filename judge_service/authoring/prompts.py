"""What a judge would be sent, found by scoring with a panel that only takes notes."""

from typing import Any, NamedTuple

from judge_service.judge import Panel, Prompt
from judge_service.judge.images import to_data_uri
from judge_service.result import Mark, Usage, Verdict
from judge_service.settings import Settings

_NOBODY = "openai/nobody"


class Request(NamedTuple):
    messages: list[dict[str, Any]]
    schema: dict[str, Any]


class NotingPanel(Panel):
    """Calls no judge. It gives the best marks, so that a metric that `requires` another is asked too."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings.model_copy(update={"model": settings.model or (_NOBODY,)}))
        self.requests: list[Request] = []

    def recall(self, prompt: Prompt) -> None:
        """A cached prompt is shown too."""

    async def ask(self, prompt: Prompt, usage: Usage) -> list[Verdict]:
        images = [await to_data_uri(image) for image in prompt.images]
        self.requests.append(Request(prompt.messages(images), prompt.schema()))
        marks = {}
        for name, each in prompt.criteria.items():
            best = 0 if each.lower_is_better or each.weight < 0 else each.top
            marks[name] = Mark(reason="", mark=best)
        return [Verdict(model=_NOBODY, marks=marks, reply="")]
