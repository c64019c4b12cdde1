"""The models of a report. Every mean runs from 0 to 1, and is null if it has no values."""

from pydantic import BaseModel, Field

from judge_service.errors import ErrorKind
from judge_service.result import Omittable, Usage
from judge_service.sample import Id

Interval = tuple[float, float]
CONVERSATIONS = "Where samples are turns, as in MT-Bench: the conversations, of which each is one draw."


class Mean(BaseModel):
    """A mean over questions, its 95% interval, and the number of samples behind it."""

    mean: float | None = None
    ci95: Interval | None = None
    n: int = 0


class Score(Mean):
    """The weighted mean of the metrics' means, each over its own scored values."""

    bounds: Interval | None = Field(None, description="The score if every error were 0, and if it were 1.")
    floor: float | None = Field(None, description="The score with errors and missing outputs as 0.")
    uneven: bool = Field(False, description="Its metrics cover different samples.")


class CriterionMean(Mean):
    """The mean mark over its maximum, never inverted."""

    title: Omittable[str] = None
    lower_is_better: bool = False
    levels: Omittable[dict[str, int | float]] = Field(
        None,
        description="How many samples got each named mark. Each of a sample's verdicts counts its share.",
    )
    attempted: Omittable[float] = Field(None, description="The share of samples that did not abstain.")
    correct_given_attempted: Omittable[float] = Field(None, description="The mean value of those.")
    f_score: Omittable[float] = Field(
        None, description="The harmonic mean of that and of the same over all samples, as in SimpleQA."
    )


class Disagreement(BaseModel):
    """How far a panel's verdicts, or one judge's repeats, lie apart."""

    marks: int = Field(description="Marks that had several verdicts.")
    split: int = Field(description="Those on which the verdicts differ.")
    spread: float = Field(description="The mean gap from a mark's lowest verdict to its highest, 0 to 1.")
    judges: dict[str, float] = Field(description="The metric's mean by each judge's verdicts alone.")


class CountAgreement(BaseModel):
    """How often the judge contradicts code on criteria that are plain counts. It needs no labels."""

    checked: int = Field(description="Criteria that code counted too.")
    contradicted: int = Field(description="Those where the judge's mark is on the wrong side of half.")
    too_high: int = Field(description="Those of them where the count fails.")


class PositionBias(BaseModel):
    """How much the order of two texts matters to the judge."""

    flip_rate: float | None = Field(description="The share of `pairs` whose orders name different winners.")
    first_wins: float | None = Field(description="The share of `decided` that the text shown first won.")
    first_wins_ci95: Interval | None = None
    pairs: int = Field(description="The pairs that reached the judge.")
    decided: int = Field(description="Their orders that named a winner.")


class LengthBias(BaseModel):
    """The win rate where the output is the longer text, and where it is the shorter."""

    longer: Mean
    shorter: Mean
    characters: tuple[float, float] | None = Field(
        description="The mean lengths of the output and the other."
    )


class Preferences(BaseModel):
    """How the output fared against another text, and the judge's biases."""

    wins: int
    ties: int
    losses: int
    position: PositionBias
    length: LengthBias


class ErrorCount(BaseModel):
    count: int
    first_id: Id
    first_reason: str


class MetricReport(Mean):
    grader: str
    checks_answer: bool = Field(False, exclude_if=lambda is_set: not is_set)
    weight: float
    requires: Omittable[str] = None
    title: Omittable[str] = None
    format: Omittable[str] = None
    floor: float | None = Field(None, description="The mean with errors and missing outputs as 0.")
    skipped: int = 0
    errors: int = 0
    error_kinds: Omittable[dict[ErrorKind, ErrorCount]] = None
    no_answer: int = 0
    in_format: Omittable[int] = None
    out_of_format: Omittable[int] = None
    cannot_tell: Omittable[int] = None
    criteria: Omittable[dict[str, CriterionMean]] = None
    tags: Omittable[dict[str, Mean]] = None
    disagreement: Omittable[Disagreement] = None
    counts: Omittable[CountAgreement] = None
    preferences: Omittable[Preferences] = None


class Group(Mean):
    """The score of the samples that share a metadata value."""

    wrong: int = Field(0, description="Scored samples with a wrong answer, or below the pass mark.")
    wrong_rate: float | None = None
    errors: int = 0
    metrics: dict[str, Mean] = Field(default_factory=dict)


class Attempts(BaseModel):
    """Where questions have several attempts. Here `n` counts questions."""

    most: int
    pass_at: dict[int, Mean]
    majority: Mean | None = None
    repeated: int = Field(0, description="Questions that have more than one scored attempt.")
    all_alike: int = Field(0, description="Those of them on which every attempt has the same score.")


class Dispute(BaseModel):
    id: Id
    attempt: int
    ours: float
    theirs: float
    our_answer: str | None
    their_answer: str | None


class Saved(BaseModel):
    """Our scores beside those of the tool that saved the file, on the samples that have both."""

    tool: str
    ours: Mean
    theirs: Mean
    higher: int = Field(description="Samples that we score higher.")
    lower: int
    disputes: list[Dispute] = Field(description="The first 100 samples that differ.")


class Escalation(BaseModel):
    """Of the first judge's `marks`, how many went to the stronger `model`."""

    model: str
    marks: int = 0
    escalated: int = 0


class JudgeUsage(Usage):
    """`cost_usd` is null unless calls were made and all had a known price."""

    models: list[str] = Field(default_factory=list)
    escalation: Omittable[Escalation] = None


class Doubt(BaseModel):
    """A reason to think that the score is not what it seems."""

    kind: str
    count: int = Field(description="The samples that it touches.")
    message: str = Field(description="What was seen, with an example, and what to do.")


class Report(BaseModel):
    """Many results: means, intervals, groups, errors and cost."""

    doubts: list[Doubt] = Field(default_factory=list, description="Empty for a sound run.")
    rubric: str | None = None
    rubric_hash: str | None = None
    version: str | None = Field(None, description="The version that scored the first result.")
    versions: list[str] = Field(
        default_factory=list, description="Every version that scored a result; a job can span an upgrade."
    )
    scale: float = 1
    no_images: bool = False
    samples: int = 0
    questions: int = 0
    conversations: Omittable[int] = Field(None, description=CONVERSATIONS)
    scored: int = 0
    skipped: int = 0
    errors: int = 0
    truncated: int = 0
    missing: int = Field(0, description="Dataset questions with no output.")
    missing_as_zero: bool = Field(False, description="Whether they are among the scored samples, as 0.")
    score: Score = Field(default_factory=Score)
    metrics: dict[str, MetricReport] = Field(default_factory=dict)
    groups: dict[str, dict[str, Group]] = Field(default_factory=dict, description="Worst first.")
    models: Omittable[dict[str, "Report"]] = Field(
        None,
        description="Where several models answer the same questions, each one's report. No mean pools them.",
    )
    attempts: Omittable[Attempts] = None
    saved: Omittable[Saved] = None
    error_kinds: dict[ErrorKind, ErrorCount] = Field(default_factory=dict)
    judge: JudgeUsage = Field(default_factory=JudgeUsage)
