"""Messages reworded for the page: they name its fields, not the command line's flags."""

import re

from gpstudio.locales import Language, Message, catalogue, text
from gpstudio.options import choices
from gpstudio.web.commands import Command

# Quoted text is the user's own, and is matched only to be passed over.
_FLAG = re.compile(
    r"“[^”]*”|(?<![-A-Za-z0-9])--(?P<off>no-)?(?P<name>[a-z]+(?:-[a-z]+)*)(?: (?P<word>[a-z_]+))?"
)
_SENTENCE = re.compile(r"(?:“[^”]*”|.)+?(?:。|(?<! )\.(?: (?=[A-Z“])|$)|$)", re.DOTALL)
_OF_THE_SERVER = "out"  # a flag of `gpstudio web` too


def named_fields(sentence: Message | str) -> list[str]:
    """The options that a message names, in order."""
    return [
        flag["name"].replace("-", "_") for flag in _FLAG.finditer(str(sentence)) if flag["name"]
    ]


def reword(sentence: Message | str, language: Language, command: Command | None) -> str:
    """Name the command's fields in place of flags, and drop advice on fields that it lacks."""
    fields = command.fields if command else []

    def field(flag: re.Match[str]) -> str:
        if command is None or (name := (flag["name"] or "").replace("-", "_")) not in fields:
            return flag[0]
        label, word = command.text(language, f"label.{name}"), flag["word"]
        if word in choices(command.options.model_fields[name].annotation):
            choice = catalogue(language, "options").get(f"choice.{word}", word)
            return text(language, "web.form.chosen", label=label, choice=choice)
        title = text(language, "web.form.off" if flag["off"] else "web.form.field", label=label)
        return f"{title} {word}" if word else title

    worded = sentence if isinstance(sentence, str) else sentence.render(language)
    first, *advice = _SENTENCE.findall(worded) or [""]
    usable = [each for each in advice if {*named_fields(each)} <= {*fields, _OF_THE_SERVER}]
    named = _FLAG.sub(field, "".join([first, *usable]).rstrip())
    return named.replace(" 【", "【").replace("】 ", "】")  # Chinese spaces off only Latin letters
