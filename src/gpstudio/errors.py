"""Failures that the user can mend, worded by the catalogues."""

from functools import partial

from gpstudio.locales import Message


class GPStudioError(ValueError):
    """Bad input or an impossible request. `str()` is English; `.message` has both languages."""

    def __init__(self, key: str, /, **values: object) -> None:
        self.message = Message(key, values)
        super().__init__(self.message.render("en"))

    def __reduce__(self) -> tuple[object, ...]:
        # Worker processes send errors back by pickling them.
        return partial(type(self), self.message.key, **self.message.values), ()
