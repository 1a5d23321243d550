"""The subsection of the methods on an average of several Gaussian processes."""

from collections.abc import Iterator

from gpstudio.gp.summary import MemberSummary
from gpstudio.report.blocks import Math
from gpstudio.report.prose import model
from gpstudio.report.prose.draft import Draft, Sentence


def describe(draft: Draft) -> None:
    summary = draft.result.summary
    if not summary.members:
        return
    leading, *others = summary.members
    found = [each.structure for each in summary.candidates if each.chosen]
    draft.heading("averaging")
    draft.write(
        draft("averaging.members"),
        None if leading.structure in found else draft("averaging.displaced"),
        draft("averaging.leading"),
    )
    draft.equation(
        "eq_average",
        draft("averaging.where"),
        draft("averaging.calibrated") if summary.calibrated else None,
        draft(f"averaging.{draft.result.data.task}"),
        draft("averaging.dropped"),
        draft("averaging.beyond") if leading.structure.carries_on else None,
    )
    draft.write(draft("averaging.kernels"))
    for number, member in enumerate(others, 2):
        draft.write(
            *_kernel(draft, number, member, summary.members[: number - 1]), role="continued"
        )


def _kernel(
    draft: Draft, number: int, member: MemberSummary, earlier: tuple[MemberSummary, ...]
) -> Iterator[Sentence]:
    """Its formula, and those of its parts that differ from their latest definition."""
    latest = {_defined(each.latex): each.latex for one in earlier for each in one.kernel_equations}
    stop = draft.say("paper.averaging.full-stop")
    meanings = model.meanings(draft, member.formula, " ".join(one.formula for one in earlier))
    where = draft("averaging.kernel-where", meanings=meanings) if meanings else (stop,)
    yield (*draft("averaging.kernel", number=number), " ", Math(member.formula), *where)
    for each in member.kernel_equations:
        if latest.get(_defined(each.latex)) != each.latex:
            yield (*draft(f"/{each.text.key}", **each.text.values), " ", Math(each.latex), stop)


def _defined(latex: str) -> str:
    return latex.partition("=")[0]
