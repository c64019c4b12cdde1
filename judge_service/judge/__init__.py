"""The only code that calls a model."""

from judge_service.judge.images import ImageAccess
from judge_service.judge.panel import SET_A_JUDGE, Panel
from judge_service.judge.pool import JudgePool
from judge_service.judge.prompts.prompt import Question

__all__ = ["SET_A_JUDGE", "ImageAccess", "JudgePool", "Panel", "Question"]
