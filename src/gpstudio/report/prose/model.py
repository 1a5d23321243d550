"""The model and its predictions in the methods section, as its ModelSummary describes them."""

from gpstudio.estimators.summary import ModelSummary, Structure
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.prose.study_facts import distinct_rows, input_kinds, noted
from gpstudio.report.tables.settings import family

_CLOSED_FORMS = {0.5: "matern12", 1.5: "matern32", 2.5: "matern52"}
_LINKS = {"ep": "probit", "laplace": "logistic", "label-regression": "share"}


def write(draft: Draft) -> None:
    summary, regression = draft.result.summary, draft.result.data.task == "regression"
    draft.heading("prior")
    draft.write(draft("prior.regression" if regression else "prior.classification"))
    draft.equation("eq_prior", draft("prior.where"), *_transforms(draft, summary.structure))
    _kernel(draft, summary.structure)
    draft.heading("posterior" if regression else "link")
    (_regression if regression else _classification)(draft, summary)


def _transforms(draft: Draft, structure: Structure) -> list[Sentence]:
    data = draft.result.data
    positive = structure.transform == "sqrt" and data.y[draft.result.split.train].min() > 0
    return [
        draft(f"prior.{structure.transform}") if data.task == "regression" else None,
        draft("prior.positive") if positive else None,
        draft("prior.warped") if structure.warped else None,
    ]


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
    draft.equation("_".join(["eq_kernel", *terms]), draft("kernel.where", family=name))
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


def _regression(draft: Draft, summary: ModelSummary) -> None:
    structure = summary.structure
    draft.write(*_noise(draft, structure), draft("posterior.gaussian"))
    _gaussian_posterior(
        draft, None if structure.noise == "none" else draft("posterior.observation")
    )
    draft.write(
        draft("posterior.calibrated" if summary.calibrated else "posterior.quantiles"),
        None if structure.transform == "identity" else draft("posterior.back-transformed"),
    )


def _noise(draft: Draft, structure: Structure) -> list[Sentence]:
    options = draft.result.options
    kind = "column" if structure.noise == "known" and options.noise_std else structure.noise
    return [
        draft(f"noise.{kind}", column=options.noise_std, variance=f"{options.alpha:g}"),
        draft("noise.weights", column=options.weight) if options.weight else None,
        draft("noise.new-rows") if options.weight or options.noise_std else None,
        draft("noise.robust") if structure.robust else None,
        draft("noise.replicates") if _has_replicates(draft) else None,
    ]


def _has_replicates(draft: Draft) -> bool:
    return distinct_rows(draft.result) < len(draft.result.split.train)


def _gaussian_posterior(draft: Draft, *following: Sentence) -> None:
    draft.equation("eq_mean")
    draft.equation("eq_variance", draft("posterior.where"), _approximation(draft), *following)


def _approximation(draft: Draft) -> Sentence:
    """How a large table's predictions depart from the exact posterior, if they do."""
    if noted(draft.result, "large.low-rank-prediction"):
        return draft("vecchia.inducing")
    return draft("vecchia.local") if noted(draft.result, "large.local-prediction") else None


def _classification(draft: Draft, summary: ModelSummary) -> None:
    options, classes = draft.result.options, len(draft.result.data.classes)
    link = _LINKS[summary.inference]
    draft.write(
        draft("link.one-vs-rest", classes=classes) if classes > 2 else draft("link.binary"),
        draft(f"link.{summary.inference}"),
    )
    if link == "share":
        _gaussian_posterior(draft)
    else:
        approximate = (draft(f"link.{link}-where"), _approximation(draft), draft("link.latent"))
        draft.equation(f"eq_{link}", *approximate)
    _probabilities(draft, summary, link)
    draft.write(
        draft("link.weights", column=options.weight) if options.weight else None,
        draft("link.balanced") if options.class_weight else None,
        draft("link.replicates") if summary.priors and _has_replicates(draft) else None,
    )


def _probabilities(draft: Draft, summary: ModelSummary, link: str) -> None:
    several, decision = len(draft.result.data.classes) > 2, draft("link.decision")
    if summary.calibrated:
        form = "softmax" if several else "sigmoid"
        draft.write(draft("link.calibrated"))
        draft.equation(f"eq_{form}", draft(f"link.{link}-score"), draft(f"link.{form}"), decision)
    else:
        draft.write(draft("link.averaged"))
        normalised = draft("link.normalised") if several else None
        draft.equation(f"eq_{link}_prediction", normalised, decision)
