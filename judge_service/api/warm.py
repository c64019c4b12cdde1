"""Loading at start-up what the first request would otherwise wait for."""

import asyncio
import gc

from judge_service import loop
from judge_service.api.logs import log
from judge_service.api.service import Service
from judge_service.errors import GradingError, InputError


async def warm_up(service: Service) -> None:
    """A judge that cannot start is only logged, since rubrics that need none still work."""
    for judge in {judge for panel in service.panels.values() for judge in panel.judges}:
        try:
            await asyncio.wrap_future(loop.submit(judge.provider()))
        except (GradingError, InputError) as error:
            log.error("%s cannot be used: %s", judge.endpoint.name, error)
        except Exception:
            log.exception("%s cannot be used", judge.endpoint.name)
    gc.freeze()  # else every full collection walks LiteLLM's million objects
    service.warm = True
