"""The tags by which a figure on a page leads to its samples. A sample has each tag that applies to it."""

from judge_service.report.display import fold


def kind(name: str) -> str:
    """An outcome, such as `wrong` or `error`, or another state, such as `cut off`."""
    return f"kind:{name}"


def group(field: str, label: str) -> str:
    return f"{field}:{fold(label)}"


def criterion_tag(metric: str, tag: str) -> str:
    return f"{metric} tag:{tag}"


def level(metric: str, criterion: str, name: str) -> str:
    return f"{metric}.{criterion} mark:{name}"


def doubt(name: str) -> str:
    return f"doubt:{name}"
