"""The answers to each of the reader's questions, as data, so that a page can offer buttons."""

from dataclasses import dataclass

from gpstudio.locales import Message, message


@dataclass(frozen=True)
class Answer:
    option: str  # a keyword of `read_table`
    value: str | tuple[str, ...]  # a tuple is added to what the option holds already
    label: Message


def answers(question: Message) -> list[Answer]:
    """The options that settle a problem, an error or a note. Other messages have none."""
    values = question.values

    def answer(option: str, value: str | tuple[str, ...], label: str) -> Answer:
        return Answer(option, value, message(f"tables.answer.{label}", value=value))

    match question.key.rpartition(".")[2] if question.key.startswith("tables.") else None:
        case "code":
            blank = answer("missing", (values["code"],), "blank")
            return [blank, answer("missing", ("none",), "real")]
        case "limit":
            return [answer("missing", (values["value"],), "blank")]
        case "stray" | "not-date":
            blank = answer("missing", (values["value"],), "blank")
            return [blank, answer("categorical", (values["column"],), "labels")]
        case "formula":
            return [answer("missing", (values["value"],), "blank-formulas")]
        case "units":
            return [answer("categorical", (values["column"],), "labels")]
        case "decimal" | "mixed-decimals":
            return [answer("decimal", mark, "decimal") for mark in ".,"]
        case "date-order" | "swapped-dates":
            return [answer("date_order", order, order) for order in values["orders"]]
        case "october":
            return [answer("date_order", "ymd", "january")]
        case "fill-down":
            fill = answer("fill_down", tuple(values["columns"]), "fill-down")
            return [fill, answer("fill_down", ("none",), "keep-blank")]
        case "summary-row":
            return [answer("summary_rows", each, each) for each in ("skip", "keep")]
        case "totals":
            return [answer("summary_rows", "keep", "keep")]
    return []
