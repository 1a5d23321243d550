"""The parts of the methods section that every model has: its prior, kernel and posterior."""

from collections.abc import Sequence

from gpstudio.gp.summary import Equation, ModelSummary
from gpstudio.report.blocks import Heading
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.prose.study_facts import input_kinds
from gpstudio.report.translation import Spans, symbol

_KERNEL_SYMBOLS = tuple(f"sigma_{term}" for term in "fadpstb0n")


def prior(draft: Draft, *about_target: Sentence) -> None:
    """The subsection on the prior and its kernel."""
    structure = draft.result.summary.structure
    draft.heading("prior")
    draft.write(draft(f"prior.{draft.result.data.task}"))
    warped = draft("prior.warped") if structure.warped else None
    draft.equation("eq_prior", draft("prior.where"), *about_target, warped)
    _kernel(draft, draft.result.summary)


def _kernel(draft: Draft, summary: ModelSummary) -> None:
    structure, say = summary.structure, draft.say
    used = meanings(draft, summary.formula)
    draft.write(draft("kernel.leading-formula" if summary.members else "kernel.formula"))
    where = draft("kernel.where", meanings=used) if used else None
    draft.equation("eq_kernel", where, latex=summary.formula)
    define(draft, "kernel", summary.kernel_equations)
    encoded = "category" in input_kinds(draft.result) and not draft.result.options.reduction
    draft.write(
        draft("kernel.ard" if structure.ard else "kernel.shared")
        if structure.correlation
        else None,
        draft("kernel.screened", inputs=draft.names(structure.screened))
        if structure.screened
        else None,
        draft("kernel.nugget") if structure.nugget else None,
        draft("kernel.categories") if structure.ard and encoded else None,
        draft("kernel.periodic", column=say.stem(structure.periodic))
        if structure.periodic
        else None,
        role="continued",
    )


def meanings(draft: Draft, formula: str, explained: str = "") -> Spans:
    """What each variance in the formula is, unless it is in the formulas already `explained`."""
    used = (key for key in _KERNEL_SYMBOLS if symbol(key).latex in formula)
    clauses = [draft(f"kernel.{key}") for key in used if symbol(key).latex not in explained]
    return draft.say.listing(clauses, "between-clauses", "last-meaning")


def define(draft: Draft, name: str, equations: Sequence[Equation]) -> None:
    """The equations that a kernel or a likelihood brings, each after its own sentence."""
    for number, each in enumerate(equations, 1):
        follows = not isinstance(draft.blocks[-1], Heading)
        sentence = draft(f"/{each.text.key}", **each.text.values)
        draft.write(sentence, role="continued" if follows else "body")
        draft.equation(f"eq_{name}_{number}", latex=each.latex)


def gaussian_posterior(draft: Draft, *following: Sentence) -> None:
    draft.equation("eq_mean")
    draft.equation("eq_variance", draft("posterior.where"), approximation(draft), *following)


def approximation(draft: Draft) -> Sentence:
    """How a large table's predictions depart from the exact posterior, if they do."""
    predictor = draft.result.summary.predictor
    return None if predictor == "exact" else draft(f"vecchia.{predictor}")
