"""How a report looks: fonts, sizes, colours, file formats and the names of things."""

from dataclasses import dataclass, field

from gpstudio.report.names import DisplayNames

# Charts are laid out for 8-point text, in a journal's column (85 mm) or across A4 text (160 mm).
POINTS, COLUMN, PAGE = 8.0, 3.35, 6.3
_WIDEST_IN_A_COLUMN = 1.25 * COLUMN


@dataclass(frozen=True)
class Style:
    formats: tuple[str, ...] = ()  # of figures, besides PNG
    dpi: int = 300
    fonts: tuple[str, ...] = ()  # installed families, tried in turn before the bundled ones
    font_size: float = POINTS
    width: float | None = None  # inches, of a figure that fits a column
    page_width: float | None = None  # of one that does not
    greyscale: bool = False
    bilingual: bool = False  # captions in both languages
    names: DisplayNames = field(default_factory=DisplayNames)

    def size(self, laid_out: tuple[float, float]) -> tuple[float, float]:
        """The printed size of a chart, given that for which it was laid out."""
        across, down = laid_out
        growth = self.font_size / POINTS
        if across <= _WIDEST_IN_A_COLUMN:
            printed = self.width or min(across * max(growth, 1), self.page_width or PAGE)
        else:
            printed = self.page_width or max(min(across * max(growth, 1), PAGE), self.width or 0)
        return printed, down * max(growth, (printed / across) ** 0.75)
