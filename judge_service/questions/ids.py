"""Giving each question in one file an id of its own, so that rows with one id are attempts at it."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, Generic, NamedTuple, TypeVar

from judge_service.questions.evidence import MAX_WEIGHED, Evidence, MatchBy, SharedId
from judge_service.questions.models import with_models
from judge_service.questions.repeats import with_attempts
from judge_service.questions.rows import RowKind, Rows
from judge_service.questions.wording import (
    SURE_SUBJECT,
    Fields,
    QuestionIndex,
    Wording,
    all_fields,
    input_of,
    language_of,
)
from judge_service.sample import SAME_QUESTION_AS, Gap, Sample

T = TypeVar("T")

# Rows whose ids the user vouched for say so in their metadata, so that `report` need not ask again.
MATCHED_BY = "matched_by"
_MAX_WORDINGS_OF_AN_ID = 8


class Settled(NamedTuple, Generic[T]):
    """The rows with their new ids, and a sentence on each way in which ids were changed."""

    rows: Rows[T]
    notes: list[str]


def settle_ids(
    rows: Rows[T], kind: RowKind[T], name: str, match_by: MatchBy | None = None, quick: Rows[T] | None = None
) -> Settled[T]:
    """Find the ids that stand for several questions, and tell those questions apart.

    A file in which no id has two wordings is read once, and only a hash of each row is kept.

    Args:
        rows: The rows of one file or batch.
        kind: How to read and change them.
        name: What a message calls them.
        match_by: What the user says makes two rows one question.
        quick: The same rows, if a quicker pass shows as well which of them differ.

    Raises:
        InputError: If the evidence does not show whether an id stands for one question.
    """
    contested, ids_restart = _contested_ids(map(kind.fields, (quick or rows)()))
    if not contested:
        return Settled(rows, [])
    if match_by == "id":
        return Settled(partial(_vouched_for, rows, kind, contested), [])
    evidence = _gather(map(kind.fields, rows()), contested)
    finding = evidence.weigh(ids_restart)
    if finding.example is None:
        return Settled(rows, [])
    if finding.subject:
        by_subject = settle_ids(partial(with_subjects, rows, kind, finding.subject), kind, name, match_by)
        note = f'Ids start again with each "{finding.subject}", so its value was put before each id'
        return Settled(by_subject.rows, [note, *by_subject.notes])
    if finding.verdict == "unsettled" and not match_by:
        raise finding.refusal(f"rows of {name} that share an id may be different questions")
    example = finding.example
    if finding.verdict != "different" and not match_by:
        # Most ids are sound, which does not excuse the few whose targets disagree.
        if not (exceptions := evidence.exceptions()):
            return Settled(rows, [])
        contested, example = {str(pair.id) for pair in exceptions}, exceptions[0]
    note = f"Rows that share an id were told apart by their questions, since {example.describe()}"
    if finding.verdict == "different" and ids_restart and not any(map(input_of, map(kind.fields, rows()))):
        return Settled(partial(_by_place, rows, kind), [note])
    return Settled(partial(_by_question, rows, kind, contested), [note])


def settle_samples(rows: Sequence[T], match_by: MatchBy | None = None) -> list[T]:
    """Settle the ids, models and attempts of samples and gaps in memory. Any other row stays as it is."""
    kind = RowKind[T](_sample_fields, _changed_sample)
    settled = with_models(settle_ids(lambda: iter(rows), kind, "the run", match_by).rows, kind)
    return list(settled() if match_by == "id" else with_attempts(settled, kind)())


def restarting_subject(dataset: Sequence[Fields], outputs: Rows[Fields]) -> str | None:
    """The field that a dataset and its outputs share, if either's ids start again with its values."""
    first = next(outputs(), {})
    for name, _ in Wording.of(dataset[0]).subjects if dataset else ():
        if name not in all_fields(first):
            continue
        known = {str(all_fields(row).get(name)) for row in dataset}
        restarts = _restarts(dataset, name) or (
            SURE_SUBJECT.fullmatch(name.lower()) and _restarts(outputs(), name)
        )
        if restarts and any(str(all_fields(row).get(name)) in known for row in outputs()):
            return name
    return None


def _restarts(rows: Iterable[Fields], subject: str) -> bool:
    """Whether an id stands under two subjects, other than as a translation."""
    firsts: dict[tuple[str, str], Any] = {}
    for fields in rows:
        if fields.get("id") is None or (value := all_fields(fields).get(subject)) in (None, ""):
            continue
        if firsts.setdefault((str(fields["id"]), language_of(fields)), value) != value:
            return True
    return False


def _sample_fields(row: object) -> Fields:
    return vars(row) if isinstance(row, Sample | Gap) else {}


def _changed_sample(row: Any, changes: dict[str, Any]) -> Any:
    return row.model_copy(update=changes) if isinstance(row, Sample) else replace(row, **changes)


def _contested_ids(rows: Iterable[Fields]) -> tuple[set[str], bool]:
    """The ids whose rows are not all alike, and whether any of them comes back after other ids."""
    first_hashes: dict[str, int] = {}
    contested: set[str] = set()
    last, ids_restart = None, False
    for fields in rows:
        if (given := fields.get("id")) is None:
            continue
        # A row with no text can be told from another only by its target and its subject.
        asked = input_of(fields) or Wording.of(fields).subjects
        own = hash(
            (str(asked), str(fields.get("target")), str(fields.get("choices")), str(fields.get("images")))
        )
        if first_hashes.setdefault(id_ := str(given), own) != own:
            contested.add(id_)
            ids_restart |= id_ != last
        last = id_
    return contested, ids_restart


def _gather(rows: Iterable[Fields], contested: Collection[str]) -> Evidence:
    """Set the rows of the first contested ids against the first row of each."""
    firsts: dict[str, Wording] = {}
    pairs: dict[tuple[str, Wording], SharedId] = {}
    wordings: Counter[str] = Counter()
    for fields in rows:
        id_ = str(fields.get("id"))
        has_room = wordings[id_] < _MAX_WORDINGS_OF_AN_ID if id_ in firsts else len(firsts) < MAX_WEIGHED
        if id_ not in contested or not has_room or all_fields(fields).get(MATCHED_BY) == "id":
            continue
        wording = Wording.of(fields)
        # A failed generation may say nothing of its question.
        if id_ not in firsts or not (firsts[id_].text or firsts[id_].target or firsts[id_].subjects):
            firsts[id_] = wording
        elif wording != firsts[id_] and (id_, wording) not in pairs:
            pairs[id_, wording] = SharedId(id_, id_, firsts[id_], wording)
            wordings[id_] += 1
    return Evidence(pairs.values(), QuestionIndex(firsts), "file")


def _vouched_for(rows: Rows[T], kind: RowKind[T], contested: Collection[str]) -> Iterator[T]:
    for row in rows():
        is_contested = str(kind.fields(row).get("id")) in contested
        yield kind.with_metadata(row, {MATCHED_BY: "id"}) if is_contested else row


def with_subjects(rows: Rows[T], kind: RowKind[T], subject: str) -> Iterator[T]:
    """Put its subject before every row's id, so that the order of the subjects changes no id."""
    for row in rows():
        fields = kind.fields(row)
        if fields.get("id") is not None and (value := all_fields(fields).get(subject)) not in (None, ""):
            row = kind.changed(row, {"id": f"{value}/{fields['id']}"})
            if (first := all_fields(fields).get(SAME_QUESTION_AS)) is not None:
                row = kind.with_metadata(row, {SAME_QUESTION_AS: f"{value}/{first}"})
        yield row


class _NewIds:
    """Makes ids such as `7~2` for the later questions that share an id."""

    def __init__(self, rows: Rows[T], kind: RowKind[T]) -> None:
        self._taken = {str(kind.fields(row).get("id")) for row in rows()}
        self._questions: Counter[str] = Counter()

    def count(self, id_: str) -> int:
        """Count one more question under this id, and return its number, from 1."""
        self._questions[id_] += 1
        return self._questions[id_]

    def free(self, id_: str) -> str:
        """Return an id for the question that was just counted. Joined results may already have `7~2`."""
        while (new := f"{id_}~{self._questions[id_]}") in self._taken:
            self._questions[id_] += 1
        return new


def _by_place(rows: Rows[T], kind: RowKind[T]) -> Iterator[T]:
    """Tell apart rows with no text, where two questions often have the same target by chance.

    A row that comes back unchanged, as in joined shards, is a new question. One that names another attempt or
    model is not.
    """
    returns: Counter[int] = Counter()  # How often each row has come up, not counting copies that follow it.
    ids: dict[tuple[str, object, int], Any] = {}
    new_ids = _NewIds(rows, kind)
    last = None
    for row in rows():
        fields = kind.fields(row)
        if fields.get("id") is None:
            yield row
            continue
        id_, answer = str(fields["id"]), Wording.of(fields).answer
        labels = {key: value for key, value in all_fields(fields).items() if key not in Sample.model_fields}
        own = hash((id_, answer, repr(labels)))
        returns[own] += own != last
        last = own
        if (question := (id_, answer, returns[own])) not in ids:
            ids[question] = fields["id"] if new_ids.count(id_) == 1 else new_ids.free(id_)
        yield row if str(ids[question]) == id_ else kind.changed(row, {"id": ids[question]})


def _by_question(rows: Rows[T], kind: RowKind[T], contested: Collection[str]) -> Iterator[T]:
    """An id's first question keeps it. Another takes the id that it had first, or else one such as `7~2`."""
    first_ids: dict[int, Any] = {}  # By the hash of a question that has a text.
    ids: dict[tuple[str, int], Any] = {}
    new_ids = _NewIds(rows, kind)
    for row in rows():
        fields = kind.fields(row)
        if (given := fields.get("id")) is None:
            yield row
            continue
        id_, wording = str(given), Wording.of(fields)
        question = hash((wording.question, wording.answer))
        if id_ in contested and (wording.text or wording.target) and (id_, question) not in ids:
            if new_ids.count(id_) == 1:
                ids[id_, question] = given
            elif question in first_ids:
                ids[id_, question] = first_ids[question]
            else:
                ids[id_, question] = new_ids.free(id_)
        new = ids.get((id_, question), given)
        if wording.text:
            first_ids.setdefault(question, new)
            if SAME_QUESTION_AS in all_fields(fields):  # The id that it names may have changed too.
                row = kind.with_metadata(row, {SAME_QUESTION_AS: first_ids[question]})
        yield row if new == given else kind.changed(row, {"id": new})
