"""Each column's part in a campaign: input, context, result, counter or label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gpstudio.bayesopt.constraints import Constraints
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.engine.arrays import Indices
from gpstudio.errors import GPStudioError
from gpstudio.locales import Message, message
from gpstudio.tables import Inputs, Table, choose_inputs
from gpstudio.tables.inputs import is_id_name
from gpstudio.tables.names import name_key
from gpstudio.tables.table import kind_of

MOST_INPUTS = 100
_NUMBER = r"[_.-]?(no\.?|nr|num|number|id|#)?"
_BATCH = re.compile(rf"(batch|round|block|campaign|session){_NUMBER}|(实验|试验)?(批次?|轮次?)号?")
# These may be settings too, such as a curing time, so their values must count up.
_MAYBE_BATCH = re.compile(rf"(day|week|lot|plate|iteration|generation){_NUMBER}")


@dataclass(frozen=True)
class Roles:
    inputs: tuple[str, ...]  # what the models learn from
    constants: tuple[str, ...]  # settings that have one value
    context: tuple[str, ...]  # modelled, but not chosen
    counters: tuple[str, ...]  # columns that number the rows
    labels: tuple[str, ...]  # columns that name the rows or remark on them
    notes: tuple[Message, ...]
    warnings: tuple[Message, ...]


def assign_roles(
    table: Table,
    options: SuggestOptions,
    results: Sequence[str],
    constraints: Constraints,
    listed: pd.DataFrame | None,
    levels: Indices,
) -> Roles:
    """`results` start with the first target. `listed` are the candidates, if any."""
    frame, words, named = table.frame, constraints.vocabulary, constraints.columns
    features, excluded = ([*map(words.column, o)] for o in (options.features, options.exclude))
    context = [*map(words.column, options.context)]
    for name in (*named, *context):
        if name in results:
            raise GPStudioError("experiments.option.is-response", column=name)
    offered = [name for name in features or frame if name not in (*results, *excluded, *context)]
    dates = [name for name in offered if kind_of(frame[name]) == "date"]
    context += dates
    if options.infer and not features:
        context += [n for n in offered if n not in (*named, *dates) and is_batch(frame[n])]
    offered = [name for name in offered if name not in context]
    known = (*features, *named, *options.categorical)
    samples = [n for n in offered if n not in known and _names_samples(frame[n], levels)]
    of_level = [n for n in offered if n not in known and _describes_level(frame[n], levels)]
    # What the rules or the candidates vary is an input, whatever its values so far look like.
    fixed = [name for name, allowed in constraints.allowed.items() if allowed.fix is not None]
    opened = [
        name
        for name in offered
        if (name in named and name not in fixed)
        or (listed is not None and name in listed and _is_setting(listed[name], frame[name]))
    ]
    table.require([*results, *named, *context, *opened])

    def choose(aside: Sequence[str]) -> Inputs:
        try:
            return choose_inputs(
                table,
                results[0],  # another, such as a cost, may well be proportional to an input
                features=features or None,
                exclude=[*results[1:], *excluded, *context, *samples, *of_level, *aside],
                categorical=[*options.categorical, *named, *opened],
            )
        except GPStudioError as error:
            if opened and error.message.key.startswith("tables.inputs.none"):
                return Inputs((), (), tuple(results))
            raise

    chosen = choose(())
    late, sure = ([], []) if features else _results_among(frame, results[0], chosen.names)
    if awaited := [name for name in sure if name not in named]:
        chosen = choose(awaited)
    inputs = tuple(name for name in frame if name in (*chosen.names, *opened))
    if len(inputs) > MOST_INPUTS:
        raise GPStudioError("experiments.too-many-inputs", count=len(inputs), most=MOST_INPUTS)
    for name in named:
        # A column that the models do not use can be fixed or tied to others, but not chosen.
        usable = name in (*inputs, *fixed, *constraints.tied)
        if not usable or name in dates or (name in context and name in constraints.tied):
            raise GPStudioError("experiments.option.not-an-input", column=name)
    rest = [name for name in offered if name not in (*inputs, *table.problems)]
    # A lone remark never varies either, but it is no setting to repeat.
    constants = [n for n in rest if frame[n].nunique() == 1 and frame[n].notna().mean() > 0.5]
    kept = (*inputs, *constants, *named)
    others = [name for name in frame if name not in (*kept, *results, *context)]
    counters = [name for name in others if _counts_up(frame[name], {1})]
    labels = [
        name
        for name in others
        if name not in counters and (name in samples or _may_name_rows(frame[name]))
    ]
    notes = [
        *(e.message for e in chosen.left_out if e.reason != "excluded" and e.name not in kept),
        *(
            message("tables.left-out.identifier", column=name)
            for name in samples
            if name not in kept
        ),
        *(message("related.note.of-level", column=name) for name in of_level if name not in kept),
        *(message("experiments.note.awaited", column=name) for name in awaited),
    ]
    warnings = [*chosen.warnings]
    if late := [name for name in late if name in inputs and name not in opened]:
        warnings.append(message("experiments.note.results-as-inputs", columns=late))
    return Roles(
        inputs,
        tuple(constants),
        tuple(context),
        tuple(counters),
        tuple(labels),
        tuple(notes),
        tuple(warnings),
    )


def is_batch(values: pd.Series) -> bool:
    """Whether a column numbers or names the batches in which the rows were run."""
    name = name_key(values.name)
    if _BATCH.fullmatch(name):
        return bool(values.count() and (kind_of(values) != "number" or not (values % 1).any()))
    return bool(_MAYBE_BATCH.fullmatch(name)) and _counts_up(values, {0, 1})


def _counts_up(values: pd.Series, steps: set[int]) -> bool:
    if kind_of(values) != "number" or values.count() < 2:
        return False
    return set(np.diff(values.dropna())) <= steps and not values.dropna().iloc[0] % 1


def _names_samples(values: pd.Series, levels: Indices) -> bool:
    """Whether it is an ID that repeats only because a sample was run at several levels."""
    if not levels.any() or not (kind_of(values) == "category" or is_id_name(values.name)):
        return False
    parts = values.groupby(levels)
    once = parts.nunique().equals(parts.count()) and parts.count().max() > 3
    return bool(once and not values.dropna().is_unique)


def _describes_level(values: pd.Series, levels: Indices) -> bool:
    """Whether it has one value for each fidelity level, as a cost does."""
    parts = values.groupby(levels)
    return bool(values.nunique() > 1 >= parts.nunique().max() and parts.count().max() > 3)


def _may_name_rows(values: pd.Series) -> bool:
    return kind_of(values) == "category" or (values.dtype.kind == "i" and values.is_unique)


def _is_setting(listed: pd.Series, so_far: pd.Series) -> bool:
    """Whether the candidates vary a column that the table alone would leave out."""
    distinct = listed.nunique()
    if kind_of(so_far) == "number":
        return bool(distinct > 1 >= so_far.nunique() and so_far.count())
    # An ID never repeats, and a remark is mostly blank.
    repeats = distinct < listed.count() or so_far.nunique() == 1 < so_far.count()
    return bool(distinct > 1 and repeats and so_far.notna().mean() > 0.5)


def _results_among(
    frame: pd.DataFrame, target: str, inputs: Sequence[str]
) -> tuple[list[str], list[str]]:
    """The inputs that may be results, and those that are results or remarks beyond doubt.

    The signs are a place after the target, and blanks in just the rows where it has them.
    """
    place, waiting = frame.columns.get_loc, frame[target].isna()
    after = [name for name in inputs if place(name) > place(target)]
    blank = [name for name in inputs if waiting.any() and frame[name].isna().equals(waiting)]
    # What holds of every input tells nothing.
    after, blank = (names if len(names) < len(inputs) else [] for names in (after, blank))
    worded = (name for name in after if kind_of(frame[name]) == "category")
    remarks = [name for name in worded if frame[name].isna().mean() > 0.5]
    possible = [name for name in inputs if name in (*after, *blank)]
    return possible, [name for name in after if name in (*blank, *remarks)]
