"""The section that describes the samples."""

import numpy as np

from gpstudio.locales import Message
from gpstudio.report.formatting import brief
from gpstudio.report.prose.draft import BlockWriter, Draft, Sentence
from gpstudio.study.result import Clinical, Dataset, Description, Tested

# Notes that this section's first sentence, or the methods section, makes needless.
_TOLD_ELSEWHERE = tuple(
    f"study.note.{start}" for start in ("task-", "role", "positive", "macro", "range-")
)
EXHIBITS = ("numbers", "categories", "class_distribution", "correlation_matrix")


def write(draft: Draft) -> None:
    result, data = draft.result, draft.result.data
    draft.heading("data", 1)
    draft.write(
        draft(
            f"data.{data.task}",
            rows=len(data.frame),
            inputs=draft.names(data.features),
            target=draft.say.stem(data.target),
        ),
        about_target(draft, data),
        *study_notes(result),
    )
    draft.present([_correlation(draft, data, result.description)], *EXHIBITS)
    by_outcome(draft, result.clinical)


def study_notes(result: Tested) -> list[Message]:
    return [note for note in result.notes if not note.key.startswith(_TOLD_ELSEWHERE)]


def about_target(draft: BlockWriter, data: Dataset) -> Sentence:
    say = draft.say
    if not data.classes:
        ends = {"low": data.y.min(), "high": data.y.max(), "median": np.median(data.y)}
        amounts = {key: say.amount(brief(value)) for key, value in ends.items()}
        return draft("data.range", target=say.stem(data.target), **amounts)
    if len(data.classes) > 6:
        return draft("data.many-classes", count=len(data.classes))
    counts = zip(
        say.named(data.classes), np.bincount(data.y, minlength=len(data.classes)), strict=True
    )
    named = [say("paper.data.class", label=label, count=count) for label, count in counts]
    return draft("data.classes", classes=say.series(named))


def _correlation(draft: Draft, data: Dataset, description: Description | None) -> Sentence:
    """Which numeric input goes most closely with a numeric target."""
    if description is None or description.correlated[1:][-1:] != (data.target,):
        return None
    with_target = np.nan_to_num(description.correlation[-1, :-1])
    place = int(np.abs(with_target).argmax())
    name, target = draft.say.stems([description.correlated[place], data.target])
    value = f"{with_target[place]:.2f}".replace("-", "−")
    return draft("data.correlation", name=name, target=target, value=value)


def by_outcome(draft: BlockWriter, clinical: Clinical | None) -> None:
    if clinical is None or not clinical.inputs:
        return
    differing = [
        each.column for each in clinical.inputs if each.p_value is not None and each.p_value < 0.05
    ]
    key = "differ" if differing else "alike"
    draft.present([draft(f"/clinical.{key}", inputs=draft.names(differing))], "by-outcome")
