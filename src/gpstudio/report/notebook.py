"""A model's summary, a study or a plan, as a notebook shows it."""

from html import escape

from gpstudio.bayesopt.plan import Plan
from gpstudio.gp.summary import ModelSummary


def as_line(result: object) -> str:
    if isinstance(result, ModelSummary):
        return f"<model of {result.rows} rows: {result.structure.title}>"
    assert isinstance(result, Plan)
    return f"<plan of {len(result.points)} experiments>"


def as_html(result: object) -> str:
    return f"<pre>{escape(repr(result))}</pre>"
