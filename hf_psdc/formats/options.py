"""What a format's reader is told beside its input."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from ..model.examples import Notices


@dataclass
class Options:
    name: str
    notices: Notices
    encoding: str = "utf-8"
    column: str | None = None
    tag_column: str | None = None
    # The names behind integer tags, by column.
    class_names: Mapping[str, Sequence[str]] = field(default_factory=dict)

    def line(self, number: int) -> str:
        return f"{self.name}, line {number}"
