"""The hooks by which a result shows itself in a console or a notebook."""


class Displayed:
    """Python and Jupyter ask the object itself, so these alone call up to `report`, when asked."""

    def __repr__(self) -> str:
        from gpstudio.report.notebook import as_line

        return as_line(self)

    def _repr_html_(self) -> str:
        from gpstudio.report.notebook import as_html

        return as_html(self)
