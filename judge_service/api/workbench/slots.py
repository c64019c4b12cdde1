"""Where a value stands in a rubric's text, so that the page can change it and leave the rest as written."""

from dataclasses import dataclass
from typing import Any

from ruamel.yaml import YAML


@dataclass(frozen=True)
class Slot:
    """To set the value, put `before`, the value and `after` in place of code points `start` to `end`."""

    start: int
    end: int
    before: str = ""
    after: str = ""


@dataclass(frozen=True)
class Written:
    """A mapping in a valid rubric's text."""

    text: str
    node: Any

    @classmethod
    def of(cls, text: str) -> "Written":
        return cls(text, next(YAML(typ="safe", pure=True).compose_all(text)))

    def under(self, key: str) -> "Written":
        return Written(self.text, self._value(key))

    def parts(self) -> list["Written"]:
        return [Written(self.text, value) for _, value in self.node.value]

    def slot(self, key: str) -> Slot:
        """A key that was left out goes before the first one, in that one's style."""
        if value := self._value(key):
            start, end = value.start_mark.index, value.end_mark.index
            return Slot(start, start + len(self.text[start:end].rstrip()))
        first = self.node.value[0][0]
        quote = '"' if first.style == '"' else ""
        after = ", " if self.node.flow_style else "\n" + " " * first.start_mark.column
        return Slot(first.start_mark.index, first.start_mark.index, f"{quote}{key}{quote}: ", after)

    def _value(self, key: str) -> Any:
        return next((value for name, value in self.node.value if name.value == key), None)
