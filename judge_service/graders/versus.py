"""The versus grader: is the output better than another text? The judge is asked in both orders."""

from collections.abc import Collection, Iterator
from functools import cached_property, partial
from operator import truediv
from statistics import fmean
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, Field

from judge_service.errors import GradingError, InputError
from judge_service.graders.base import Context, Grader, Need, Pending
from judge_service.graders.fields import graded_text, missing_field, reviewed_text, shown_needs, shown_texts
from judge_service.graders.own_prompt import PAIR, OwnPrompt
from judge_service.graders.verdicts import ask_judges, counted_marks, typical_reason
from judge_service.judge import Question
from judge_service.judge.criterion import Criterion
from judge_service.matchup import Matchup
from judge_service.result import CriterionResult, Evidence, Mark, MetricResult, Traits, Verdict
from judge_service.sample import Sample, parse_sample
from judge_service.spec import (
    LIST,
    MAPPING,
    NUMBER,
    Conflicts,
    FieldName,
    Positive,
    ShownName,
    Text,
    by_shape,
)

# The result's criteria. Each holds how the output fared in that order.
ORDERS = ("output_first", "baseline_first")

_CRITERION = "better"
_NAMES = ("first much better", "first", "tie", "second", "second much better")
_MEANINGS = {
    "en": (
        "Reply 1 is much better",
        "Reply 1 is better",
        "they are equally good",
        "Reply 2 is better",
        "Reply 2 is much better",
    ),
    "tr": (
        "Yanıt 1 çok daha iyi",
        "Yanıt 1 daha iyi",
        "ikisi eşit",
        "Yanıt 2 daha iyi",
        "Yanıt 2 çok daha iyi",
    ),
}
_ASKS = {
    "en": "Which reply carries out the task better?",
    "tr": "Hangi yanıt görevi daha iyi yerine getiriyor?",
}
# Added where each text holds its own earlier turns, as when two models answered a follow-up question.
_LAST_TURN = {
    "en": "Each reply is the rest of a conversation. Compare their last turns, in view of the others.",
    "tr": "Her yanıt bir konuşmanın devamıdır. Öncekileri göz önünde tutarak son mesajları karşılaştır.",
}


def other_reply(sample: Sample, against: str) -> Sample:
    """Return the text in the field `against` as a sample's output, so that both texts are read alike.

    Raises:
        GradingError: If the field is missing, or holds no reply.
    """
    if (other := sample.lookup(against)) is None:
        raise missing_field(against)
    # Files that are compared are read alike. Any other baseline may come from a model that does not think.
    begins_in_thinking = sample.begins_in_thinking if Matchup.of(sample) else None
    try:
        output = str(other) if isinstance(other, int | float) else other
        return parse_sample({"output": output, "begins_in_thinking": begins_in_thinking})
    except InputError:
        raise GradingError("bad_sample", f'"{against}" must be one reply', "give it as text") from None


def compared_text(reply: Sample, thinking: bool) -> str:
    """What the judge reads of a reply. Earlier turns do not make up for an empty last one."""
    has_calls = any(turn.calls for turn in reply.output_messages or ())
    if not has_calls and not graded_text(reply, "output", thinking).strip():
        return ""
    return reviewed_text(reply, "output", thinking).strip()


def _has_follow_up(sample: Sample) -> bool:
    return any(turn.role == "user" and turn.text for turn in sample.output_messages or ())


def _three_or_five(levels: Any) -> Any:
    count = levels if isinstance(levels, int) else len({name.casefold() for name in levels})
    if count not in (3, 5) or (not isinstance(levels, int) and len(levels) != count):
        raise ValueError(
            'give 3 or 5, or so many different names, from "the first is better" to "the second is"'
        )
    return levels


Levels = Annotated[
    Annotated[int, NUMBER] | Annotated[list[Text], LIST] | Annotated[dict[Text, Text], MAPPING],
    by_shape("give 3 or 5, or the levels' names"),
    AfterValidator(_three_or_five),
]


class VersusGrader(Grader):
    """Is the output better than another text? A win is 1, a tie 0.5 and a loss 0, over both orders."""

    ask: Text | None = Field(None, description="The question. By default, which reply does the task better.")
    levels: Levels = Field(
        3, description='3 or 5, or their names, from "the first is better" to "the second is".'
    )
    against: FieldName = Field("metadata.baseline", description="The other text.")
    much_better_weight: Positive = Field(
        1, description="How many times a verdict at either end of five counts."
    )
    instructions: Text | None = Field(None, description="What else the judge should know.")
    language: Literal["en", "tr"] = Field("en", description="The language of the prompt's fixed words.")
    thinking: bool = Field(False, description="Keep a <think> block that opens either text.")
    show: list[ShownName] = Field(["input", "images"], description="All else that the judge sees.")
    prompt: OwnPrompt | None = None

    def _check_prompt(self) -> Conflicts:
        if self.prompt:
            yield from self.prompt.mistakes([_CRITERION], of_pair=True)
            if self.against in self.prompt.fields:
                yield (
                    ("prompt", "user"),
                    f'"{self.against}" would tell the judge which text is which; remove it',
                )
            if self.instructions:
                yield ("instructions",), "nothing is added to your own `prompt`; write this into it"

    def _check_blindness(self) -> Conflicts:
        for name in {"output", "reasoning", "counts", self.against}.intersection(self.show):
            yield ("show",), f'"{name}" would tell the judge which text is which; remove it'
        if self.against in ("output", "images", "choices"):
            yield ("against",), "this is no other reply; name one, such as metadata.baseline or target"

    def _check_weight(self) -> Conflicts:
        count = self.levels if isinstance(self.levels, int) else len(self.levels)
        if self.much_better_weight != 1 and count != 5:
            yield ("much_better_weight",), "only five levels have a much better; add `levels: 5`"

    def needs(self) -> Iterator[Need]:
        yield Need("output")
        yield Need(self.against, "the reply that the output is compared with")
        yield from self.prompt.needs() if self.prompt else ()
        yield from shown_needs(name for name in self.show if name == "images" or not self.prompt)

    def describe(self) -> Iterator[str]:
        shown = ", ".join(need.field for need in self.prompt.needs()) if self.prompt else ", ".join(self.show)
        shown = shown or "nothing"
        yield f"compares the output with {self.against} in both orders, and also sees: {shown}"
        ask = self.ask or ("by its own prompt" if self.prompt else self._criterion.ask)
        yield f"- {ask} ({' / '.join(self._criterion.level_names)})"

    @property
    def traits(self) -> Traits:
        return Traits(judge="always", reviews="output", against=self.against)

    def questions(self, sample: Sample | None = None) -> dict[str, Criterion]:
        return {_CRITERION: self._criterion}

    def criterion_names(self) -> Collection[str]:
        return ORDERS

    def evaluate(self, sample: Sample, context: Context) -> MetricResult | Pending:
        replies = sample, other_reply(sample, self.against)
        ours, theirs = (compared_text(reply, self.thinking) for reply in replies)
        if ours == theirs:
            return self._without_judge(0.5, "equal", "the two texts are the same")
        if not ours:
            return self._without_judge(0, "empty", "the output is empty")
        if not theirs:
            return self._without_judge(1, "empty_baseline", "the baseline is empty")
        last_turn = _LAST_TURN[self.language] if any(map(_has_follow_up, replies)) else None
        if prompt := self.prompt:
            shown = prompt.texts(sample, self.thinking)
        else:
            shown = shown_texts(sample, self.show, readable=True)
        questions = [
            Question(
                texts=texts,
                context=shown,
                own_words=prompt.filled(shown | dict(zip(PAIR, texts, strict=True))) if prompt else None,
                criteria={_CRITERION: self._criterion},
                kind="pair",
                instructions=" ".join(filter(None, (self.instructions, last_turn))) or None,
                language=self.language,
            )
            for texts in ((ours, theirs), (theirs, ours))
        ]
        total = partial(self._total, (len(ours), len(theirs)))
        return ask_judges(questions, sample if "images" in self.show else None, context, total)

    @cached_property
    def _criterion(self) -> Criterion:
        levels: list[str] | dict[str, str]
        if isinstance(self.levels, int):
            named = list(zip(_NAMES, _MEANINGS[self.language], strict=True))
            levels = dict(named if self.levels == 5 else named[1:-1])
        else:
            levels = self.levels
        # The names are not a scale from good to bad, so they skip a criterion's checks of their order.
        return Criterion.model_construct(ask=self.ask or _ASKS[self.language], levels=levels)

    def _total(self, lengths: tuple[int, int], answers: list[list[Verdict]]) -> MetricResult:
        criteria, weights = {}, []
        for order, verdicts in zip(ORDERS, answers, strict=True):
            marks = counted_marks(verdicts, _CRITERION)
            points, games = zip(*map(self._first_texts_points, marks), strict=True)
            shares = [min(1.0, share) for share in (sum(points) / sum(games), *map(truediv, points, games))]
            value, *values = shares if order == ORDERS[0] else [1 - share for share in shares]
            weights.append(fmean(games))
            criteria[order] = CriterionResult(
                value=value,
                reason=typical_reason(marks),
                weight=weights[-1],
                values=values if len(values) > 1 else None,
            )
        return MetricResult(
            value=min(
                1.0, sum(criterion.value * criterion.weight for criterion in criteria.values()) / sum(weights)
            ),
            weight=None if self.much_better_weight == 1 else fmean(weights),
            criteria=criteria,
            evidence=Evidence(
                rule="judge",
                lengths=lengths,
                verdicts=[verdict for verdicts in answers for verdict in verdicts],
            ),
        )

    def _first_texts_points(self, mark: Mark) -> tuple[float, float]:
        """What a mark gives the text that was shown first, and how many games it counts as."""
        levels = self._criterion.level_names
        points = games = 0.0
        for level, probability in (mark.probabilities or {str(mark.level): 1}).items():
            lead = len(levels) // 2 - levels.index(level)
            weight = probability * (self.much_better_weight if abs(lead) == 2 else 1)
            points += weight * (1 if lead > 0 else 0.5 if lead == 0 else 0)
            games += weight
        return points, games

    def _without_judge(self, value: float, rule: str, reason: str) -> MetricResult:
        criteria = dict.fromkeys(ORDERS, CriterionResult(value=value, reason=reason))
        return MetricResult(value=value, reason=reason, criteria=criteria, evidence=Evidence(rule=rule))
