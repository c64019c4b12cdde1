"""From a command's flags to the samples and the scorer that it works on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from judge_service.cli.options import Given, name_option
from judge_service.cli.terminal import note
from judge_service.errors import InputError
from judge_service.files import is_stream
from judge_service.judge import ImageAccess, Panel
from judge_service.questions import MatchBy
from judge_service.readers import Source, read_samples
from judge_service.readers.mapping import parse_mapping
from judge_service.readers.targets import Numbering
from judge_service.result import Origin
from judge_service.rubric import Rubric
from judge_service.sample import Gap, Sample
from judge_service.scorer import Scorer


@dataclass(frozen=True)
class Inputs:
    scorer: Scorer
    source: Source
    limit: int | None

    def rows(self) -> Iterator[Sample | Gap]:
        """With a limit, the questions that have no output are not part of the run."""
        return iter(self.source) if self.limit is None else islice(self.source.present(), self.limit)

    @property
    def total(self) -> int | None:
        return min(filter(None, (self.source.total, self.limit)), default=None)


def open_scorer(rubric: str | Rubric, panel: Panel, images: ImageAccess, given: Given) -> Scorer:
    """A scorer whose errors name flags. `given` holds the options of `options.INPUT` that were set."""
    metrics, no_images = given.get("metrics"), given.get("no_images", False)
    return Scorer(
        rubric,
        metrics=metrics,
        judge=panel,
        images=images,
        no_images=no_images,
        begins_in_thinking=given.get("begins_in_thinking"),
        name_option=name_option,
    )


def open_inputs(
    file: Path,
    rubric: str,
    panel: Panel,
    *,
    metrics: str | None = None,
    dataset: Path | None = None,
    mapping: list[str] | None = None,
    encoding: str | None = None,
    number_targets: Numbering | None = None,
    match_by: MatchBy | None = None,
    images: Path | None = None,
    no_images: bool = False,
    begins_in_thinking: bool | None = None,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
    model: str | None = None,
    parts: Sequence[Path] = (),
) -> Inputs:
    if limit and sample:
        raise InputError("--limit takes the first rows and --sample draws at random", "give one of them")
    access = ImageAccess(folder=file.parent, copies=images)
    scorer = open_scorer(
        rubric,
        panel,
        access,
        {"metrics": metrics, "no_images": no_images, "begins_in_thinking": begins_in_thinking},
    )
    source = read_samples(
        file,
        dataset=dataset,
        mapping=parse_mapping(mapping or []),
        encoding=encoding,
        number_targets=number_targets,
        match_by=match_by,
        has_options=scorer.needs.options,
        needs_target=scorer.needs.target,
        transcripts=scorer.needs.transcript,
        parts=parts,
    )
    note(f"Reading {'standard input' if str(file) == '-' else file} as {source.layout}.")
    known = {
        "model": model or source.names[0],
        "benchmark": source.names[1],
        "is_part": bool(limit or sample),
    }
    if str(file) != "-" and not is_stream(file):
        scorer = scorer.for_run(origin=Origin.of(file, **known))
    elif any(known.values()):
        scorer = scorer.for_run(origin=Origin.model_validate(known))
    if sample:
        source = source.draw(sample, seed, with_missing=scorer.rubric.missing == "zero")
    if limit is None and scorer.rubric.missing == "count":
        scorer = scorer.for_run(missing=source.missing, dataset=source.dataset)
    inputs = Inputs(scorer, source, limit)
    # A repeated id, or a sample that needs the judge when none is set, is refused before any work.
    if scorer.rubric.attempts == "one" or (scorer.needs.judge and not panel.judges):
        for _ in scorer.attempts(inputs.rows()):
            pass
    return inputs
