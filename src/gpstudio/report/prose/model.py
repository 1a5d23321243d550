"""The model's part of the methods section, as its ModelSummary describes it."""

from gpstudio.estimators.summary import ModelSummary, Structure
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.tables.settings import family

_CLOSED_FORMS = {0.5: "matern12", 1.5: "matern32", 2.5: "matern52"}


def write(draft: Draft) -> None:
    summary, regression = draft.result.summary, draft.result.data.task == "regression"
    draft.heading("prior")
    draft.write(draft("prior.regression" if regression else "prior.classification"))
    draft.equation("eq_prior", draft("prior.where"), *_transforms(draft, summary.structure))
    _kernel(draft, summary.structure)
    draft.heading("posterior" if regression else "link")
    (_regression if regression else _classification)(draft, summary)
    draft.heading("choice" if summary.candidates else "learning")
    _learning(draft, summary)


def _transforms(draft: Draft, structure: Structure) -> list[Sentence]:
    regression = draft.result.data.task == "regression"
    return [
        draft(f"prior.{structure.transform}") if regression else None,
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
    draft.equation(
        f"eq_{shape}",
        draft(f"kernel.{shape}") if shape in ("matern", "rq") else None,
        draft("kernel.ard" if structure.ard else "kernel.shared"),
    )
    draft.equation(
        "eq_distance_ard" if structure.ard else "eq_distance",
        *(draft(f"kernel.{term}", column=structure.periodic) for term in terms),
    )
    if structure.periodic is not None:
        draft.equation("eq_periodic", draft("kernel.periodic-where"))


def _shape(structure: Structure) -> str:
    if structure.family != "matern":
        return structure.family
    return _CLOSED_FORMS.get(structure.nu or 0, "matern")


def _regression(draft: Draft, summary: ModelSummary) -> None:
    structure, options = summary.structure, draft.result.options
    known = structure.noise == "known" and options.noise_std is not None
    draft.write(
        draft("noise.column" if known else f"noise.{structure.noise}", column=options.noise_std),
        draft("noise.weights", column=options.weight) if options.weight else None,
        draft("noise.robust") if structure.robust else None,
        draft("noise.replicates") if _has_replicates(draft) else None,
        draft("posterior.gaussian"),
    )
    draft.equation("eq_mean")
    draft.equation(
        "eq_variance",
        draft("posterior.where"),
        None if structure.noise == "none" else draft("posterior.observation"),
    )
    draft.write(
        draft("posterior.calibrated" if summary.calibrated else "posterior.quantiles"),
        None if structure.transform == "identity" else draft("posterior.back-transformed"),
    )
    _vecchia(draft, summary)


def _has_replicates(draft: Draft) -> bool:
    data = draft.result.data
    return bool(data.frame.iloc[draft.result.split.train].duplicated(list(data.features)).any())


def _classification(draft: Draft, summary: ModelSummary) -> None:
    options, classes = draft.result.options, len(draft.result.data.classes)
    draft.write(
        draft("link.one-vs-rest", classes=classes) if classes > 2 else draft("link.binary"),
        draft(f"link.{summary.inference}"),
    )
    if summary.inference == "label-regression":
        draft.equation("eq_mean")
        draft.equation("eq_variance", draft("posterior.where"))
    else:
        link = "probit" if summary.inference == "ep" else "logistic"
        draft.equation(f"eq_{link}", draft(f"link.{link}-where"))
        draft.equation(f"eq_{link}_prediction", draft("link.prediction-where"))
    calibration = "calibrated" if summary.calibrated else "normalised" if classes > 2 else None
    draft.write(
        draft(f"link.{calibration}") if calibration else None,
        draft("link.weights", column=options.weight) if options.weight else None,
        draft("link.balanced") if options.class_weight else None,
        draft("link.decision"),
    )
    _vecchia(draft, summary)


def _vecchia(draft: Draft, summary: ModelSummary) -> None:
    if summary.method == "vecchia":
        draft.write(draft("vecchia.before", rows=summary.rows))
        draft.equation(
            "eq_vecchia",
            draft("vecchia.where"),
            draft("vecchia.latent") if summary.inference in ("ep", "laplace") else None,
            draft("vecchia.inducing") if _noted(summary, "large.low-rank-prediction") else None,
        )


def _noted(summary: ModelSummary, key: str) -> bool:
    return any(note.key == key for note in summary.notes)


def _learning(draft: Draft, summary: ModelSummary) -> None:
    restarts = draft.result.options.n_restarts_optimizer
    sharing = "separate" if any(each.label for each in summary.hyperparameters) else "shared"
    latent = summary.inference in ("ep", "laplace")
    objective = "with-priors" if summary.priors else "plain"
    draft.write(draft(f"learning.{'by-error' if _noted(summary, 'large.by-error') else objective}"))
    draft.equation(
        "eq_evidence" if latent else "eq_likelihood",
        draft(f"learning.{summary.inference}") if latent else None,
        draft(f"learning.{sharing}") if len(draft.result.data.classes) > 2 else None,
        draft("learning.newton"),
        draft("learning.restarts", restarts=restarts) if restarts else None,
    )
    if len(summary.candidates) > 1:
        count = len({candidate.structure for candidate in summary.candidates})
        draft.write(draft(f"learning.{draft.result.data.task}-choice", count=count))
