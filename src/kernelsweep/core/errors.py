"""The errors that reach a user as one plain message."""

import contextlib
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from kernelsweep.core.text import natural_order

_NEAR = 0.65
_LONGEST_MESSAGE = 600


class UserError(Exception):
    """Bad input or a bad state of the folder; shown without a traceback."""


class Skip(Exception):
    """This machine cannot run the cell. With `retry`, the cause may pass, so the next run tries again."""

    def __init__(self, reason: str, *, retry: bool = False) -> None:
        super().__init__(reason)
        self.retry = retry


class BadSpec(UserError):
    """The spec is at fault, and not the variant that was being checked."""

    def __init__(self, fault: str) -> None:
        super().__init__(f"the spec is refused: {fault}")


def unknown_name(kind: str, name: object, valid: Iterable[object]) -> str:
    """Say that `name` is no valid `kind`, and which one is near it, if any."""
    import difflib

    names = natural_order(map(str, valid))
    # That two numbers share digits does not make them near.
    words = {each.lower(): each for each in names if not each.isdecimal()}
    nearest = difflib.get_close_matches(str(name).lower(), words, n=1, cutoff=_NEAR)
    hint = f"did you mean '{words[nearest[0]]}'? " if nearest else ""
    return f"unknown {kind} '{name}'; {hint}(valid: {', '.join(names)})"


def describe_error(error: BaseException) -> str:
    """One line, with the place in the user's own code that raised it."""
    import traceback

    message = " ".join(str(error).split())
    if len(message) > _LONGEST_MESSAGE:  # compilers put the cause first, Taichi puts it last
        message = f"{message[: _LONGEST_MESSAGE // 2]} ... {message[-_LONGEST_MESSAGE // 2 :]}"
    if isinstance(error, UserError):
        return message
    if isinstance(error, SystemExit):
        message = f"it calls sys.exit({'' if error.code is None else repr(error.code)})"
    else:
        kind = "out of memory" if "Memory" in type(error).__name__ else type(error).__name__
        message = f"{kind}: {message}"
    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if _is_users_file(frame.filename)]
    return f"{message} ({frames[-1].filename}, line {frames[-1].lineno})" if frames else message


def _is_users_file(name: str) -> bool:
    libraries = (str(Path(__file__).parents[1]), str(Path(contextlib.__file__).parent), "<frozen", "<string>")
    is_installed = "/site-packages/" in name or "/dist-packages/" in name
    return not (is_installed or name.startswith(libraries) or name.endswith((".pyx", ".pxd", ".pxi")))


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
    except ModuleNotFoundError as error:
        if not str(error.name).startswith("kernelsweep.execution"):  # which the rules of 0.1.0 import in here
            raise
        say("this working copy is from kernelsweep 0.1.0; convert it with `kernelsweep init --update`")
        raise SystemExit(2) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None
