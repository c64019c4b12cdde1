"""What all routes share: the settings, the rubrics, the judges, and scorers made from them."""

import asyncio
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from fastapi import Request

from judge_service.api.scorer import ServedScorer
from judge_service.api.settings import ServiceSettings
from judge_service.errors import InputError, suggest
from judge_service.judge import ImageAccess, Panel
from judge_service.rubric import Catalog, validate_rubric

KEPT_SCORERS = 128
FRESH_SECONDS = 1.0


class _Options(NamedTuple):
    metrics: tuple[str, ...] | None
    judge: str | None
    no_images: bool


class Service:
    """One for each process, so that all requests share a judge's concurrency and its calls in flight."""

    def __init__(self, settings: ServiceSettings) -> None:
        self.settings = settings
        self.catalog = Catalog(settings)
        self.images = ImageAccess(hosts=frozenset(settings.image_hosts))
        self.panels = _panels(settings)
        self._recent: dict[tuple[str, _Options], tuple[ServedScorer, float]] = {}

    def panel(self, judge: str | None = None) -> Panel:
        """A listed judge, or by default the one in JUDGE_MODEL, which may be nobody."""
        if judge not in self.panels:
            names = [name for name in self.panels if name]
            cure = suggest(str(judge), names) if names else "this service has none, so leave it out"
            raise InputError(f"judge: the operator has not listed it in JUDGE_LISTED_MODELS; {cure}")
        return self.panels[judge]

    async def scorer(
        self,
        rubric: str | Mapping[str, Any],
        metrics: Sequence[str] | None = None,
        judge: str | None = None,
        no_images: bool = False,
    ) -> ServedScorer:
        """For a rubric's name or a whole rubric, never a path."""
        options = _Options(None if metrics is None else tuple(metrics), judge, no_images)
        return await asyncio.to_thread(self._make, rubric, options)

    def _make(self, given: str | Mapping[str, Any], options: _Options) -> ServedScorer:
        rubric = self.catalog.get(given) if isinstance(given, str) else validate_rubric(given)
        return ServedScorer(
            rubric, options.metrics, self.panel(options.judge), self.images, options.no_images
        )


def service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


def _panels(settings: ServiceSettings) -> dict[str | None, Panel]:
    """By the name that results show. The default is also under None."""

    def panel_of(*models: str) -> Panel:
        return Panel(settings.model_copy(update={"model": models}))

    panel_of(*settings.model, *settings.listed_models)  # refuses to send one key to several providers
    default = Panel(settings)
    listed = [panel_of(model) for model in settings.listed_models]
    return {None: default} | {",".join(each.names): each for each in (*listed, default) if each.judges}
