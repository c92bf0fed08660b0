"""The one error that bad input raises, the one warning, and the pieces its messages share."""

from collections.abc import Collection, Iterable, Sequence
from difflib import get_close_matches


class EvalError(ValueError):
    """The input cannot be evaluated. The message names the cause and the remedy."""


class EvalWarning(UserWarning):
    """A default list of metrics is shorter than usual. The message says which are left out, and why."""


class _Spelling:
    """How a message names an option, so that its remedy suits both a program and the command line.

    In an f-string, `{OPTION:missing=drop}` is `missing="drop"` or `--missing drop`. `{OPTION:by}` is `by=` or `--by`,
    and `{OPTION:k=}` leaves room for a value to follow.
    """

    command = ""  # the one that is running, if any

    @property
    def on_command_line(self) -> bool:
        return bool(self.command)

    def __format__(self, spec: str) -> str:
        name, sign, value = spec.partition("=")
        if not self.on_command_line:
            return f'{name}="{value}"' if value.isalpha() and value.islower() else f"{name}={value}"
        name = {"classes": "class", "costs": "cost", "metrics": "metric", "segments": "segment"}.get(name, name)
        flag = {"True": f"--{name}", "False": f"--no-{name}"}.get(value)
        return flag or f"--{name.replace('_', '-')}{' ' * bool(sign)}{value}"

    def either(self, in_python: str, on_command_line: str) -> str:
        return on_command_line if self.on_command_line else in_python


OPTION = _Spelling()


def listing(values: Iterable[object], most: int = 8) -> str:
    """The first few values, quoted so that spaces and control characters show."""
    items = list(values)
    shown = ", ".join(repr(value) for value in items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def unknown(kind: str, name: object, known: Collection[str]) -> EvalError:
    """The error for a name that does not exist, with its near matches."""
    folded = {option.casefold(): option for option in known}
    near = [folded[match] for match in get_close_matches(str(name).casefold(), folded)]
    hint = f"Did you mean {listing(near)}?" if near else f"Choose from {listing(known, 30)}."
    return EvalError(f"There is no {kind} {name!r}. {hint}")


def require_choice(option: str, value: object, choices: Sequence[object]) -> None:
    if value not in choices:
        raise EvalError(f"{OPTION:{option}=}{value!r} is not known. Choose from {listing(choices, 30)}.")


def require_whole(option: str, value: object, least: int, most: int) -> None:
    if isinstance(value, bool) or not hasattr(value, "__index__") or not least <= value.__index__() <= most:
        raise EvalError(f"{OPTION:{option}=}{value!r} is out of range. Give a whole number from {least:,} to {most:,}.")
