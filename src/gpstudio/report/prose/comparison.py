"""The methods and results of comparing models, and of repeating the split."""

import numpy as np

from gpstudio.report.formatting import number
from gpstudio.report.prose import statements
from gpstudio.report.prose.draft import Draft, Sentence
from gpstudio.study.model_names import is_ours
from gpstudio.study.result import GP, KERNELS, Comparison, RepeatedSplits

_ALWAYS_TUNED = ("linear", "logistic", "svm", "mlp", "xgboost", "lightgbm")


def describe(draft: Draft) -> None:
    if (comparison := draft.result.comparison) is None:
        return
    task, say = draft.result.data.task, draft.say
    names = [each.name for each in comparison.baselines if each.name not in KERNELS]
    kernels = [say(f"report.kernel.{b.name}") for b in comparison.baselines if b.name in KERNELS]
    cited = [
        draft(f"/comparison.model.{f'svm-{task}' if name == 'svm' else name}")
        if is_ours(name)
        else name
        for name in names
    ]
    effort = "thorough" if comparison.detailed else "brief"
    draft.heading("baselines-method")
    draft.write(
        draft("/comparison.models", models=say.listing(cited)),
        draft("/comparison.kernels", kernels=say.listed(kernels)) if kernels else None,
        draft("/comparison.tuning"),
        *(draft(f"/comparison.tuned.{name}") for name in names if name in _ALWAYS_TUNED),
        draft(f"/comparison.tuned.trees-{effort}"),
        None if all(map(is_ours, names)) else draft("/comparison.tuned.own"),
        draft("/comparison.probabilities") if draft.result.data.classes else None,
    )
    draft.write(
        comparison.description,
        draft("/comparison.widened"),
        draft("/comparison.taylor") if "taylor_diagram" in draft.exhibits else None,
    )


def report(draft: Draft) -> None:
    result, say = draft.result, draft.say
    if (comparison := result.comparison) is not None:
        verdicts = [
            statements.against_baselines(result, say),
            statements.against_kernels(comparison, say),
        ]
        draft.subsection("baselines", verdicts, "baselines", "baseline_comparison")
        if comparison.detailed:
            exhibits = ("models", "taylor_diagram", "roc_comparison")
            draft.present([_ranking(draft, comparison)], *exhibits)
    if result.repeats is not None:
        draft.subsection("repeats", _spread(draft, result.repeats), "repeats", "repeated_splits")


def _ranking(draft: Draft, comparison: Comparison) -> Sentence:
    metric, say = comparison.metric, draft.say
    losses = {GP: draft.result.test.metrics[metric]}
    losses |= {each.name: each.test[metric] for each in comparison.baselines}
    leading = [
        say.qualified(
            say.model_within(name).strip(), say.metric_amount(metric, number(losses[name]))
        )
        for name in sorted(losses, key=losses.__getitem__)[:3]
    ]
    return draft(
        "/comparison.ranking", metric=say.lower(say.metric(metric)), models=say.listed(leading)
    )


def _spread(draft: Draft, repeats: RepeatedSplits) -> list[Sentence]:
    say, own = draft.say, repeats.metrics[GP]
    metric = next(key for key in ("r2", "accuracy", "rmse") if all(key in each for each in own))
    values = np.array([each[metric] for each in own])
    facts = {
        "mean": values.mean(),
        "std": values.std(ddof=1),
        "low": values.min(),
        "high": values.max(),
    }
    shown = {key: number(value, values.mean()) for key, value in facts.items()}
    sentences: list[Sentence] = [
        draft(
            "/comparison.spread", count=len(values), metric=say.lower(say.metric(metric)), **shown
        )
    ]
    if (comparison := draft.result.comparison) is not None:
        loss = comparison.metric
        others = {
            n: [m[loss] for m in each]
            for n, each in repeats.metrics.items()
            if n not in (GP, *KERNELS)
        }
        rival = min(others, key=lambda name: float(np.mean(others[name])))
        wins = sum(each[loss] < other for each, other in zip(own, others[rival], strict=True))
        words = {"metric": say.lower(say.metric(loss)), "rival": say.model_within(rival).strip()}
        sentences.append(draft("/comparison.wins", wins=wins, count=len(own), **words))
    return sentences
