"""The C interface, under the names that it has in the headers.

    options = c.sb_export_options(run="run", out=path, dtype=c.SB_EXPORT_BF16)
    c.sb_export(context, options, c.sb_export_result())

Nothing is declared twice: each name is made, when it is first used, from the list that
scripts/check-interface draws from the headers. A function that returns an error raises it.
"""

import ctypes
import os
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

from shardbag import _library
from shardbag._callbacks import raise_deferred
from shardbag._errors import ERROR_OF_CODE, Error, InputError

_PLAIN_TYPES: dict[str, Any] = {
    "void": None,
    "bool": ctypes.c_bool,
    "char": ctypes.c_char,
    "int": ctypes.c_int,
    "int64_t": ctypes.c_int64,
    "uint8_t": ctypes.c_uint8,
    "uint32_t": ctypes.c_uint32,
    "uint64_t": ctypes.c_uint64,
    "size_t": ctypes.c_size_t,
    "double": ctypes.c_double,
    "char*": ctypes.c_char_p,
    "char**": ctypes.POINTER(ctypes.c_char_p),
}


_READY_TYPES = (int, float, ctypes.Array)


def encode(text: str | os.PathLike[str]) -> bytes:
    """A text or a path as C takes it."""
    encoded = os.fsencode(text)
    if b"\0" in encoded:
        raise InputError(f"{text!r} has a zero byte, which no name, path or setting may have")
    return encoded


def texts(items: Sequence[str | os.PathLike[str]]) -> "ctypes.Array[ctypes.c_char_p]":
    """An array of strings as C takes it."""
    return (ctypes.c_char_p * len(items))(*map(encode, items))


def _converted(value: Any, kind: Any) -> Any:
    """`value` in the form that ctypes takes for a field of this type."""
    if type(value) is kind or isinstance(value, _READY_TYPES):
        return value
    if isinstance(value, str | os.PathLike):
        return encode(value)
    if isinstance(value, list):
        is_of_texts = kind._type_ is ctypes.c_char_p
        return texts(value) if is_of_texts else (kind._type_ * len(value))(*value)
    if isinstance(value, ctypes.Structure):
        return ctypes.pointer(value)
    if callable(value):
        return kind(value)
    return value


class Struct(ctypes.Structure):
    """A struct, with its struct_size set. It keeps alive what its fields were given.

    A field takes a text or a path for a string, a list for a pointer to strings or structs, a
    struct for a pointer to one, and a function for a callback. Any other pointer is an address.
    """

    kinds: dict[str, Any]

    def __init__(self, **fields: Any) -> None:
        super().__init__()
        if "struct_size" in self.kinds:
            self.struct_size = ctypes.sizeof(self)
        for name, value in fields.items():
            if value is not None:
                setattr(self, name, _converted(value, self.kinds[name]))


class _Interface:
    """Makes the headers' constants, structs and functions as attributes."""

    def __init__(self) -> None:
        self._facts: dict[str, dict[str, str]] = defaultdict(dict)
        self._fields: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
        for line in (_library.NATIVE / "interface.txt").read_text().splitlines():
            subject, meaning = line.split(": ")
            sort, name, *place = subject.split()
            if sort == "field":
                self._fields[name].append((int(place[0]), place[1], meaning))
            else:
                self._facts[sort][name] = meaning

    def __getattr__(self, name: str) -> Any:
        made: Any
        if name in self._facts["constant"]:
            made = int(self._facts["constant"][name])
        elif name in self._facts["struct"]:
            made = self._struct(name)
        elif name in self._facts["function"]:
            made = self._function(name)
        else:
            raise AttributeError(f"shardbag.h has no {name}")
        setattr(self, name, made)
        return made

    def _type(self, written: str) -> Any:
        spelling = re.sub(r"\bconst\b|\s", "", written)
        if callback := re.fullmatch(r"(.+?)\(\*\)\((.*)\)", spelling):
            return ctypes.CFUNCTYPE(self._type(callback[1]), *self._parameters(callback[2]))
        if array := re.fullmatch(r"(.+)\[(\d+)\]", spelling):
            return self._type(array[1]) * int(array[2])
        if spelling in _PLAIN_TYPES:
            return _PLAIN_TYPES[spelling]
        if spelling in self._facts["struct"]:
            return getattr(self, spelling)
        if spelling[:-1] in self._facts["struct"]:
            return ctypes.POINTER(getattr(self, spelling[:-1]))
        if spelling.endswith("*") or spelling == "sb_status":
            return ctypes.c_void_p
        assert self._facts["typedef"][spelling].startswith("enum")
        return ctypes.c_int

    def _parameters(self, written: str) -> list[Any]:
        return [] if written == "void" else [self._type(part) for part in written.split(",")]

    def _struct(self, name: str) -> type[Struct]:
        """Bytes fill the padding and the reserved room, which the list leaves out."""
        layout: list[tuple[str, Any]] = []
        end = 0
        for offset, field, written in self._fields[name]:
            kind = self._type(written)
            if offset > end:
                layout.append((f"_before_{field}", ctypes.c_char * (offset - end)))
            layout.append((field, kind))
            end = offset + ctypes.sizeof(kind)
        size = int(self._facts["struct"][name].removesuffix(" bytes"))
        if size > end:
            layout.append(("_rest", ctypes.c_char * (size - end)))
        return type(name, (Struct,), {"_fields_": layout, "kinds": dict(layout)})

    def _function(self, name: str) -> Callable[..., Any]:
        result, parameters = self._facts["function"][name].removesuffix(")").split("(", 1)
        function = _library.load()[name]
        function.restype = self._type(result)
        function.argtypes = self._parameters(parameters)
        if result.strip() == "sb_status" and not name.startswith("sb_status_"):
            function.errcheck = _raise_failure
        return function


def _raise_failure(status: Any, *_: Any) -> Any:
    if status:
        code, message = c.sb_status_code(status), os.fsdecode(c.sb_status_message(status))
        c.sb_status_free(status)
        raise_deferred()
        errors = {getattr(c, name): error for name, error in ERROR_OF_CODE.items()}
        raise errors.get(code, Error)(message)
    raise_deferred()


def make(create: Callable[..., None], *arguments: Any) -> int:
    """Calls a function whose last parameter receives a handle, and returns that."""
    handle = ctypes.c_void_p()
    create(*arguments, ctypes.byref(handle))
    return handle.value or 0


c = _Interface()
