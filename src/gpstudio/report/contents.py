"""The one list of a report's tables, figures and paragraphs, which every writer renders."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

from gpstudio.report.blocks import Block, Chart, Sheet, Table
from gpstudio.report.document import Document, caption, label
from gpstudio.report.page_data import PageData
from gpstudio.report.tables.verdicts import figures
from gpstudio.report.translation import Translator

SheetPlan = Iterable[tuple[str, Sequence[str]]]  # each sheet's name, and those of its tables


@dataclass(frozen=True)
class Contents:
    document: Document  # the report: its blocks in reading order, and their numbers
    # The workbook's tables are large, so they are made only for the language that is written.
    workbook: Callable[[], tuple[Mapping[str, Table], SheetPlan]]
    page: PageData  # what the web page shows above the document's figures and tables
    quick: bool = False  # the reports and the figures' data files are left out

    @property
    def blocks(self) -> tuple[Block, ...]:
        return self.document.blocks

    @property
    def charts(self) -> list[Chart]:
        return [block for block in self.blocks if isinstance(block, Chart)]

    @property
    def sheets(self) -> Iterator[Sheet]:
        """The workbook, each table titled by its numbered caption."""
        say, (tables, plan), count = self.document.say, self.workbook(), 0
        captions = {chart.name: "\n".join(self.document.captions(chart)) for chart in self.charts}
        tables = {**tables, "figures": figures(self.charts, captions, not self.quick, say)}
        for name, wanted in plan:
            present = [tables[key] for key in wanted if key in tables]
            captioned = tuple(
                replace(table, title=caption(say, label(say, "table", number), table.title))
                for number, table in enumerate(present, count + 1)
            )
            count += len(present)
            if captioned:
                yield Sheet(name, captioned, opens="summary" in wanted)


def one_table_each(names: str, say: Translator) -> SheetPlan:
    return [(say(f"report.sheet.{name}"), [name]) for name in names.split()]
