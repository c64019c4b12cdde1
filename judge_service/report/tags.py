"""The tags by which a figure on a page leads to its samples. A sample has each tag that applies to it."""

from judge_service.report.display import fold


def kind(name: str) -> str:
    """An outcome, such as `wrong` or `error`, or another state, such as `cut off`."""
    return f"kind:{name}"


def group(field: str, label: str) -> str:
    """The user names the field, so it is quoted: a field such as `kind` or `run` must not make our tags."""
    return f"group {field!r}:{fold(label)}"


def run(name: str) -> str:
    """Two files whose names differ only in case are two runs, so the name is not folded."""
    return f"run:{name}"


def benchmark(name: str) -> str:
    return f"benchmark:{name}"


def criterion_tag(metric: str, tag: str) -> str:
    return f"{metric} tag:{tag}"


def level(metric: str, criterion: str, name: str) -> str:
    return f"{metric}.{criterion} mark:{name}"


def doubt(name: str) -> str:
    return f"doubt:{name}"
