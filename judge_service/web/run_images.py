"""The images of a run whose files are at hand. Results do not store them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from judge_service.errors import GradingError
from judge_service.execution import loop
from judge_service.judge import ImageAccess
from judge_service.result import Result
from judge_service.sample import Gap, Sample


class _Row(NamedTuple):
    """A row that has images. Only hashes of its texts are kept, so that a large run takes little memory."""

    attempt: int
    question: int
    output: int
    sources: tuple[str, ...]


class RunImages:
    """Where each row's images are. Rows that have one id may still have different images."""

    def __init__(self, access: ImageAccess, rows: Iterable[Sample | Gap] = ()) -> None:
        self.access = access
        self._rows: defaultdict[str, list[_Row]] = defaultdict(list)
        self._attempts: Counter[str] = Counter()
        for row in rows:
            self._note(row)

    def noting(self, rows: Iterable[Sample | Gap]) -> Iterator[Sample | Gap]:
        """Pass the rows on, and remember their images."""
        for row in rows:
            self._note(row)
            yield row

    def _note(self, row: Sample | Gap) -> None:
        id_ = str(row.id)
        if isinstance(row, Sample) and (sources := tuple(row.all_images)):
            self._rows[id_].append(_Row(self._attempts[id_], hash(row.input_text), hash(row.output), sources))
        self._attempts[id_] += 1

    def sources_of(self, result: Result) -> tuple[str, ...]:
        """The images of the row that a result came from, or none if that row cannot be told for certain."""
        rows = self._rows.get(str(result.sample.id), [])
        # If the run took its output from another column, no row has it, and the id alone must do.
        found = [row for row in rows if row.output == hash(result.sample.output)] or rows
        # Under `attempts: apart`, each question of an id counts its own attempts, which are then not ours.
        counts_alike = result.id == result.sample.id and len({row.question for row in rows}) == 1
        if counts_alike and len(found) > 1:
            found = [row for row in found if row.attempt == result.attempt]
        return found[0].sources if len({row.sources for row in found}) == 1 else ()

    def seen_by_judge(self, result: Result) -> list[str]:
        """The images that a judge was shown, as data URIs. No others are fetched for the sake of a page."""
        if not result.images or not result.setup.shows_images:
            return []
        try:
            return loop.run(data_uris(self.access, self.sources_of(result)))
        except GradingError:  # The result itself says why.
            return []


async def data_uris(access: ImageAccess, sources: Sequence[str]) -> list[str]:
    """Load images, and convert them as they are converted for a judge.

    Raises:
        GradingError: If one of them cannot be loaded.
    """
    images = await access.load(sources)
    for image in images:
        await image.prepare()
    return [image.data_uri for image in images]
