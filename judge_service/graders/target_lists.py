"""Whether a target that is a list gives alternatives, or is itself the answer."""

from judge_service.sample import Sample


def lists_alternatives(sample: Sample) -> bool:
    """Whether the sample says that any one item of its target is right. A CSV file says so as text."""
    return str(sample.metadata.get("any_target")).lower() in ("true", "1")


def target_vector(sample: Sample) -> str | None:
    """The target as one text, such as `[5, 12]`, if it is two or more numbers that make one answer."""
    target = sample.target
    if not isinstance(target, list) or len(target) < 2 or any(isinstance(item, str) for item in target):
        return None
    return None if lists_alternatives(sample) else str(target)
