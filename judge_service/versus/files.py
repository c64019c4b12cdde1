"""From several models' files to the pairs of replies that a judge compares, and what could not be paired."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

from judge_service.errors import InputError
from judge_service.graders.base import Grader
from judge_service.questions import Answered, MatchBy, are_several_models
from judge_service.readers import Source
from judge_service.readers.file_rows import Note
from judge_service.report.display import count, shorten
from judge_service.report.summary import Doubt
from judge_service.sample import Gap, Id, Sample, model_in
from judge_service.scorer import Scorer
from judge_service.versus.pairs import Pairs, run_names
from judge_service.versus.shared_questions import OutputFile

_EXAMPLES = 5


class PairedFiles:
    """The pairs of replies in some files, of which the first is the baseline.

    Attributes:
        pairs: The samples to judge.
        notes: What the user should know about how each file was read.
        image_folder: The folder that the samples' image paths lie in.

    Raises:
        InputError: If the files do not agree on their questions, or nothing can be paired.
    """

    def __init__(
        self,
        paths: Sequence[Path],
        sources: Sequence[Source],
        grader: Grader,
        all_pairs: bool,
        match_by: MatchBy | None,
    ) -> None:
        files = [
            OutputFile(name, [_failed_as_gap(row, name) for row in source.present()], source.has_ids)
            for name, source in zip(run_names(paths), sources, strict=True)
        ]
        runs = [_by_model(file) for file in files]
        if len(runs[0]) > 1 and not all_pairs:
            raise InputError(
                f"the baseline {files[0].name} holds the replies of several models",
                "give the baseline a file of its own, or rank them all with {all_pairs}",
            )
        against = str(grader.traits.against)
        shown = [need.field for need in grader.needs() if need.field not in ("output", "input", against)]
        self._runs = list(chain(*runs))
        self.pairs = Pairs(self._runs, against, shown, all_pairs, match_by)
        for name, finding in self.pairs.joined.unsettled.items():
            raise finding.refusal(f"{name} and {files[0].name} do not agree on their questions")
        self.notes = [
            Note(f"{file.name}: {note.problem}", note.hint)
            for file, source in zip(files, sources, strict=True)
            for note in source.notes
        ]
        with_images = (path for path, file in zip(paths, files, strict=True) if _has_images(file))
        self.image_folder = next(with_images, paths[0]).parent

    def doubts(self) -> list[Doubt]:
        """The reasons to think that the pairs which are kept are not what the user meant."""
        return list(_doubts(self.pairs, self._runs))


def pairwise_metric(scorer: Scorer, all_pairs: bool) -> tuple[str, Grader]:
    """The one metric that compares two replies: its name and its grader."""
    found = [
        (name, against, grader)
        for name, grader in scorer.grading.graders.items()
        if (against := grader.traits.against)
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
    name, against, grader = found[0]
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
    return name, grader


def _failed_as_gap(row: Sample | Gap, name: str) -> Sample | Gap:
    """Grading looks only at the output's finish reason, and the other reply may have failed too."""
    if isinstance(row, Sample) and row.finish_reason == "error":
        reason = f"{name}: generation failed (its finish reason is error); generate it again"
        return Gap("generation_failed", reason, row.id, row.metadata)
    return row


def _has_images(file: OutputFile) -> bool:
    return any(isinstance(row, Sample) and row.all_images for row in file.rows)


def _by_model(file: OutputFile) -> list[OutputFile]:
    """A file in which several models answer the same questions is a run for each."""
    rows: defaultdict[str | None, list[Sample | Gap]] = defaultdict(list)
    answered: defaultdict[str, Answered] = defaultdict(Answered)
    for row in file.rows:
        rows[model := model_in(row.metadata)].append(row)
        if model and isinstance(row, Sample):
            answered[model].add(row.id, vars(row))
    if not are_several_models(answered):
        return [file]
    # A broken row may name no model, and must still be counted as an error.
    unnamed = rows.pop(None, [])
    return [
        OutputFile(f"{file.name} ({shorten(model)})", own + unnamed, file.has_ids)
        for model, own in rows.items()
    ]


def _doubts(pairs: Pairs, files: Sequence[OutputFile]) -> Iterator[Doubt]:
    for name, ids in pairs.joined.clashes.items():
        message = (
            f"{name} gives {count(len(ids), 'id')} of an earlier file to other questions ({_examples(ids)}), "
            "so its rows were paired by their questions alone; if only the wording differs, "
            "give --match-by id."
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
    if differing := pairs.with_other_system_prompts():
        message = (
            f"The files have different system prompts for {count(differing, 'question')}, and the judge "
            "is shown neither; if they set the task, say so in the rubric's instructions."
        )
        yield Doubt(kind="different_system_prompts", count=differing, message=message)


def _examples(ids: Sequence[Id]) -> str:
    shown = ", ".join(shorten(id_, 40) for id_ in ids[:_EXAMPLES])
    return f"id {shown}{', ...' if len(ids) > _EXAMPLES else ''}"
