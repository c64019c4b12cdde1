"""From the flags of `versus` to the pairs that it judges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from judge_service.cli.inputs import Inputs, open_inputs, open_scorer
from judge_service.cli.options import Given
from judge_service.errors import InputError
from judge_service.judge import ImageAccess, Panel
from judge_service.matchup import PAIR_FIELD
from judge_service.readers.file_rows import Note
from judge_service.readers.mapping import parse_mapping
from judge_service.report.summary import Doubt
from judge_service.result import Grouping
from judge_service.sample import Gap, Sample
from judge_service.versus.files import PairedFiles, pairwise_metric
from judge_service.versus.pairs import Pairs
from judge_service.versus.same_replies import refuse_same_replies


@dataclass(frozen=True)
class PairedInputs(Inputs):
    """Its `source` is the baseline's, with the notes and the paths of all the files."""

    pairs: Pairs
    metric: str
    doubts: list[Doubt]

    def rows(self) -> Iterator[Sample | Gap]:
        return iter(self.pairs)

    @property
    def total(self) -> int:
        return len(self.pairs)


def open_pairs(
    paths: Sequence[Path],
    rubric: str,
    panel: Panel,
    reading: Given,
    *,
    all_pairs: bool = False,
    limit: int | None = None,
    sample: int | None = None,
    seed: int = 0,
) -> PairedInputs:
    """Read each file as `score` would, and pair their replies.

    Raises:
        InputError: If the rubric compares no two replies, a file cannot be read, or nothing can be paired.
    """
    if limit and sample:
        raise InputError("--limit takes the first questions and --sample draws at random", "give one of them")
    if sum(str(path) == "-" for path in paths) > 1:
        raise InputError("only one of the files can be standard input", "give the others by name")
    metric, grader = pairwise_metric(open_scorer(rubric, panel, ImageAccess(), reading), all_pairs)
    sources = [open_inputs(path, rubric, panel, **reading).source for path in paths]
    paired = PairedFiles(paths, sources, grader, all_pairs, reading.get("match_by"))
    pairs, notes = paired.pairs, paired.notes
    if "output" not in parse_mapping(reading.get("mapping", [])):
        refuse_same_replies(pairs)
    if limit:
        pairs.keep_first(limit)
    if sample:
        drawn, total = pairs.draw(sample, seed)
        notes.append(Note(f"{drawn:,} of {total:,} questions were drawn at random, with seed {seed}"))
    scorer = open_scorer(rubric, panel, ImageAccess(paired.image_folder, reading.get("images")), reading)
    if len(pairs.matchups) > 1:  # With this grouping, `report` shows each pair of files by itself.
        scorer = scorer.for_run(group_by=[Grouping(field=PAIR_FIELD), *scorer.rubric.group_by])
    source = replace(sources[0], notes=notes, files=[path for source in sources for path in source.files])
    return PairedInputs(scorer, source, limit, pairs, metric, paired.doubts())
