"""What EvalScope saved before 1.0: an API's response a row, to whose choices the reviews add verdicts."""

from collections.abc import Iterator

from judge_service.readers.formats.document import Record
from judge_service.readers.layouts.base import Draft, saved_score
from judge_service.readers.layouts.cells import as_prompt, as_target
from judge_service.readers.layouts.dataset_row import field_of, groups_of, lettered_options, options_of
from judge_service.readers.layouts.evalscope import BesideReviews
from judge_service.readers.layouts.replies import read_replies


class Answers(BesideReviews):
    title = "EvalScope 0.x answers"
    marks = frozenset({"answer_id", "raw_input", "choices"})
    key = "answer_id"
    one_a_row = False

    def read(self, record: Record) -> Iterator[Draft]:
        row = record["raw_input"]
        question = {
            "id": record.get("index"),
            "input": as_prompt(field_of(row, "input")),
            "choices": options_of(row) or lettered_options(row),
            "target": as_target(field_of(row, "target")),
            "metadata": {"subset": record.get("subset_name")} | groups_of(row),
        }
        reviewed = (self.review_of(record) or record).get("choices") or []
        reviews = iter([choice.get("review") for choice in reviewed])
        for reply in read_replies(record.get("choices")):
            yield question | _review(next(reviews, None)) | reply


def _review(review: Record | None) -> Draft:
    if not review or review["gold"] == "*Same as Input*":
        return {}
    verdict = saved_score("EvalScope", review.get("result"), review.get("pred") or None)
    return {"target": as_target(review["gold"]), "saved_score": verdict}
