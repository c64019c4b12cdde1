"""The rubric behind a run that is being reviewed: finding it, reading its graders, and saving an edit."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from judge_service.errors import InputError
from judge_service.files import UTF_8, find_encoding, write_whole
from judge_service.graders.answer import AnswerGrader
from judge_service.graders.base import Grader
from judge_service.graders.choice import ChoiceGrader
from judge_service.result import Result
from judge_service.rubric import Catalog, Metric, Rubric, read_rubric
from judge_service.rubric.catalog import BUILT_IN, SUFFIXES, is_path
from judge_service.rubric.edits import append_item
from judge_service.rubric.load import read_text


@dataclass(frozen=True)
class ReviewedRubric:
    """A rubric as it was when the review began. `source` is its file, or its name in the catalog."""

    rubric: Rubric
    source: Path | str
    catalog: Catalog

    @property
    def is_editable(self) -> bool:
        return isinstance(self.source, Path) or self.catalog.origin(self.source) == "saved"

    def with_item(self, path: Sequence[str], item: dict[str, Any]) -> tuple[str, str | int]:
        """Return its present text with an item added to a list, and the encoding or version of that text."""
        if isinstance(self.source, str):
            version = self.catalog.versions(self.source)[-1]
            return append_item(self.catalog.text(self.source, version), path, item), version
        read_text(self.source)  # It says plainly if the file has gone, or is no longer text.
        with self.source.open("rb") as file:
            encoding, raw = find_encoding(file, str(self.source)), file.read()
        text = raw.decode(encoding)
        mark = "\ufeff" * text.startswith("\ufeff")
        return mark + append_item(text.removeprefix(mark), path, item), encoding

    def save(self, text: str, read_as: str | int) -> None:
        """Save what `with_item` returned."""
        if isinstance(read_as, int):
            self.catalog.save(str(self.source), text, follows=[read_as])
            return
        # A legacy encoding may lack some of the item's characters.
        with write_whole(Path(self.source), read_as if read_as.startswith("utf") else UTF_8) as file:
            file.write(text)


def find_rubrics(
    given: str | None, first: Result, folders: Sequence[Path], catalog: Catalog
) -> list[ReviewedRubric]:
    """Return the rubric that was given, or else all that have the results' name.

    Those that have not been edited since the run come first. One of them may be only a backup.
    """
    if given:
        rubric, name = catalog.resolve(given), first.rubric
        if not is_path(given) and catalog.origin(given) == "folder":
            return find_rubrics(None, first, folders, catalog)
        if not rubric.metrics.keys() & first.metrics.keys():
            raise InputError(f"{given} has no metric of these results", f"give {{rubric}} the rubric {name}")
        return [ReviewedRubric(rubric, Path(given) if is_path(given) else given, catalog)]
    found = [
        candidate
        for candidate in _candidates(first.rubric, folders, catalog)
        if candidate.rubric.name == first.rubric
    ]
    return sorted(found, key=lambda candidate: candidate.rubric.hash != first.setup.rubric_hash)


def _candidates(name: str, folders: Sequence[Path], catalog: Catalog) -> Iterator[ReviewedRubric]:
    for folder in dict.fromkeys(
        folder.resolve() for folder in folders if folder.resolve() != BUILT_IN.resolve()
    ):
        for path in sorted(folder.iterdir()):
            # Most JSON files are data, and can be large.
            if path.suffix in SUFFIXES and (path.suffix != ".json" or path.stem == name):
                with suppress(InputError):
                    yield ReviewedRubric(read_rubric(path), path, catalog)
    for version in (name, f"{name}@1", f"{name}@2"):
        with suppress(InputError):
            yield ReviewedRubric(catalog.get(version), version, catalog)


def graders_of(first: Result, found: ReviewedRubric | None) -> dict[str, Grader]:
    """Return the grader of each metric to label, as it was in the run.

    These are the metrics that a judge marks or, in a run that has none, those that check an answer.

    Raises:
        InputError: If there are none, or the results are too old to say what the judge was asked.
    """
    unchanged = found is not None and found.rubric.hash == first.setup.rubric_hash
    graders = {}
    for name, setup in first.setup.metrics.items():
        metric = found.rubric.metrics.get(name) if found else None
        if setup.asked is not None and not unchanged:
            asked = dict(setup.asked)
            # Results leave these out, and a reviewer needs them as much as the judge did.
            if (
                metric
                and metric.grader == setup.grader
                and (text := getattr(metric.spec, "instructions", None))
            ):
                asked["instructions"] = text
            graders[name] = Metric.model_validate({setup.grader: asked}).spec
        elif metric and metric.grader == setup.grader:
            graders[name] = metric.spec
        elif setup.judge == "always":  # Only results of 0.1.0 lack `asked`.
            raise InputError(
                f'these results do not hold the questions of "{name}"',
                "give the rubric that scored them with {rubric=FILE}",
            )
        elif setup.checks_answer:  # A reviewer is asked the same about any grader that checks an answer.
            graders[name] = (ChoiceGrader if setup.picks_option else AnswerGrader).model_validate({})
    judged = {name: grader for name, grader in graders.items() if grader.traits.judge == "always"}
    checked = {name: grader for name, grader in graders.items() if grader.traits.checks_answer}
    if not (chosen := judged or checked):
        raise InputError("these results come from rules alone, so there is no judgement to check")
    return chosen
