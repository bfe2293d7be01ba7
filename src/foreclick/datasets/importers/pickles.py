"""Pickles as plain data. Nothing that a file names is ever imported, called or hashed.

`pickle.Unpickler` is not used, even with its classes restricted: a few dozen bytes can still make it
reserve gigabytes or hash a nested key without end. Here an instruction only moves references about.
"""

import gzip
import pickletools
import struct
import warnings
import zlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

MAX_PICKLE_BYTES = 256 << 20
MAX_INSTRUCTIONS = 10_000_000
_MAX_NAME_CHARS = 200

# The only classes with a meaning. Any other stays a `StandIn`.
_NUMPY_SCALARS = frozenset({"numpy.core.multiarray.scalar", "numpy._core.multiarray.scalar"})
_NUMPY_TYPE = "numpy.dtype"
_NUMPY_FORMATS = {"b1": "?", "i4": "i", "i8": "q", "u4": "I", "u8": "Q", "f2": "e", "f4": "f", "f8": "d"}

_LITERALS = frozenset(
    {"BININT", "BININT1", "BININT2", "LONG1", "LONG4", "BINFLOAT", "BYTEARRAY8"}
    | {"SHORT_BINUNICODE", "BINUNICODE", "BINUNICODE8", "SHORT_BINBYTES", "BINBYTES", "BINBYTES8"}
)
_CONSTANTS = {"NONE": None, "NEWTRUE": True, "NEWFALSE": False, "EMPTY_TUPLE": ()}


@dataclass(eq=False, repr=False, slots=True)
class StandIn:
    """In place of a class, a function or an object: its name, and the data that it was saved with."""

    name: str
    arguments: object = ()
    state: object = None
    items: dict[str, object] = field(default_factory=dict)


def read_pickle(file: Path) -> object:
    """What a gzipped pickle holds. Sets become sequences, and only short text keys are kept."""
    try:
        with gzip.open(file) as stream:
            content = stream.read(MAX_PICKLE_BYTES + 1)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"is not a whole gzip file ({error}). Copy it again.") from error
    if len(content) > MAX_PICKLE_BYTES:
        raise ValueError(f"unpacks to more than the limit of {MAX_PICKLE_BYTES >> 20} MB.")
    if not content.startswith(b"\x80"):
        raise ValueError(f"{'holds no binary pickle' if content else 'is empty'}. Copy it again.")
    try:
        with warnings.catch_warnings(action="ignore"):  # Python warns about escapes in damaged text.
            return _PickleMachine().read(content)
    except _TooLong:
        raise ValueError(f"has more than the limit of {MAX_INSTRUCTIONS:,} pickle instructions.") from None
    except (ValueError, LookupError) as error:
        raise ValueError(f"is not a whole pickle ({str(error)[:80]}). Copy it again.") from error


def fields_of(value: object) -> dict[str, object]:
    """A dictionary's items or an object's attributes. Anything else has none."""
    match value:
        case dict():
            return value
        case StandIn(items=items) if items:
            return items
        # As pydantic, a plain class and a class with slots save theirs.
        case StandIn(state={"__dict__": dict(state)} | dict(state) | (_, dict(state))):
            return state
    return {}


def scalar_of(value: object) -> object:
    """The number or text in a NumPy scalar. Any other value is returned as it is."""
    match value:
        case StandIn(name, (StandIn(kind, (str(code), *_), (_, "<" | "|", *_)), bytes(content))) if (
            name in _NUMPY_SCALARS and kind == _NUMPY_TYPE
        ):
            if code.startswith("U"):
                return content.decode("utf-32-le", errors="replace")
            if (form := _NUMPY_FORMATS.get(code)) and len(content) == struct.calcsize(f"<{form}"):
                return struct.unpack(f"<{form}", content)[0]
    return value


class _TooLong(Exception):
    pass


class _PickleMachine:
    """The stack machine of pickle's protocols 2 to 5."""

    def __init__(self) -> None:
        self.stack: list[Any] = []
        self.below_marks: list[list[Any]] = []
        self.memo: dict[object, object] = {}

    def read(self, content: bytes) -> object:
        memo = self.memo
        for count, (opcode, argument, _) in enumerate(pickletools.genops(content)):
            if count > MAX_INSTRUCTIONS:
                raise _TooLong
            # Nine in ten instructions are one of these three.
            if (name := opcode.name) in _LITERALS:
                self.stack.append(argument)
            elif name in ("BINGET", "LONG_BINGET"):
                self.stack.append(memo[argument])
            elif name == "MEMOIZE":
                memo[len(memo)] = self.stack[-1]
            else:
                self._follow(name, argument)
        return self.stack.pop()

    def _follow(self, name: str, argument: object) -> None:
        stack = self.stack
        match name:
            case "MARK":
                self.below_marks.append(stack)
                self.stack = []
            case "EMPTY_DICT":
                stack.append({})
            case "EMPTY_LIST" | "EMPTY_SET":
                stack.append([])
            case "SETITEMS" | "SETITEM":
                self._set(self._marked() if name == "SETITEMS" else self._last(2))
            case "APPENDS" | "ADDITEMS" | "APPEND":
                self._extend(self._last(1) if name == "APPEND" else self._marked())
            case _ if name in _CONSTANTS:
                stack.append(_CONSTANTS[name])
            case "TUPLE" | "FROZENSET":
                values = self._marked()
                self.stack.append(tuple(values))
            case "TUPLE1" | "TUPLE2" | "TUPLE3":
                stack.append(tuple(self._last(int(name[-1]))))
            case "BINPUT" | "LONG_BINPUT":
                self.memo[argument] = stack[-1]
            case "GLOBAL":
                stack.append(_named(*str(argument).split(" ", 1)))
            case "STACK_GLOBAL":
                stack.append(_named(*self._last(2)))
            case "REDUCE" | "NEWOBJ" | "NEWOBJ_EX":
                maker, arguments, *_ = self._last(3 if name == "NEWOBJ_EX" else 2)
                stack.append(StandIn(_stand_in(maker).name, arguments))
            case "BUILD":
                state = stack.pop()
                _stand_in(stack[-1]).state = state
            case "POP":
                stack.pop()
            case "POP_MARK":
                self._marked()
            case "PROTO" | "FRAME" | "STOP":
                pass
            case _:
                raise ValueError(f"Foreclick does not read the instruction {name}")

    def _last(self, count: int) -> list[Any]:
        return [self.stack.pop() for _ in range(count)][::-1]

    def _marked(self) -> list[Any]:
        values, self.stack = self.stack, self.below_marks.pop()
        return values

    def _set(self, pairs: list[Any]) -> None:
        target = self.stack[-1]
        items = target if isinstance(target, dict) else _stand_in(target).items
        for key, value in zip(pairs[::2], pairs[1::2], strict=True):
            if isinstance(key, str) and len(key) <= _MAX_NAME_CHARS:
                items[key] = value

    def _extend(self, values: list[Any]) -> None:
        if isinstance(target := self.stack[-1], list):
            target.extend(values)


def _named(*parts: object) -> StandIn:
    return StandIn(".".join(part[:_MAX_NAME_CHARS] for part in parts if isinstance(part, str)))


def _stand_in(value: object) -> StandIn:
    if not isinstance(value, StandIn):
        raise ValueError("plain data stands where an object belongs")
    return value
