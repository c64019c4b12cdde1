"""Which rows belong together. Every command and interface asks here, since an id alone proves nothing.

`wording` says what a row asks, `evidence` weighs what a whole file's rows say of their ids, `ids` gives
each question in one file an id of its own, and `models` says whether a file holds several models' replies.
"""

from judge_service.questions.evidence import Evidence, Finding, MatchBy, SharedId, UnclearIdsError
from judge_service.questions.ids import RowKind, restarting_subject, settle_ids, settle_samples, with_subjects
from judge_service.questions.models import MAX_MODELS, Answered, are_several_models
from judge_service.questions.wording import QuestionIndex, Wording, options_of

__all__ = [
    "MAX_MODELS",
    "Answered",
    "Evidence",
    "Finding",
    "MatchBy",
    "QuestionIndex",
    "RowKind",
    "SharedId",
    "UnclearIdsError",
    "Wording",
    "are_several_models",
    "options_of",
    "restarting_subject",
    "settle_ids",
    "settle_samples",
    "with_subjects",
]
