"""Why something is not a table of housing data. Among other files in a folder, or other sheets, it is set aside."""

from dwellcast.errors import DwellcastError


class Unrecognised(DwellcastError):
    """`problem` continues a sentence that starts with the `source`."""

    nearness = 0
    """Of several refusals, the one that came nearest to being a table is shown."""

    def __init__(self, source: str, problem: str, remedy: str = "") -> None:
        self.source, self.problem, self.remedy = source, problem, remedy
        super().__init__(f"{self.summary}. {remedy}".rstrip())

    @property
    def summary(self) -> str:
        return f"{self.source} {self.problem}"

    def __reduce__(self) -> tuple[type, tuple[str, ...]]:
        return Unrecognised, (self.source, self.problem, self.remedy)


class UnclearColumns(Unrecognised):
    """A table in which some role has no column."""

    def __init__(self, source: str, problem: str, remedy: str, *, columns: int) -> None:
        super().__init__(source, problem, remedy)
        self.nearness = 1 + columns


class OtherMeasure(Unrecognised):
    """A table of something other than prices and numbers of sales."""

    nearness = 1
