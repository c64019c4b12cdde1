"""The page of one run's report."""

from collections.abc import Iterator, Mapping, Sequence

from judge_service.report import sections, tags
from judge_service.report.display import Scale
from judge_service.report.doubts import DoubtTally
from judge_service.report.groups import Grouper, make_groupers
from judge_service.report.metric_tally import is_unanswered, tags_of
from judge_service.report.outcome import answer_metric, is_disputed, outcome_of
from judge_service.report.summary import Report
from judge_service.report.tally import model_and_question
from judge_service.result import Grouping, Result
from judge_service.web.card import card_of
from judge_service.web.card_store import CardStore
from judge_service.web.page import Filter, Page


class Tagger:
    """Gives each result of one run the tags by which the figures on a page lead to it."""

    def __init__(self, first: Result, group_by: Sequence[Grouping] = ()) -> None:
        self._groupers: dict[str, Grouper] = make_groupers(first.setup, group_by)
        self._doubts = DoubtTally(first, ())

    def tags(self, result: Result, kinds: Sequence[str]) -> list[str]:
        found = [*map(tags.kind, kinds), *map(tags.doubt, self._doubts.kinds_in(result))]
        for name, grouper in self._groupers.items():
            found += [tags.group(name, label) for label in grouper.labels(result)]
        found.append(tags.group("model", model_and_question(result)[0]))
        for name, metric in result.metrics.items():
            for key, criterion in (metric.criteria or {}).items():
                found += [tags.criterion_tag(name, tag) for tag in tags_of(criterion)]
                found += [tags.level(name, key, level) for level in metric.levels_given(key)]
        return list(dict.fromkeys(found))


class RunCards:
    """Collects the card of each result of one run."""

    def __init__(self, group_by: Sequence[Grouping] = (), store: CardStore | None = None) -> None:
        self.store = store or CardStore()
        self._group_by = group_by
        self._tagger: Tagger | None = None

    def add(
        self,
        result: Result,
        images: Sequence[str] = (),
        kinds: list[str] | None = None,
        more_tags: Sequence[str] = (),
        run: str | None = None,
    ) -> None:
        self._tagger = self._tagger or Tagger(result, self._group_by)
        kinds = kinds or list(_kinds(result))
        card = card_of(result, kinds, [*self._tagger.tags(result, kinds), *more_tags], images)
        if run:  # The page holds several runs, whose ids may be the same.
            card["preview"] = f"{run} · {card['preview']}"
        self.store.add(card)


def report_page(report: Report, cards: CardStore) -> Page:
    scale = Scale(report.scale)
    return Page(
        title=report.rubric or "Report",
        subtitle=sections.headline(report),
        score=(
            scale.number(report.score.mean),
            f"of {report.scale:g}",
            f"95% interval {scale.interval(report.score.ci95)}",
        ),
        doubts=report.doubts,
        notes=sections.notes(report),
        tables=list(sections.report_tables(report)),
        table_title="Metrics",
        top=report.scale,
        cards=cards,
        filters=group_filters(report.groups),
        serve_command="judge-service report RESULTS --serve",
        footer=f"Rubric {sections.provenance(report)}" if report.rubric else "",
    )


def group_filters(groups: Mapping[str, Mapping[str, object]]) -> list[Filter]:
    """A filter for each grouping, given its labels."""
    return [
        Filter(name, {tags.group(name, label): label for label in sorted(labels)})
        for name, labels in groups.items()
    ]


def _kinds(result: Result) -> Iterator[str]:
    """The sample's outcome, then the other kinds by which the page can filter it."""
    checked_by = answer_metric(result.setup)
    if (outcome := outcome_of(result, checked_by)) is None:
        yield result.status
        return
    yield (("failed", "passed"), ("wrong", "right"))[checked_by is not None][outcome.right]
    if result.missing:
        yield "missing"
    elif any(is_unanswered(metric, result.setup.metrics[name]) for name, metric in result.metrics.items()):
        yield "unanswered"
    if result.sample.truncated:
        yield "cut off"
    if is_disputed(result, outcome):
        yield "differs"
