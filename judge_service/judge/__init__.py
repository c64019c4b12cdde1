"""The only code that calls a model."""


class Panel:
    """The judges of a run."""
