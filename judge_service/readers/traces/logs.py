"""Which files of traces are parts of one log, and so make one run."""

from collections import defaultdict
from collections.abc import Sequence, Set
from pathlib import Path

from judge_service.errors import InputError
from judge_service.readers.formats import open_document
from judge_service.readers.traces import holds_spans, span_ids


def group_logs(files: Sequence[Path]) -> dict[Path, list[Path]]:
    """Return the files of each run, by the run's path.

    Most runs are one file, which is also their path. A log in several files has its folder as its path.
    """
    folders: defaultdict[Path, list[Path]] = defaultdict(list)
    for file in files:
        folders[file.parent].append(file)
    # A run is named after its path, and "." has no name.
    logs = {folder: folder.resolve() for folder, inside in folders.items() if _are_one_log(inside)}
    runs: dict[Path, list[Path]] = {}
    for file in files:
        runs.setdefault(logs.get(file.parent, file), []).append(file)
    return runs


def _are_one_log(files: Sequence[Path]) -> bool:
    """Whether these files are parts of one log.

    They are if each is named after its one trace, as Langfuse's downloads are, or if a trace goes on from one
    file into another, as when a collector starts a new file.
    """
    # A pipe could not be read a second time.
    if len(files) < 2 or not all(file.is_file() for file in files):
        return False
    ids = []
    for file in files:
        try:
            if not holds_spans(document := open_document(file)):
                return False
            ids.append(span_ids(document))
        except InputError:
            return False  # Each file is then a run of its own, so that this one fails alone.
    if _overlap(ids):
        return False  # These are two copies of a log, or two runs that number their traces alike.
    traces = [{trace for trace, _ in spans} for spans in ids]
    pairs = zip(files, traces, strict=True)
    return all(len(own) == 1 and min(own) in file.name for file, own in pairs) or _overlap(traces)


def _overlap(sets: Sequence[Set[object]]) -> bool:
    return len(set().union(*sets)) < sum(map(len, sets))
