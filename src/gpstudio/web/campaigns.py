"""Continuing a campaign from its workbook, wherever on the page that is dropped."""

from contextlib import suppress
from pathlib import Path

from gpstudio.api.campaign_file import read_record, stored_options
from gpstudio.bayesopt.options import SuggestOptions
from gpstudio.errors import GPStudioError
from gpstudio.web.commands import Values
from gpstudio.web.store import Store


def resume(file: Path, state: Values, store: Store) -> Values:
    """The state of a table's page when it first opens, with the options that the file carries.

    A table that carries none takes `state["previous"]`, the options of the round before.
    `state["later"]` becomes the newest round of the same campaign, if the file is an older one.
    """
    if "resume" in state or state.get("mode", "suggestions") != "suggestions":
        return state
    state = state | {"resume": False}
    previous: Values = state.pop("previous", {})
    if (record := read_record(file)) is None:
        return previous | state
    stored = stored_options(file)
    with suppress(GPStudioError):  # then the form shows the line that was edited wrongly
        stored = SuggestOptions.parse(stored).model_dump(mode="json", exclude_unset=True)
    if "candidates" in stored:
        stored["candidates"] = str(stored["candidates"])
    rounds = {
        facts["round"]: result.key
        for result in reversed(store.results())
        if (facts := result.record()).get("campaign") == record.name
    }
    if (last := max(rounds, default=0)) > record.round:
        state["later"] = {"key": rounds[last], "round": record.round, "later": last}
    return {"mode": "suggestions"} | stored | state
