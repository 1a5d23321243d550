"""How the compared models are called."""

from gpstudio.locales import Message, catalogue, message


def is_ours(name: str) -> bool:
    return f"baseline.{name}" in catalogue("en", "study")


def model_name(name: str) -> Message | str:
    """One of our own models is in the catalogue. A user's estimator keeps the name it was given."""
    return message(f"study.baseline.{name}") if is_ours(name) else name
