"""`judge-service review`."""

from pathlib import Path
from shlex import quote
from typing import Annotated

from typer import Argument, Option

from judge_service.cli.local_server import USUAL_PORT, serve_locally
from judge_service.cli.terminal import note
from judge_service.errors import InputError
from judge_service.files import check_outputs


def review(
    results: Annotated[Path, Argument(metavar="RESULTS", help="A file that `score --out` wrote.")],
    labels: Annotated[
        Path, Option(metavar="FILE", help="Where labels are kept, as CSV or JSON Lines. It is added to.")
    ],
    sample: Annotated[int, Option(metavar="N", min=1, help="How many samples to draw.")] = 100,
    labeller: Annotated[
        str, Option(metavar="NAME", help="Your name, where several people label one run.")
    ] = "",
    seed: Annotated[int, Option(metavar="N", help="Decides the draw.")] = 0,
    rubric: Annotated[
        str | None,
        Option(metavar="NAME|FILE", help="The run's rubric, if it is not in this folder or the results'."),
    ] = None,
    outputs: Annotated[
        Path | None, Option(metavar="FILE", help="The file that was scored, to show its samples' images.")
    ] = None,
    dataset: Annotated[
        Path | None, Option(metavar="FILE", help="Its dataset, if that names the images.")
    ] = None,
    images: Annotated[Path | None, Option(metavar="DIR", help="A folder of local copies of them.")] = None,
    port: Annotated[
        int | None, Option(metavar="N", min=0, max=65535, help=f"By default {USUAL_PORT}, or a free one.")
    ] = None,
) -> None:
    """Label a random sample of a run in the browser, without seeing the judge's marks first.

    Example: judge-service review results.jsonl --labels labels.csv
    """
    from judge_service.api.app import create_app
    from judge_service.api.service_settings import ServiceSettings
    from judge_service.api.workbench import review_routes
    from judge_service.calibration.label_store import LabelStore
    from judge_service.calibration.review import Review
    from judge_service.calibration.reviewed_rubric import find_rubrics
    from judge_service.cli.results_file import check_whole
    from judge_service.judge import ImageAccess
    from judge_service.readers import read_samples
    from judge_service.report import read_results
    from judge_service.rubric import Catalog
    from judge_service.settings import load_settings
    from judge_service.web.run_images import RunImages

    check_outputs([labels], [results, outputs, dataset])
    check_whole([results])
    store, run = LabelStore(labels), list(read_results(results))
    settings = load_settings(ServiceSettings)
    folders = [results.parent, Path(), *filter(None, [settings.rubrics])]
    found = find_rubrics(rubric, run[0], folders, Catalog(settings))
    pictures = None
    if outputs:
        # `score` looks for a path beside the outputs, even if it is the dataset that names it.
        pictures = RunImages(ImageAccess(outputs.parent, images), read_samples(outputs, dataset=dataset))
    elif dataset or images:
        raise InputError(
            "the images are found through the file that was scored", "give it with {outputs=FILE}"
        )
    app = create_app(settings)
    app.include_router(review_routes.router)
    app.state.review = session = Review(run, store, found, sample, seed, pictures, labeller)
    if found and found[0].rubric.hash != run[0].setup.rubric_hash:
        note(f"Note: {found[0].source} has changed since this run.")
    serve_locally(app, f"label {len(session.drawn):,} of {len(run):,} samples. Ctrl-C ends the review.", port)
    note(
        f"For the whole picture: judge-service calibrate {quote(str(results))} --labels {quote(str(labels))}"
    )
