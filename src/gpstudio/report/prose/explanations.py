"""The methods and results of explaining the model: which inputs matter, and how they act."""

import numpy as np

from gpstudio.gp.summary import Relevance
from gpstudio.report.blocks import Pointer
from gpstudio.report.formatting import brief, number, percent
from gpstudio.report.prose import statements
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.report.prose.effects import effect_sentence, grid_value, is_clear
from gpstudio.report.prose.study_facts import classes_fitted_apart
from gpstudio.report.tables.explanations import outcome_in_words, relevance_notes
from gpstudio.report.translation import Spans
from gpstudio.study.explanations import acting_effects, acting_inputs
from gpstudio.study.result import DetailedExplanations, Explanations, Surface

_WORDED_EFFECTS = 5


def describe(draft: Draft) -> None:
    relevance, found = draft.result.summary.relevance, draft.result.explanations
    if not isinstance(relevance, Relevance) and found is None:
        return
    draft.heading("explanation-method")
    if isinstance(relevance, Relevance):
        draft.write(draft("explanation.relevance"))
        by_class = draft("explanation.by-class") if classes_fitted_apart(draft.result) else None
        draft.equation("eq_relevance", draft("explanation.relevance-where"), by_class)
    if found is None:
        return
    details = draft.result.details or DetailedExplanations(None, None, None, ())
    more, pairs = details.dependence, details.interactions
    draft.write(
        draft("explanation.methods"),
        None if found.sobol is None else draft("explanation.sobol"),
        *found.notes,
        draft("explanation.dependence", rows=len(more.rows)) if more else None,
        draft("explanation.interactions", rows=pairs.rows) if pairs else None,
        draft("explanation.not-causal"),
    )


def report(draft: Draft) -> None:
    result, say = draft.result, draft.say
    draft.heading("importance")
    relevance = result.summary.relevance
    if isinstance(relevance, Relevance):
        leader = {"name": say.stem(relevance.names[0]), "share": percent(relevance.shares[0])}
        top = draft(f"results.{'relevance' if relevance.names[1:] else 'lone-relevance'}", **leader)
        draft.present([top, *relevance_notes(relevance, say)], "feature_relevance_topN")
    else:
        draft.write(relevance)
    if (found := result.explanations) is None:
        return
    opening = [
        statements.main_inputs(result, say),
        _variance_share(draft, found),
        _agreement(draft, found),
    ]
    draft.present(opening, "importance", "permutation_importance", "sobol_indices")
    draft.subsection("effects", _effects(draft, found), "effect_curves")
    draft.present([_surface(draft, found)], "effect_surface", "shap_beeswarm")
    if result.details is not None:
        _details(draft, result.details)


def _variance_share(draft: Draft, found: Explanations) -> Sentence:
    if (sobol := found.sobol) is None or len(sobol.columns) < 2:
        return None
    first, total = (percent(float(index[0])) for index in (sobol.first, sobol.total))
    return draft("results.sobol", name=draft.say.stem(sobol.columns[0]), first=first, total=total)


def _agreement(draft: Draft, found: Explanations) -> Sentence:
    """Whether the measures rank the leading inputs alike; if not, each ranking and the reason."""
    relevance, say = draft.result.summary.relevance, draft.say
    count = min(3, len(acting_inputs(found.shap, draft.result.summary)))
    if len(found.shap.columns) < 2 or not count or statements.without_signal(draft.result):
        return None
    rankings = {"permutation": found.permutation.columns, "shap": found.shap.columns}
    if found.sobol is not None:
        rankings["sobol"] = found.sobol.columns
    if isinstance(relevance, Relevance) and not relevance.by_component:
        rankings["relevance"] = relevance.names
    measures: dict[tuple[str, ...], list[str]] = {}
    for key, ranking in rankings.items():
        measures.setdefault(ranking[:count], []).append(say(f"paper.measure.{key}"))
    if len(measures) == 1:
        return draft("results.rankings-agree", inputs=draft.names(next(iter(measures))))
    clauses = [
        say(
            "paper.results.ranking",
            measures=say.spaced(say.listed(names)),
            inputs=say.spaced(" > ".join(say.stems(order))),
        )
        for order, names in measures.items()
    ]
    return draft("results.rankings-differ", rankings=say("report.between-parts").join(clauses))


def _effects(draft: Draft, found: Explanations) -> list[Sentence]:
    if statements.without_signal(draft.result):
        return [draft("results.effects-unreliable")]
    acting = acting_inputs(found.shap, draft.result.summary)
    effects = acting_effects(found, draft.result.summary)
    idle = [column for column in found.shap.columns if column not in acting]
    unclear = [effect.column for effect in effects if not is_clear(effect)]
    clear = [effect for effect in effects if effect.column not in unclear]
    return [
        draft("results.effects") if effects else None,
        *(effect_sentence(draft, effect) for effect in clear[:_WORDED_EFFECTS]),
        draft("results.unclear", inputs=draft.names(unclear)) if unclear else None,
        draft("results.idle", inputs=draft.names(idle)) if idle else None,
    ]


def _surface(draft: Draft, found: Explanations) -> Sentence:
    if (surface := found.surface) is None or statements.without_signal(draft.result):
        return None
    return _highest_point(draft, surface)


def _highest_point(draft: Draft, surface: Surface) -> Spans:
    say, (row, column) = draft.say, np.unravel_index(surface.mean.argmax(), surface.mean.shape)
    first, second = say.stems(surface.columns)
    return draft(
        "results.surface",
        first=first,
        second=second,
        x=grid_value(surface.x, column, surface.columns[0], say),
        y=grid_value(surface.y, row, surface.columns[1], say),
        outcome=outcome_in_words(draft.result, [surface.label or ""], say),
        value=say.amount(brief(surface.mean.max(), 3)),
    )


def _details(draft: Draft, details: DetailedExplanations) -> None:
    say, surfaces = draft.say, draft.numbered("effect_surface")
    if details.dependence is not None:
        draft.present([], "shap_dependence")
    if details.interactions is not None or surfaces:
        draft.heading("interactions")
    if (found := details.interactions) is not None:
        strongest = draft(
            "results.interaction",
            inputs=draft.names(found.pairs[0]),
            strength=say.change(number(found.strength[0])),
            share=percent(found.share[0]),
        )
        draft.present([strongest], "interaction_strength")
    for name, surface in zip(surfaces, details.surfaces, strict=True):
        draft.write(
            _highest_point(draft, surface), draft("results.in", figure=Spans([Pointer(name)]))
        )
        draft.show(name)
    if (cases := details.cases) is None:
        return
    draft.heading("cases")
    for place, name in enumerate(draft.numbered("shap_waterfall")):
        largest = int(np.abs(cases.values[place, :, 0]).argmax())
        step = float(cases.values[place, largest, 0])
        sentence = draft(
            f"results.case-{'up' if step > 0 else 'down'}",
            figure=Spans([Pointer(name)]),
            outcome=outcome_in_words(draft.result, cases.labels, say),
            prediction=say.amount(brief(cases.predictions[place, 0], 3)),
            base=say.amount(brief(cases.base[0], 3)),
            name=say.stem(cases.columns[largest]),
            step=say.change(brief(abs(step), 3)),
        )
        draft.write(sentence)
        draft.show(name)
