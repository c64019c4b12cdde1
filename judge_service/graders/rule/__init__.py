"""The rule grader: counting and matching, which need no judge."""

import json
from collections.abc import Collection, Iterator
from typing import Annotated, Any, Literal, NamedTuple

from pydantic import Field, JsonValue

from judge_service.errors import suggest
from judge_service.graders.base import Context, Grader, Need
from judge_service.graders.fields import graded_text
from judge_service.graders.rule.check import CHECKS, quoted
from judge_service.graders.rule.checklist import OPTIONS, Checklist, Outcome, explain, holds
from judge_service.graders.rule.sample_checks import (
    bad_check,
    definition_mistakes,
    fill,
    parse_checklist,
    read_list,
)
from judge_service.graders.rule.tool_calls import without_shared_calls
from judge_service.patterns import TimeLimit
from judge_service.reading.reply import EARNS_NOTHING, NOT_THE_REPLY, reply_of
from judge_service.result import CriterionResult, Evidence, MetricResult, Traits
from judge_service.sample import Sample
from judge_service.spec import Conflicts, FieldName, Name, Text

Label = Annotated[str, Field(min_length=1, max_length=200)]


class _Item(NamedTuple):
    """What is credited as one: a key of the rule, or an item of the sample's list."""

    checklist: Checklist
    keys: list[str]
    ask: str | None = None
    tag: str | None = None


class RuleGrader(Checklist, Grader):
    """Count or match. By default the metric is 1 if every check holds, else 0."""

    credit: Literal["all", "share", "pooled"] = Field(
        "all", description="`share` gives the share that hold; `pooled` also counts a run by its checks."
    )
    loose: bool = Field(False, description="A check may ignore the first line, the last line and asterisks.")
    checks_from: FieldName | None = Field(None, description="The field with each sample's list of checks.")
    definitions: dict[Label, dict[str, JsonValue]] = Field(
        default_factory=dict, max_length=500, description="Checks that a sample can name, with `$arguments`."
    )
    arguments_from: FieldName | None = Field(None, description="The field with each named check's arguments.")
    terms: dict[Label, Text] = Field(default_factory=dict, description="The key that an argument stands for.")
    extends: Name | None = Field(None, description="An earlier `rule` metric, whose keys this starts from.")

    def _check_any(self) -> Conflicts:
        if not (self.given or self.checks_from or self.extends):
            yield (), f"the rule checks nothing; give one of: {', '.join(CHECKS)}, checks_from"

    def _check_sources(self) -> Conflicts:
        for key, needed in (("definitions", "checks_from"), ("arguments_from", "definitions")):
            if getattr(self, key) and not getattr(self, needed) and not self.extends:
                yield (key,), f"`{key}` needs `{needed}`; add it, or remove `{key}`"

    def _check_definitions(self) -> Conflicts:
        for name, definition in self.definitions.items():
            for location, mistake in definition_mistakes(definition):
                yield ("definitions", name, *location), mistake

    def extending(self, base: "RuleGrader") -> "RuleGrader":
        """A rule with the keys of `base`, and over them the keys that this one sets."""
        keys = {key: getattr(rule, key) for rule in (base, self) for key in rule.model_fields_set}
        keys["extends"] = None
        return self.model_construct(**keys)

    def needs(self) -> Iterator[Need]:
        yield Need(self.grade)
        if self.checks_from:
            yield Need(
                self.checks_from, "a list of checks' names" if self.definitions else "a list of checks"
            )
        if self.arguments_from:
            yield Need(self.arguments_from, "a list with each check's arguments")

    def describe(self) -> Iterator[str]:
        value = "1 if every check holds" if self.credit == "all" else "the share of the checks that hold"
        keys = self.model_dump(exclude_defaults=True, exclude={"definitions", "terms"})
        yield f"{value}. {_as_json(keys)}"
        if self.definitions:
            yield f"- defines {len(self.definitions)} checks, such as {next(iter(self.definitions))}"

    @property
    def traits(self) -> Traits:
        has_own_checks = self.checks_from is not None
        runs_patterns = has_own_checks or any(CHECKS[key].runs_patterns for key in self.given)
        return Traits(reviews=self.grade, sample_criteria=has_own_checks, runs_patterns=runs_patterns)

    @property
    def _has_criteria(self) -> bool:
        return self.credit != "all" or self.checks_from is not None

    def criterion_names(self) -> Collection[str]:
        if self.extends:  # It is part of a rubric with mistakes, so its base is not known.
            return CHECKS.keys()
        return self.given.keys() if self._has_criteria else ()

    def evaluate(self, sample: Sample, context: Context) -> MetricResult:
        """The reason gives every check that failed, or else every check; the evidence is the first one's."""
        items = {key: _Item(self, [key]) for key in self.given}
        items |= {f"criterion_{n}": item for n, item in enumerate(self._sample_items(sample), 1)}
        if not items:
            hint = f"add a check, or give the metric `when: {self.checks_from}`"
            raise bad_check(str(self.checks_from), f"this is empty; {hint}")
        time_limit = TimeLimit()
        outcomes = {name: self._outcome(item, sample, time_limit) for name, item in items.items()}
        required = {
            name: tool
            for name, item in items.items()
            if name not in self.given
            and (tool := item.checklist.given.get("tool_called"))
            and holds(outcomes[name])
        }
        if len(required) > 1:
            outcomes |= without_shared_calls(required, outcomes, sample.tool_calls)
        criteria = {
            name: CriterionResult(
                value=holds(outcome), reason=explain(outcome), ask=items[name].ask, tag=items[name].tag
            )
            for name, outcome in outcomes.items()
        }
        share = sum(criterion.value for criterion in criteria.values()) / len(criteria)
        everything = [pair for outcome in outcomes.values() for pair in outcome]
        key, shown = min(everything, key=lambda pair: (pair[1].holds, pair[1].holds and not pair[1].span))
        return MetricResult(
            value=share == 1 if self.credit == "all" else share,
            weight=len(criteria) if self.credit == "pooled" else None,
            reason=explain(everything),
            evidence=Evidence(rule=key, span=shown.span),
            criteria=criteria if self._has_criteria else None,
        )

    def _outcome(self, item: _Item, sample: Sample, time_limit: TimeLimit) -> Outcome:
        """The item's findings, whose spans point into the whole output."""
        checklist = item.checklist
        if checklist.grade != "output":
            outcome = checklist.run(
                item.keys, graded_text(sample, checklist.grade), sample, time_limit, self.loose
            )
            return [(key, found._replace(span=None)) for key, found in outcome]
        reply = reply_of(sample)
        # Hidden text must neither meet a check nor escape one, so the checks hold without it and with it.
        visible, whole = reply.without(EARNS_NOTHING), reply.without(NOT_THE_REPLY)
        for excerpt in [visible] if visible == whole else [whole, visible]:
            outcome = checklist.run(item.keys, excerpt.text, sample, time_limit, self.loose)
            if not holds(outcome):
                break
        return [
            (key, found._replace(span=found.span and excerpt.span_in_output(found.span)))
            for key, found in outcome
        ]

    def _sample_items(self, sample: Sample) -> Iterator[_Item]:
        if self.checks_from is None:
            return
        listed = read_list(sample, self.checks_from)
        arguments = read_list(sample, self.arguments_from) if self.arguments_from else [{}] * len(listed)
        if len(arguments) != len(listed):
            problem = (
                f"this has {len(arguments)} items; give {len(listed)}, one for each of {self.checks_from}"
            )
            raise bad_check(str(self.arguments_from), problem)
        options = {key: getattr(self, key) for key in OPTIONS if key in self.model_fields_set}
        for index, given in enumerate(listed):
            location, name = f"{self.checks_from}[{index}]", None
            if isinstance(given, str) and self.definitions:
                name, given = given, self._define(given, arguments[index], index)
                location = f"{self.arguments_from or self.checks_from}[{index}], as {name}"
            checklist = parse_checklist(given, options, location)
            ask = _as_json(checklist.model_dump(exclude_defaults=True))[:500]
            # A tag's row in the report is a share of checks, which suits only a metric of shares.
            tag = None if self.credit == "all" else name or ", ".join(checklist.given)
            yield _Item(checklist, list(checklist.given), ask, tag)

    def _define(self, name: str, arguments: Any, index: int) -> Any:
        """The check that a sample names, with its arguments filled in."""
        if name not in self.definitions:
            problem = f"unknown check {quoted(name)}; {suggest(name[:80], self.definitions)}"
            raise bad_check(f"{self.checks_from}[{index}]", problem)
        location = f"{self.arguments_from or self.checks_from}[{index}]"
        if not isinstance(arguments, dict | None):
            raise bad_check(location, f"this must be an object with the arguments of {name}")
        try:
            return fill(self.definitions[name], arguments or {}, self.terms)
        except ValueError as error:
            raise bad_check(f"{location}, for {name}", str(error)) from None


def _as_json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)
