"""The page of a table of models against benchmarks. Each cell leads to its samples."""

from judge_service.report import tags
from judge_service.report.display import count
from judge_service.report.model_table import Cells, ModelTable
from judge_service.report.model_table_view import for_reading
from judge_service.web.card_store import CardStore
from judge_service.web.page import Filter, Page
from judge_service.web.report_page import RunCards


def table_page(table: ModelTable, cells: Cells) -> Page:
    store = CardStore()
    for place in cells.files:
        cards, own = (
            RunCards(store=store),
            [tags.run(place.model), tags.benchmark(place.benchmark)],
        )
        for result in cells.results(place):
            cards.add(result, more_tags=own, run=f"{place.model} on {place.benchmark}")
    return Page(
        title="Models and benchmarks",
        subtitle=f"{count(len(table.rows), 'model')} on {count(len(table.scales), 'benchmark')}",
        tables=[for_reading(table, "page")],
        cards=store,
        filters=[
            Filter("run", {tags.run(name): name for name in sorted(row.model for row in table.rows)}),
            Filter("benchmark", {tags.benchmark(name): name for name in sorted(table.scales)}),
        ],
        serve_command="judge-service table RESULTS --serve",
    )
