"""The images of a run whose files are at hand. Results do not store them."""

from collections.abc import Iterable, Iterator

from judge_service.errors import GradingError
from judge_service.execution import loop
from judge_service.judge import ImageAccess
from judge_service.result import Result
from judge_service.sample import Gap, Sample


class RunImages:
    """Where each question's images are, by its id."""

    def __init__(self, access: ImageAccess) -> None:
        self.access = access
        self.sources: dict[str, list[str]] = {}

    def noting(self, rows: Iterable[Sample | Gap]) -> Iterator[Sample | Gap]:
        """Pass the rows on, and remember their images."""
        for row in rows:
            if isinstance(row, Sample) and (sources := row.all_images):
                self.sources[str(row.id)] = sources
            yield row

    def seen_by_judge(self, result: Result) -> list[str]:
        """The images that a judge was shown, as data URIs. No others are fetched for the sake of a page."""
        if not result.images or not result.setup.judges or result.setup.no_images:
            return []
        try:
            return [
                image.data_uri for image in loop.run(self.access.load(self.sources.get(str(result.id), [])))
            ]
        except GradingError:  # The result itself says why.
            return []
