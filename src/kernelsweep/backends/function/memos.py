"""Finds where a Python function keeps its answer, when no other inputs can show that it does.

A slow first call proves nothing, since a compiler or a table of constants causes one too.
"""

import gc
import sys
from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import islice
from types import FrameType
from typing import Any

from kernelsweep.measure.foreign import fingerprint_of, library_of, pickled

Ask = Callable[[], Any]  # makes a call, and gives what that returns

_MOST_FRAMES = 100  # a lookup takes few
_MOST_COMPARED = 64  # of a dict's newest values; an older one must be the answer itself


def is_functools_cache(value: object) -> bool:
    return callable(value) and hasattr(value, "cache_info") and hasattr(value, "cache_clear")


def _named_in(frame: FrameType) -> Iterator[tuple[str, Any]]:
    """Its variables, and the globals and attributes that its code names."""
    names = frame.f_code.co_names
    level = dict(frame.f_locals) | {name: frame.f_globals[name] for name in names if name in frame.f_globals}
    yield from level.items()
    for _ in range(2):  # as in `package.module.cache`
        level = {
            f"{path}.{name}": attributes[name]
            for path, value in level.items()
            for attributes in (getattr(type(value), "__dict__", {}), getattr(value, "__dict__", {}))
            for name in names
            if name in attributes
        }
        yield from level.items()


def stores_in_reach(function: Callable[..., Any], arguments: tuple[Any, ...]) -> list[tuple[str, Any]]:
    """The dicts and `functools` caches that one call can name, but for its arguments."""
    frames: list[FrameType] = []
    named: list[tuple[str, Any]] = []

    def note(frame: FrameType, *_: object) -> None:
        frames.append(frame)
        named.extend(_named_in(frame))
        if len(frames) == _MOST_FRAMES:
            sys.settrace(None)

    tracer = sys.gettrace()
    sys.settrace(note)
    try:
        function(*arguments)
    finally:
        sys.settrace(tracer)
    stores = {
        id(value): (name, value)
        for name, value in reversed(named)
        if type(value) in (dict, OrderedDict, defaultdict) or is_functools_cache(value)
    }
    return [store for key, store in stores.items() if key not in map(id, arguments)]


def _is_same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if type(first) is not type(second):
        return False
    if library_of(first):
        return fingerprint_of(first) == fingerprint_of(second)
    return (pickled(first) or id(first)) == pickled(second)


def _keys_of(answer: Any, store: dict[Any, Any]) -> set[Any]:
    newest = islice(reversed(store.items()), _MOST_COMPARED)
    equal = {key for key, value in newest if _is_same(value, answer)}
    return equal | {key for key, value in store.items() if value is answer}


def holds(cache: object, answer: Any) -> bool:
    """Of a `functools` cache, which shows its values only to the garbage collector."""
    parts = gc.get_referents(cache)
    stores = [dict(enumerate(parts)), *(part for part in parts if isinstance(part, dict))]
    return any(_keys_of(answer, store) for store in stores)


@contextmanager
def _restoring(store: dict[Any, Any]) -> Iterator[None]:
    before = list(store.items())
    try:
        yield
    finally:
        store.clear()
        for key, value in before:
            store[key] = value


def _decoy(answer: Any) -> Any:
    """Of the same kind if possible, so that a function which only fills a kept buffer can fill this one."""
    if isinstance(answer, str | bytes | tuple | list | set | dict):
        return type(answer)() if answer and not hasattr(answer, "_fields") else object()
    try:
        return answer + 1
    except TypeError:
        return object()


def is_memo(store: dict[Any, Any], answer: Any, ask: Ask) -> bool:
    """Whether a call puts its answer there if it is missing, and otherwise returns whatever it finds there.

    A table of constants fails the first test. A log or a kept buffer fails the second.
    """
    keys = _keys_of(answer, store)
    if not keys:
        return False
    with _restoring(store), suppress(Exception):  # it needs the entry as it was
        for key in keys:
            del store[key]
        ask()
        written = [key for key in keys if key in store]
        if written:
            for key in written:
                store[key] = _decoy(answer)
            found, decoy = ask(), _decoy(answer)
            return type(found) is object or _is_same(found, decoy)
    return False
