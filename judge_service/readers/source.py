"""A file of outputs, as samples."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property, partial
from hashlib import sha256
from heapq import nsmallest
from itertools import islice
from operator import itemgetter
from pathlib import Path

from judge_service.errors import InputError
from judge_service.graders.answer.solution import final_answer
from judge_service.graders.choice.option_list import options_in_prompt
from judge_service.questions import MatchBy, all_fields, settle_ids, with_attempts, with_models
from judge_service.readers.drafts import (
    DRAFTS,
    Drafts,
    Located,
    RowChecks,
    count_drafts,
    failure_in,
    read_drafts,
    with_own_ids,
)
from judge_service.readers.file_rows import HEAD_ROWS, Document, Note, Record
from judge_service.readers.formats import open_document
from judge_service.readers.formats.input_file import STANDARD_INPUT
from judge_service.readers.join import Join
from judge_service.readers.layouts import find_layout, find_questions
from judge_service.readers.layouts.layout import Draft, Layout, bad_sample
from judge_service.readers.layouts.own_files import Traces
from judge_service.readers.layouts.plain_tables import Table
from judge_service.readers.mapping import split_mapping
from judge_service.readers.targets import (
    Numbering,
    find_numbering,
    has_ambiguous_numbers,
    mark_alternatives,
    renumber,
    require_targets,
)
from judge_service.readers.traces import with_traces_as_rows
from judge_service.result import Dataset
from judge_service.sample import Gap, Sample, parse_sample, question_id


@dataclass
class Source:
    """Samples and gaps, in input order. Each iteration reads the file again."""

    layout: str  # It completes "Read FILE as ...".
    files: list[Path]  # Every file that is read.
    notes: list[Note]
    _drafts: Drafts
    _count: Callable[[], int | None]
    _count_missing: Callable[[], int]
    _numbering: Numbering | None
    _document: Document
    names: tuple[str | None, str | None]  # The model and the benchmark, where the layout gives them.
    dataset: Dataset | None = None  # The one whose every question is part of the run.

    @cached_property
    def total(self) -> int | None:
        """How many samples and gaps there are, if that is cheap to know."""
        return self._count()

    @cached_property
    def missing(self) -> int:
        """How many questions have no output."""
        return self._count_missing()

    @cached_property
    def has_ids(self) -> bool:
        """Whether the rows have ids of their own. If not, a sample's id is its row's index."""
        return any(draft.get("id") is not None for _, _, draft in self._drafts())

    def __iter__(self) -> Iterator[Sample | Gap]:
        checks = RowChecks(self.notes)
        for location, index, draft in self._drafts():
            row = _gap(location, index, draft) if "gap" in draft else self._parse(location, index, draft)
            if not isinstance(row, Gap):
                checks.see(location, draft, row)
            yield row
        checks.finish()

    def with_records(self) -> Iterator[tuple[Sample, Record | None]]:
        """Each sample, with the file's own row. It has None where no row holds that sample alone."""
        samples = [
            (index, self._parse(location, index, draft))
            for location, index, draft in self._drafts()
            if "gap" not in draft
        ]
        in_row = Counter(index for index, _ in samples)
        records = (
            [row for _, row in self._document.rows()] if self._document.format != Traces.format else None
        )
        for index, sample in samples:
            if isinstance(sample, Sample):
                record = records[index] if records and in_row[index] == 1 else None
                yield sample, record if isinstance(record, dict) else None

    def present(self) -> Iterator[Sample | Gap]:
        """The samples and gaps, without the questions that have no output."""
        return (row for row in self if not (isinstance(row, Gap) and row.kind == "missing"))

    def draw(self, size: int, seed: int = 0, *, with_missing: bool = False) -> "Source":
        """Draw questions at random, each with all its attempts, and keep them in input order.

        The draw depends on the ids and the seed alone, so two models' files give the same questions.

        Args:
            size: How many questions to draw. A file with fewer gives all of them.
            seed: Another number gives another draw.
            with_missing: Whether questions that have no output can be drawn.

        Returns:
            A source of the questions drawn.
        """

        def keyed() -> Iterator[tuple[str, Located]]:
            for location, index, draft in self._drafts():
                if with_missing or not _is_missing(draft):
                    id_ = index if draft.get("id") is None else draft["id"]
                    yield question_id(id_, all_fields(draft)), (location, index, draft)

        attempts = Counter(key for key, _ in keyed())
        drawn = set(nsmallest(size, attempts, key=partial(draw_rank, seed)))
        self.notes.append(
            Note(f"{len(drawn):,} of {len(attempts):,} questions were drawn at random, with seed {seed}")
        )
        return replace(
            self,
            _drafts=lambda: (row for key, row in keyed() if key in drawn),
            _count=lambda: sum(attempts[key] for key in drawn),
            _count_missing=lambda: 0,
            dataset=None,
        )

    def _parse(self, location: str, index: int, draft: Draft) -> Sample | Gap:
        try:
            if self._numbering and (target := draft.get("target")) is not None:
                draft["target"] = renumber(target, self._numbering)
            return parse_sample(draft | {"id": index} if draft.get("id") is None else draft)
        except InputError as error:
            return _gap(location, index, draft | bad_sample(str(error)))


def draw_rank(seed: int, key: str) -> bytes:
    """Return a question's rank in a random draw, which takes the lowest."""
    return sha256(f"{seed}:{key}".encode(errors="replace")).digest()


def read_samples(
    path: Path,
    *,
    dataset: Path | None = None,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
    number_targets: Numbering | None = None,
    match_by: MatchBy | None = None,
    has_options: bool = False,
    needs_target: bool | None = None,
    transcripts: bool = False,
    name: str | None = None,
    dataset_name: str | None = None,
    siblings: bool = True,
    parts: Sequence[Path] = (),
) -> Source:
    """Open a file of outputs, and recognise its format and layout.

    Args:
        path: The file, or `-` for standard input.
        dataset: A file of questions and targets to join to the outputs.
        mapping: The column or path of each field that the user names, as `parse_mapping` gives it.
        encoding: The text's encoding. With a dataset too, it is a candidate for each file.
        number_targets: What targets that are numbers mean, where several meanings fit.
        match_by: What makes two rows one question, where the file's own evidence is not to decide.
        has_options: Whether the rubric reads a choice among options.
        needs_target: Whether the rubric compares outputs with targets, if the rubric is known.
        transcripts: Whether the rubric reviews whole conversations, so that one may end with any turn.
        name: What messages call the file, by default its path.
        dataset_name: The same for the dataset.
        siblings: Whether files that a tool saved beside this one may be read too.
        parts: The files to read, if `path` is the folder of one log of traces.

    Returns:
        The samples. A row that cannot be read is a `Gap` among them.

    Raises:
        InputError: If the file as a whole cannot be read.
    """
    if path == dataset == STANDARD_INPUT:
        raise InputError("the outputs and the dataset cannot both be standard input", "give one as a file")
    mapping = mapping or {}
    open_table = partial(
        open_document, encoding=encoding, force_encoding=not dataset, columns=list(mapping.values())
    )
    first, *others = parts or [path]
    document = with_traces_as_rows(open_table(first, name=name), map(open_table, others))
    questions = open_table(dataset, name=dataset_name) if dataset else None
    for_outputs, for_dataset = split_mapping(mapping, document, questions)
    if questions:
        _share_id_column(document, for_outputs, questions, for_dataset)
    layout = find_layout(document, for_outputs, has_dataset=bool(dataset))
    layout.any_ending |= transcripts
    if needs_target is False and not has_options and isinstance(layout, Table) and "target" not in mapping:
        layout.set_labels_aside()
    files = [file for file in (first, *others, dataset) if file and file != STANDARD_INPUT]
    if siblings and (companion := layout.companion(path)) and companion.is_file():
        layout.load_companion(open_document(companion))
        files.append(companion)

    outputs = partial(read_drafts, layout, for_outputs)
    join = None
    if questions:
        key = find_questions(questions, for_dataset)
        join = Join(with_models(outputs, DRAFTS), document, key, for_dataset, match_by)
    drafts: Drafts = partial(_completed, join or outputs, has_options, bool(needs_target), layout)
    notes = document.notes  # A pass over the rows may add to this list.
    notes += layout.notes + (join.notes if join else [])
    if join.has_attempts if join else _starts_with_ids(outputs) and layout.may_repeat_ids():
        settled = settle_ids(drafts, DRAFTS, document.name, match_by, quick=join or outputs)
        drafts = settled.rows if join else with_own_ids(settled.rows)
        notes += map(Note, settled.notes)
    names = layout.names(path)
    if not join and not names[0]:  # A tool's log of one model needs no pass to look for several.
        drafts = with_models(drafts, DRAFTS)
    if match_by != "id":
        drafts = with_attempts(drafts, DRAFTS, index_of=itemgetter(1))
    target_layout = join.layout if join and "target" in join.layout.found else layout
    if needs_target:
        require_targets(drafts, join.layout.document if join else document, is_dataset=bool(join))
    if has_options and not number_targets and has_ambiguous_numbers(drafts, target_layout):
        number_targets, numbering_notes = find_numbering(drafts, target_layout.document.name)
        notes += numbering_notes
    return Source(
        layout.title,
        files,
        notes,
        _drafts=drafts,
        _count=lambda: join.total if join else count_drafts(layout, for_outputs),
        _count_missing=partial(_count_missing, layout, drafts, join),
        _numbering=number_targets if has_options else None,
        _document=document,
        names=names,
        dataset=join.identity if join else None,
    )


def _starts_with_ids(drafts: Drafts) -> bool:
    """A file with no ids needs no pass to check them."""
    return any(draft.get("id") is not None for _, _, draft in islice(drafts(), HEAD_ROWS))


def _share_id_column(
    outputs: Document, for_outputs: dict[str, str], dataset: Document, for_dataset: dict[str, str]
) -> None:
    """If one file's id is `key` or `prompt_id`, that is the other file's too, unless it has its own."""
    shared = {"key", "prompt_id"}.intersection(outputs.columns, dataset.columns)
    if not shared:
        return
    sides = [(find_layout(outputs, for_outputs, has_dataset=True), for_outputs)]
    sides.append((find_questions(dataset, for_dataset), for_dataset))
    for column in shared & {layout.id_column for layout, _ in sides}:
        for layout, mapping in sides:
            if layout.id_column not in layout.document.columns:
                mapping.setdefault("id", column)


def _is_missing(draft: Draft) -> bool:
    return "gap" in draft and bool(draft["gap"][0] == "missing")


def _count_missing(layout: Layout, drafts: Drafts, join: Join | None) -> int:
    if layout.lists_missing:
        return sum(_is_missing(draft) for _, _, draft in drafts())
    return len(join.unanswered) if join else 0


def _completed(drafts: Drafts, has_options: bool, needs_target: bool, layout: Layout) -> Iterator[Located]:
    for location, index, draft in drafts():
        layout.complete(draft)
        if not layout.verbatim and (failure := failure_in(draft)):
            draft |= failure
        if needs_target and not has_options:
            mark_alternatives(draft)
        # For a judge alone, the whole solution is the better reference.
        if needs_target and isinstance(target := draft.get("target"), str):
            draft["target"] = final_answer(target)
        elif needs_target and isinstance(target, list):
            answers = (final_answer(item) if isinstance(item, str) else item for item in target)
            draft["target"] = type(target)(answers)  # Alternatives must not pass for the rows of a grid.
        if has_options and not draft.get("choices") and draft.get("input"):
            draft["choices"] = options_in_prompt(draft["input"], draft.get("target"))
        yield location, index, draft


def _gap(location: str, index: int, draft: Draft) -> Gap:
    """The gap for a row with no sample.

    It keeps what is valid of the row's id and metadata, so that it counts in its group.
    A broken row gets no id from its index, which may well be another row's id.
    """
    kind, reason = draft["gap"]
    known: Draft = {"id": None if kind == "bad_sample" else index, "output": ""}
    for key, value in draft.items():
        if value is not None and (key in ("id", "metadata") or key not in (*Sample.model_fields, "gap")):
            with suppress(InputError):
                parse_sample({"output": "", key: value})
                known[key] = value
    sample = parse_sample(known)
    message = f"{location}: {reason}".encode(errors="replace").decode()
    fields = [
        name for name in ("input", "choices", "target", "images") if draft.get(name) not in (None, "", [])
    ]
    return Gap(kind, message, sample.id, sample.metadata, fields)
