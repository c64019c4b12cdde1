"""The page of a comparison, with the two results of each changed sample side by side."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from judge_service.report import tags
from judge_service.report.changed_samples import ChangedSample
from judge_service.report.comparison_view import comparison_tables, count_moves, verdict
from judge_service.report.display import Scale, count
from judge_service.report.run_comparison import Comparison, Comparisons
from judge_service.report.sections import turn_lines
from judge_service.report.table import Note, Table
from judge_service.result import Grouping
from judge_service.web.card import Card, Part, Side, mark_parts, sample_parts
from judge_service.web.card_store import CardStore
from judge_service.web.page import Filter, Page
from judge_service.web.report_page import Tagger, group_filters

_UNSCORED = "Samples that have a score in only one run"


def comparison_page(found: Comparisons, group_by: Sequence[Grouping] = ()) -> Page:
    """The largest changes come first. Samples that failed or were skipped in one run follow, apart."""
    cards = CardStore()
    notes: list[Note] = [("Warning", warning) for warning in found.warnings]
    for comparison in found.comparisons:
        tagger, unscored = None, 0
        for changed in comparison.changed_samples:
            tagger = tagger or Tagger(changed.after, group_by)
            card = _card(changed, comparison, Scale(found.scale), tagger)
            has_both_scores = None not in changed.change.ends
            unscored += not has_both_scores
            if has_both_scores:
                cards.add(card, rank=-abs(changed.change.size))
            else:
                cards.add({**card, "heading": _UNSCORED}, rank=1)
        lines = [verdict(comparison), count_moves(comparison), *turn_lines(comparison.conversations)]
        lines += [f"{count(unscored, 'sample')} with a score in only one run, listed last"] * bool(unscored)
        notes += [(comparison.run, line) for line in lines]
    groups: dict[str, dict[str, object]] = {}
    for comparison in found.comparisons:
        for field, labels in comparison.groups.items():
            groups.setdefault(field, {}).update(labels)
    runs = Filter("run", {tags.run(comparison.run): comparison.run for comparison in found.comparisons})
    return Page(
        title=f"Comparison with {found.comparisons[0].baseline}",
        subtitle="",
        doubts=found.doubts,
        notes=notes,
        tables=[table for comparison in found.comparisons for table in _tables(comparison, found.scale)],
        cards=cards,
        cards_title="Changed samples, largest change first",
        filters=[runs] * (len(runs.options) > 1) + group_filters(groups),
        serve_command="judge-service compare RESULTS... --serve",
    )


def _tables(comparison: Comparison, top: float) -> Iterator[Table]:
    run = tags.run(comparison.run)
    for table in comparison_tables(comparison, top):
        rows = [replace(row, tags=(run, *(row.tags or ()))) for row in table.rows]
        yield replace(table, title=f"{comparison.run}: {table.title}".removesuffix(": "), rows=rows)


def _card(changed: ChangedSample, comparison: Comparison, scale: Scale, tagger: Tagger) -> Card:
    change, before, after = changed
    kinds: list[str]
    if None in change.ends:
        kinds = [(after if change.after is None else before).status]
    else:
        kinds = ["up" if change.size > 0 else "down" if change.size < 0 else "level"]
    kinds += ["same output"] * change.same_output
    moves = "\n".join(f"{part.ask or part.name}: {part.describe(scale)}" for part in change.parts)
    return Card(
        id=str(change.id),
        attempt=change.attempt,
        kinds=kinds,
        preview=(after.sample.input_text or after.sample.output)[:200],
        score=change.describe(scale),
        tags=[tags.run(comparison.run), *tagger.tags(after, kinds)],
        parts=[Part(title="What moved", pieces=[moves], style="plain")] if moves else [],
        sides=[
            Side(title=name, parts=[*mark_parts(result), *sample_parts(result)])
            for name, result in ((comparison.baseline, before), (comparison.run, after))
        ],
    )
