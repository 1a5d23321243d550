"""How the hyperparameters were estimated and the model's form chosen, for the methods section."""

from gpstudio.gp.summary import ModelSummary
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.prose.study_facts import classes_fitted_apart, distinct_rows


def write(draft: Draft) -> None:
    summary = draft.result.summary
    draft.heading("choice" if summary.candidates else "learning")
    _objective(draft, summary)
    on_a_sample = any(note.key == "classification.sampled" for note in summary.notes)
    if summary.method == "vecchia" and not on_a_sample:
        draft.write(draft("vecchia.before", rows=summary.rows))
        latent = draft("vecchia.latent") if _is_approximate(summary) else None
        draft.equation("eq_vecchia", draft("vecchia.where"), latent)
    if len(summary.candidates) > 1:
        _choice(draft, summary)


def _is_approximate(summary: ModelSummary) -> bool:
    return summary.inference in ("ep", "laplace")


def _objective(draft: Draft, summary: ModelSummary) -> None:
    objective = "with-priors" if summary.priors else "plain"
    if summary.inference == "label-regression":
        objective = "by-error"
    sharing = "separate" if classes_fitted_apart(draft.result) else "shared"
    draft.write(draft(f"learning.{objective}"))
    draft.equation(
        "eq_evidence" if _is_approximate(summary) else "eq_likelihood",
        draft(f"learning.{summary.inference}") if _is_approximate(summary) else None,
        draft("learning.shrunk") if summary.priors and summary.structure.ard else None,
        draft(f"learning.{sharing}") if len(draft.result.data.classes) > 2 else None,
        draft("learning.newton"),
        _restarts(draft, draft.result.options.n_restarts_optimizer),
    )


def _restarts(draft: Draft, count: int) -> Sentence:
    if count == 0:
        return None
    return draft("learning.one-restart" if count == 1 else "learning.restarts", restarts=count)


def _choice(draft: Draft, summary: ModelSummary) -> None:
    count = len({candidate.structure for candidate in summary.candidates})
    rows = summary.candidates[0].rows
    draft.write(
        draft(f"learning.{draft.result.data.task}-choice", count=count),
        draft("learning.sampled-choice", rows=rows) if rows < distinct_rows(draft.result) else None,
    )
