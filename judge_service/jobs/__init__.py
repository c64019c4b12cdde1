"""Durable batch jobs. `table` holds their samples and results, and DBOS hands out the work."""

from judge_service.jobs.jobs import Jobs
from judge_service.jobs.model import Job, Plan, QueueFullError, Receipt
from judge_service.jobs.pinned import PinnedJudge

__all__ = ["Job", "Jobs", "PinnedJudge", "Plan", "QueueFullError", "Receipt"]
