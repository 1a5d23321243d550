"""The parts of the methods section that every model has: its prior, kernel and posterior."""

from gpstudio.gp.summary import Structure
from gpstudio.report.assets import read_asset
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.prose.study_facts import input_kinds, noted
from gpstudio.report.tables.settings import family

_CLOSED_FORMS = {0.5: "matern12", 1.5: "matern32", 2.5: "matern52"}


def prior(draft: Draft, *about_target: Sentence) -> None:
    """The subsection on the prior and its kernel."""
    structure = draft.result.summary.structure
    draft.heading("prior")
    draft.write(draft(f"prior.{draft.result.data.task}"))
    warped = draft("prior.warped") if structure.warped else None
    draft.equation("eq_prior", draft("prior.where"), *about_target, warped)
    _kernel(draft, structure)


def _kernel(draft: Draft, structure: Structure) -> None:
    name = draft.say.within(family(structure, draft.say))
    if structure.family in ("dot", "poly"):
        draft.write(draft("kernel.plain", family=name))
        draft.equation(f"eq_{structure.family}", draft(f"kernel.{structure.family}"))
        return
    bias = any(each.name == "bias_sd" for each in draft.result.summary.hyperparameters)
    parts = {"bias": bias, "detail": structure.detail, "trend": structure.trend}
    terms = [term for term, used in {**parts, "periodic": structure.periodic}.items() if used]
    draft.write(draft("kernel.stationary"))
    equations = read_asset("equations")
    formula = " + ".join([equations["display"]["eq_kernel"], *map(equations["terms"].get, terms)])
    draft.equation("eq_kernel", draft("kernel.where", family=name), latex=formula)
    shape = _shape(structure)
    encoded = "category" in input_kinds(draft.result) and not draft.result.options.reduction
    draft.equation(
        f"eq_{shape}",
        draft(f"kernel.{shape}") if shape in ("matern", "rq") else None,
        draft("kernel.ard" if structure.ard else "kernel.shared"),
    )
    draft.equation(
        "eq_distance_ard" if structure.ard else "eq_distance",
        draft("kernel.categories") if structure.ard and encoded else None,
        *(draft(f"kernel.{term}", column=structure.periodic) for term in terms),
    )
    if structure.periodic is not None:
        draft.equation("eq_periodic", draft("kernel.periodic-where"))


def _shape(structure: Structure) -> str:
    if structure.family != "matern":
        return structure.family
    return _CLOSED_FORMS.get(structure.nu or 0, "matern")


def gaussian_posterior(draft: Draft, *following: Sentence) -> None:
    draft.equation("eq_mean")
    draft.equation("eq_variance", draft("posterior.where"), approximation(draft), *following)


def approximation(draft: Draft) -> Sentence:
    """How a large table's predictions depart from the exact posterior, if they do."""
    if noted(draft.result, "large.low-rank-prediction"):
        return draft("vecchia.inducing")
    return draft("vecchia.local") if noted(draft.result, "large.local-prediction") else None
