"""From the files of `versus` to the pairs that it judges, and what could not be paired."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from judge_service.cli.inputs import Inputs, open_inputs, open_scorer
from judge_service.cli.options import Given
from judge_service.errors import InputError
from judge_service.graders.base import Grader
from judge_service.judge import ImageAccess, Panel
from judge_service.matchup import PAIR_FIELD
from judge_service.readers import read_samples
from judge_service.readers.file_rows import Note
from judge_service.readers.mapping import parse_mapping
from judge_service.readers.pairs import Pairs, run_names
from judge_service.readers.same_replies import refuse_same_replies
from judge_service.readers.shared_questions import OutputFile, Wording
from judge_service.report.display import count, shorten
from judge_service.report.summary import Doubt
from judge_service.result import Grouping
from judge_service.sample import Gap, Id, Sample
from judge_service.scorer import Scorer

_EXAMPLES = 5
_MODEL_FIELDS = ("model", "model_id", "model_name", "generator")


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
    metric, against, grader = _pairwise_metric(open_scorer(rubric, panel, ImageAccess(), reading), all_pairs)
    sources = [open_inputs(path, rubric, panel, **reading).source for path in paths]
    files = [
        OutputFile(name, [_failed_as_gap(row, name) for row in source.present()], source.has_ids)
        for name, source in zip(run_names(paths), sources, strict=True)
    ]
    if reading.get("dataset"):
        for path, file in zip(paths, files, strict=True):
            _check_dataset_ids(path, file, reading)
    shown = [need.field for need in grader.needs() if need.field not in ("output", "input", against)]
    pairs = Pairs(files, against, shown, all_pairs)
    if "output" not in parse_mapping(reading.get("mapping", [])):
        refuse_same_replies(pairs)
    notes = [
        Note(f"{file.name}: {note.problem}", note.hint)
        for file, source in zip(files, sources, strict=True)
        for note in source.notes
    ]
    if limit:
        pairs.keep_first(limit)
    if sample:
        drawn, total = pairs.draw(sample, seed)
        notes.append(Note(f"{drawn:,} of {total:,} questions were drawn at random, with seed {seed}"))

    with_images = (path for path, file in zip(paths, files, strict=True) if _has_images(file))
    access = ImageAccess(folder=next(with_images, paths[0]).parent, copies=reading.get("images"))
    scorer = open_scorer(rubric, panel, access, reading)
    if len(pairs.matchups) > 1:  # `report` then shows each two files apart.
        setup = scorer.grading.setup
        grouped = [Grouping(field=PAIR_FIELD), *setup.group_by]
        scorer.grading.setup = setup.model_copy(update={"group_by": grouped})
    source = replace(sources[0], notes=notes, files=[path for each in sources for path in each.files])
    return PairedInputs(scorer, source, limit, pairs, metric, list(_doubts(pairs, files)))


def _pairwise_metric(scorer: Scorer, all_pairs: bool) -> tuple[str, str, Grader]:
    """The one metric that compares two replies: its name, the other reply's field, and its grader."""
    found = [
        (name, grader.pairing.against, grader)
        for name, grader in scorer.grading.graders.items()
        if grader.pairing
    ]
    if not found:
        raise InputError(
            f"{scorer.rubric.name} has no metric that compares two replies",
            "use pairwise, arena-hard or a rubric with a versus metric; or `score` each file, and `compare`",
        )
    if len(found) > 1:
        names = ", ".join(name for name, _, _ in found)
        raise InputError(
            f"a leaderboard is of one metric, and there are several: {names}", "pick one with {metrics}"
        )
    name, against, _ = found[0]
    if not against.startswith("metadata."):
        raise InputError(
            f'the metric "{name}" compares the output with "{against}", and not with another file',
            "remove its `against`, or use `score`",
        )
    metric = scorer.rubric.metrics[name]
    if all_pairs and (metric.requires or metric.otherwise == "zero"):
        key = "requires" if metric.requires else "otherwise"
        raise InputError(
            f'the `{key}` of "{name}" can fail only the later of two files, so their order would rank them',
            "remove it, or go without --all-pairs",
        )
    return found[0]


def _failed_as_gap(row: Sample | Gap, name: str) -> Sample | Gap:
    """Grading looks only at the output's finish reason, and the other reply may have failed too."""
    if isinstance(row, Sample) and row.finish_reason == "error":
        reason = f"{name}: generation failed (its finish reason is error); generate it again"
        return Gap("generation_failed", reason, row.id, row.metadata)
    return row


def _has_images(file: OutputFile) -> bool:
    return any(isinstance(row, Sample) and row.all_images for row in file.rows)


def _check_dataset_ids(path: Path, file: OutputFile, reading: Given) -> None:
    """A dataset's question replaces the row's own, which would hide ids that are only row numbers."""
    given = {str(row.id): text for row in file.rows if (text := Wording.of(row, ()).text)}
    mapping = {key: each for key, each in parse_mapping(reading.get("mapping", [])).items() if "." not in key}
    own: list[Sample | Gap] = []
    with suppress(InputError):  # Some files cannot be read without their dataset.
        if str(path) != "-" and (source := read_samples(path, mapping=mapping)).has_ids:
            own = list(source)
    texts = set(given.values())
    for row in own:
        if (text := Wording.of(row, ()).text) in texts and text != given.get(str(row.id), text):
            raise InputError(
                f'{path} gives the id {shorten(row.id)} to "{shorten(text)}", unlike the dataset',
                "correct the ids, or go without {dataset} to join the files by their questions",
            )


def _doubts(pairs: Pairs, files: Sequence[OutputFile]) -> Iterator[Doubt]:
    for name, ids in pairs.joined.clashes.items():
        message = (
            f"{name} gives {count(len(ids), 'id')} of an earlier file to other questions ({_examples(ids)}), "
            "so its rows were paired by their questions alone; if only the wording differs, "
            "give the questions once, as a dataset."
        )
        yield Doubt(kind="different_questions", count=len(ids), message=message)
    for file in files:
        if file.name in pairs.joined.by_position:
            message = (
                f"{file.name} was paired by row number, since it shares neither ids nor questions with "
                f"{files[0].name}; check that both are in the same order, or give each row its id."
            )
            yield Doubt(kind="paired_by_position", count=len(file.rows), message=message)
        if ids := pairs.lacking(file.name):
            message = (
                f"{file.name} has no reply to {count(len(ids), 'question')} that another file answers "
                f"({_examples(ids)}); those pairs are left out, and are no losses."
            )
            yield Doubt(kind="unpaired", count=len(ids), message=message)
        if ids := [
            row.id for row in file.rows if isinstance(row, Sample) and row.truncated and row.id is not None
        ]:
            message = (
                f"{file.name} has {count(len(ids), 'output')} cut off at the token limit ({_examples(ids)}); "
                "a judge marks those down, so generate them again with a higher limit."
            )
            yield Doubt(kind="cut_off", count=len(ids), message=message)
        yield from _several_models(pairs, file.name)
    if differing := pairs.with_other_system_prompts():
        message = (
            f"The files have different system prompts for {count(differing, 'question')}, and the judge "
            "is shown neither; if they set the task, say so in the rubric's instructions."
        )
        yield Doubt(kind="different_system_prompts", count=differing, message=message)


def _several_models(pairs: Pairs, name: str) -> Iterator[Doubt]:
    """Only attempts at one question are compared, since a provider may rename a model during a run."""
    named = (
        {str(row.metadata[key]) for row in rows if row.metadata.get(key)}
        for question in pairs.joined.questions
        if len(rows := question.attempts.get(name, [])) > 1
        for key in _MODEL_FIELDS
    )
    if mixed := [models for models in named if len(models) > 1]:
        message = (
            f"{name} holds replies of several models ({shorten(', '.join(sorted(mixed[0])), 100)}), "
            "which are averaged as one model's attempts; give each model a file of its own."
        )
        yield Doubt(kind="pooled_runs", count=len(mixed), message=message)


def _examples(ids: Sequence[Id]) -> str:
    shown = ", ".join(shorten(each, 40) for each in ids[:_EXAMPLES])
    return f"id {shown}{', ...' if len(ids) > _EXAMPLES else ''}"
