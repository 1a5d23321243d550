"""What the reader cannot decide by itself, with a button for each answer."""

from collections.abc import Callable
from functools import partial

from gpstudio.locales import Message
from gpstudio.tables import Table
from gpstudio.tables.names import some
from gpstudio.tables.questions import answers
from gpstudio.web.commands import Values, as_list
from gpstudio.web.page_context import PageContext
from gpstudio.web.widgets import box, button, label

_MOST_QUESTIONS = 4


class Questions:
    def __init__(self, context: PageContext, values: Values, choose: Callable[..., None]) -> None:
        self._context, self._values, self._choose = context, values, choose

    def buttons(self, question: Message) -> None:
        """One for each answer that the command has a field for."""
        command, language = self._context.command, self._context.language
        with box("actions"):
            for answer in answers(question):
                if command and answer.option in command.fields:
                    apply = partial(self._answer, answer.option, answer.value)
                    button(answer.label.render(language), apply)

    def _answer(self, option: str, value: str | tuple[str, ...]) -> None:
        added = [*as_list(self._values.get(option)), *value]
        self._choose(**{option: value if isinstance(value, str) else added})

    def show(self, table: Table) -> None:
        if table.encodings:
            self._encodings(table)
        # One question for each fault, however many columns share it.
        alike: dict[object, list[str]] = {}
        for name, problem in table.problems.items():
            first = [(answer.option, answer.value) for answer in answers(problem)[:1]]
            alike.setdefault((problem.key, *first), []).append(name)
        for name, *others in [*alike.values()][:_MOST_QUESTIONS]:
            with box("notice beyond stack"):
                label(self._context.render(table.problems[name]))
                if others := [n for n in others if table.problems[n] != table.problems[name]]:
                    label(self._context.text("table.likewise", columns=some(others)))
                self.buttons(table.problems[name])

    def _encodings(self, table: Table) -> None:
        say = self._context.text
        with box("notice stack"):
            label(say("table.encodings"))
            with box("actions"):
                for encoding, word in table.encodings.items():
                    text, used = say("table.encoding", word=word, name=encoding), table.encoding
                    button(text, partial(self._choose, encoding=encoding), main=encoding == used)
