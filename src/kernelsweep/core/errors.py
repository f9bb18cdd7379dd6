"""The errors that reach a user as one plain message."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from kernelsweep.core.text import natural_order

_NEAR = 0.65


class UserError(Exception):
    """Bad input or a bad state of the folder; shown without a traceback."""


class Skip(Exception):
    """This machine cannot run the cell. With `retry`, the cause may pass, so the next run tries again."""

    def __init__(self, reason: str, *, retry: bool = False) -> None:
        super().__init__(reason)
        self.retry = retry


def unknown_name(kind: str, name: object, valid: Iterable[object]) -> str:
    """Say that `name` is no valid `kind`, and which one is near it, if any."""
    import difflib

    names = natural_order(map(str, valid))
    # That two numbers share digits does not make them near.
    words = {each.lower(): each for each in names if not each.isdecimal()}
    nearest = difflib.get_close_matches(str(name).lower(), words, n=1, cutoff=_NEAR)
    hint = f"did you mean '{words[nearest[0]]}'? " if nearest else ""
    return f"unknown {kind} '{name}'; {hint}(valid: {', '.join(names)})"


def say(text: str) -> None:
    print(f"kernelsweep: {text}", file=sys.stderr, flush=True)


@contextmanager
def plain_errors() -> Iterator[None]:
    """End with one message and no traceback."""
    try:
        yield
    except (UserError, OSError) as error:
        say(str(error))
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
