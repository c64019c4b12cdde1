"""Which rows belong together. Every command and interface asks here, since an id alone proves nothing.

`wording` says what a row asks, and `rewording` what a paraphrase would keep of that. `evidence` weighs what a
whole file's rows say of their ids, and `ids` gives each question in one file an id of its own. `repeats`
finds the attempts among rows with no ids, and `models` says whether a file holds several models' replies.
"""

from judge_service.questions.evidence import Evidence, Finding, MatchBy, SharedId, UnclearIdsError
from judge_service.questions.ids import restarting_subject, settle_ids, settle_samples, with_subjects
from judge_service.questions.models import MAX_MODELS, Answered, are_several_models, with_models
from judge_service.questions.repeats import with_attempts
from judge_service.questions.rows import RowKind
from judge_service.questions.wording import QuestionIndex, Wording, all_fields, options_of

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
    "all_fields",
    "are_several_models",
    "options_of",
    "restarting_subject",
    "settle_ids",
    "settle_samples",
    "with_attempts",
    "with_models",
    "with_subjects",
]
