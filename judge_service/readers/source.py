"""A file of outputs, as samples."""

from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import islice
from pathlib import Path

from judge_service.errors import InputError
from judge_service.readers.drafts import Placed, read_drafts
from judge_service.readers.formats import open_document
from judge_service.readers.formats.document import HEAD_ROWS
from judge_service.readers.join import Join
from judge_service.readers.layouts import find_layout, find_questions, listed
from judge_service.readers.layouts.base import Draft, Layout
from judge_service.readers.mapping import split_mapping
from judge_service.readers.options import options_in
from judge_service.readers.targets import (
    MEANINGS,
    Numbering,
    final_answer,
    find_numbering,
    number_in,
    renumber,
)
from judge_service.sample import Gap, Sample, parse_sample


class Source:
    """Samples and gaps, in input order. Each iteration reads the file again.

    `layout` completes "Read FILE as ...", and `files` lists every file that is read. `missing` counts the
    dataset's questions with no output, which come last, and `unknown` the outputs that it has no question for.
    """

    def __init__(
        self, layout: Layout, mapping: Mapping[str, str], files: list[Path], has_options: bool
    ) -> None:
        self.layout = layout.title
        self.files = files
        self.notes = layout.document.notes + layout.notes
        self.missing = self.unknown = 0
        self._layout, self._mapping, self._has_options = layout, mapping, has_options
        self._join: Join | None = None
        self._numbering: Numbering | None = None

    @cached_property
    def total(self) -> int | None:
        """How many samples and gaps there are, if that is cheap to know."""
        if self._join:
            return self._join.total
        if self._layout.one_a_row and (rows := self._layout.document.count()) is not None:
            return rows
        count = sum(1 for _ in islice(self._outputs(), _MAX_COUNTED))
        return count if count < _MAX_COUNTED else None

    def __iter__(self) -> Iterator[Sample | Gap]:
        for place, index, draft in self._drafts():
            if draft.get("id") is None:
                draft["id"] = index
            try:
                yield _gap(place, index, draft) if "gap" in draft else self._sample(draft)
            except InputError as error:
                yield _gap(place, index, draft | {"gap": ("bad_sample", str(error))})

    def _outputs(self) -> Iterator[Placed]:
        return read_drafts(self._layout, self._mapping)

    def _drafts(self) -> Iterator[Placed]:
        for place, index, draft in self._join or self._outputs():
            if isinstance(target := draft.get("target"), str):
                draft["target"] = final_answer(target)
            if self._has_options and not draft.get("choices") and draft.get("input"):
                draft["choices"] = options_in(draft["input"], draft.get("target"))
            yield place, index, draft

    def _sample(self, draft: Draft) -> Sample:
        if self._numbering and (target := draft.get("target")) is not None:
            draft["target"] = renumber(target, self._numbering)
        return parse_sample(draft)

    def _joined(self, join: Join) -> None:
        self._join = join
        self.notes += join.notes
        self.missing, self.unknown = len(join.unanswered), join.unknown

    def _require_targets(self, holder: Layout) -> None:
        """One message, rather than an error for each row."""
        if all(draft.get("target") is None for _, _, draft in self._drafts()):
            cure = "" if self._join else "give the questions with --dataset FILE, or "
            raise InputError(
                f"{holder.document.name} has no targets among {listed(holder.document)}; "
                f"{cure}name their column with --map target=COLUMN"
            )

    def _settle_numbers(self, holder: Layout) -> None:
        targets = [draft.get("target") for _, _, draft in islice(self._drafts(), HEAD_ROWS)]
        numbers = [number_in(target) is not None for target in targets if target is not None]
        if sum(numbers) <= len(numbers) / 2:
            self._numbering = "text"
            return
        self._numbering = find_numbering((draft for _, _, draft in self._drafts()), holder.document.name)
        self.notes.append(
            f"Each number among the targets was read as {MEANINGS[self._numbering]}, the only meaning that "
            "fits them all; if that is wrong, give --number-targets."
        )


_MAX_COUNTED = 20_000


def read_samples(
    path: Path,
    *,
    dataset: Path | None = None,
    mapping: Mapping[str, str] | None = None,
    encoding: str | None = None,
    number_targets: Numbering | None = None,
    has_options: bool = False,
    needs_target: bool = False,
    name: str | None = None,
    siblings: bool = True,
) -> Source:
    """Open a file of outputs; `-` is standard input. A fault of the whole file raises `InputError`.

    `has_options` and `needs_target` say what the rubric asks of a sample. `name` is what messages call the
    file. Without `siblings`, no file beside it is looked at.
    """
    mapping = mapping or {}
    if path == dataset == Path("-"):
        raise InputError(
            "only one of the outputs and the dataset can be standard input; give the other as a file"
        )
    document = open_document(path, encoding=encoding, name=name, columns=mapping.values())
    questions = dataset and open_document(dataset, encoding=encoding, columns=mapping.values())
    for_outputs, for_dataset = split_mapping(mapping, document, questions)
    holder = layout = find_layout(document, for_outputs, has_dataset=bool(dataset))
    files = [file for file in (path, dataset) if file and file != Path("-")]
    if siblings and (companion := layout.companion(path)) and companion.is_file():
        layout.accompany(open_document(companion))
        files.append(companion)
    source = Source(layout, for_outputs, files, has_options)
    if questions:
        key = find_questions(questions, for_dataset)
        source._joined(Join(source._outputs, document.name, key, for_dataset))
        holder = key if "target" in key.found else layout
    if needs_target:
        source._require_targets(holder)
    if has_options and number_targets:
        source._numbering = number_targets
    elif has_options and holder.plain_numbers:
        source._settle_numbers(holder)
    return source


def _gap(place: str, index: int, draft: Draft) -> Gap:
    """A gap keeps what it can of the row's id and metadata, so that it counts in its group."""
    kind, reason = draft["gap"]
    known = {"id": index, "output": ""}
    others = {key: value for key, value in draft.items() if key not in Sample.model_fields and key != "gap"}
    for part in ({"id": draft["id"]}, {"metadata": draft.get("metadata")}, others):
        try:
            parse_sample(known | part)
        except InputError:
            continue
        known |= part
    sample = parse_sample(known)
    return Gap(kind, f"{place}: {reason}".encode(errors="replace").decode(), sample.id, sample.metadata)
