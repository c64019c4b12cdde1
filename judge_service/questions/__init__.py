"""Which rows belong together. Every command and interface asks here, since an id alone proves nothing.

`wording` says what a row asks, `evidence` weighs what a whole file's rows say of their ids, and `ids` gives
each question in one file an id of its own.
"""

from judge_service.questions.evidence import Evidence, Finding, MatchBy, SharedId, UnclearIdsError
from judge_service.questions.ids import RowKind, settle_ids, settle_samples
from judge_service.questions.wording import QuestionIndex, Wording

__all__ = [
    "Evidence",
    "Finding",
    "MatchBy",
    "QuestionIndex",
    "RowKind",
    "SharedId",
    "UnclearIdsError",
    "Wording",
    "settle_ids",
    "settle_samples",
]
