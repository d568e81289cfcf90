"""Lends a collection's state to state_dicts, and takes it back.

The tensors of a state_dict are the library's own memory, so they are never out of date, and
torch.distributed.checkpoint loads straight into them. Nothing tells us of such a load. But all lent
tensors share one version counter, and each lookup begins with `settle`, in which the ranks agree on
what has happened since the last:

    what              settle then
    a write           checks the values, drops older gradients, and does as for a loan
    a loan            gives the library the keys and the step, since `.data` hides a write
    replicas differ   gives every copy of an array the values of its original, as a loan does too
"""

import ctypes
import math
import weakref
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, NoReturn

import numpy as np
import torch
import torch.distributed as dist
from torch.utils.weak import WeakIdKeyDictionary

from shardbag._c import c
from shardbag._context import Context
from shardbag._errors import InputError
from shardbag.torch._layout import Placement, read_placements
from shardbag.torch._lookups import Lookups
from shardbag.torch._sharded_tensor import sharded_tensor
from shardbag.torch._state_values import (
    check_values,
    number_to_load,
    pieces_to_load,
)
from shardbag.torch._state_view import Array, Piece, View, view_of
from shardbag.torch._tables import Table

# What a state_dict has under one key. All tables share one step and one seed.
Item = Array | Literal["step", "seed"]


@dataclass
class _Load:
    """This rank's part of the values that are to be loaded together."""

    chunks: dict[Array, list[Piece]] = field(default_factory=dict)
    numbers: dict[str, int] = field(default_factory=dict)
    required: dict[Array, str] = field(default_factory=dict)  # with their keys


class _Layout(NamedTuple):
    """Of the sb_collection with this handle, which a new plan replaces."""

    handle: int
    placements: list[Placement]
    replicated: list[int]
    last_rows: list[tuple[int, int]]  # of the replicated tables: addresses and bytes


class State:
    """Of one model's tables. `group` is None only alone."""

    def __init__(
        self, lookups: Lookups, tables: Sequence[Table], group: dist.ProcessGroup | None
    ) -> None:
        self.group = group
        # The parameters that the library trains, by their tables.
        self.weights = weakref.WeakValueDictionary[int, torch.Tensor]()
        self._lookups = lookups
        self._collection = collection = lookups.collection
        self._names = [table.name for table in tables]
        with view_of(collection) as view:
            rowwise = [table.number for table in tables if table.settings.type == "rowwise_adagrad"]
            self._arrays = view.arrays(rowwise)
        self._numbers = {
            "step": np.zeros(1, np.int64),
            "seed": np.array([c.sb_collection_seed(collection.handle)], np.int64),
        }
        with torch.inference_mode(False):
            self._counter = torch.empty(0, device="cpu")
        self._settled_version = self._counter._version
        self._settled_replicas = -1
        self._has_lent = False
        self._loans: Any = WeakIdKeyDictionary()  # the item of each lent tensor
        self._load: _Load | None = None
        self._known_layout: _Layout | None = None

    def __reduce__(self) -> NoReturn:
        raise InputError("a sharded model cannot be copied or pickled; use its state_dict")

    @property
    def context(self) -> Context:
        return self._collection.context

    @property
    def placements(self) -> list[Placement]:
        return self._layout().placements

    @property
    def was_written(self) -> bool:
        """Local. Whether a tensor of a state_dict has changed in place since the last `settle`."""
        return self._counter._version != self._settled_version

    def arrays_of(self, table: Table) -> dict[int, Array]:
        """Local. By their roles."""
        return {array.role: array for array in self._arrays if array.table == table.number}

    def is_whole(self, table: Table) -> bool:
        """Local. Whether every rank has all of the table."""
        return self.context.size == 1 or self.placements[table.number].is_replicated

    def note_step(self) -> None:
        """Local, after each step."""
        self._numbers["step"][0] = c.sb_collection_steps(self._collection.handle)

    def lend(self, item: Item) -> torch.Tensor:
        """Local. A ShardedTensor, or a plain one if it is replicated or there is no group."""
        tensor = self._tensor_of(item)
        self._has_lent = True
        self._loans[tensor] = item
        return tensor

    @contextmanager
    def recalling_loans(self) -> Iterator[None]:
        """Local. Lent tensors let go of the tables for the block, and then show them anew."""
        recalled = list(self._loans.items())
        self._loans.clear()
        for tensor, _ in recalled:
            _refill(tensor, torch.empty(0, device="cpu"))
        try:
            yield
        finally:
            for tensor, item in recalled:
                _refill(tensor, self._tensor_of(item))
                self._loans[tensor] = item

    def gather(self, items: dict[str, Item], is_wanted: bool) -> dict[str, torch.Tensor]:
        """Collective. Whole copies, on the ranks that want them."""
        self.settle()
        with view_of(self._collection) as view:
            return {
                key: torch.from_numpy(self._numbers[item].copy())
                if isinstance(item, str)
                else view.read(item, is_wanted)
                for key, item in items.items()
            }

    @contextmanager
    def loading(self) -> Iterator[None]:
        """Collective. Loads what the block stages, unless any rank fails. Blocks may nest."""
        if self._load is not None:
            yield
            return
        self._load = load = _Load()
        try:
            with self.context.agreement():
                yield
        finally:
            self._load = None
        self._apply(load)

    def stage(self, key: str, item: Item, value: object) -> None:
        """Local, while loading. Checks a value. None leaves an array to the other ranks."""
        assert self._load is not None
        if isinstance(item, Array):
            self._load.required[item] = key
        if value is None:
            return
        if isinstance(item, str):
            earlier = self._load.numbers.get(item, 0)
            self._load.numbers[item] = max(earlier, number_to_load(key, value))
            return
        with view_of(self._collection) as view:
            pieces = pieces_to_load(key, value, item, view.originals(item))
        self._load.chunks[item] = _chunks(pieces)

    def settle(self) -> None:
        """Collective. Makes writes in place take effect, or raises until they are mended."""
        layout = self._layout()
        versions = sum(self.weights[n]._version for n in layout.replicated if n in self.weights)
        # A write through `.data` has no version. A new initialisation shows in any row.
        digest = zlib.crc32(b"".join(ctypes.string_at(*row) for row in layout.last_rows))
        own = [self.was_written, self._has_lent, versions != self._settled_replicas]
        was_written, has_lent, has_new_versions, highest, negated_lowest = self.context.greatest(
            [*own, digest, -digest]
        )
        replicas_differ = bool(layout.replicated) and (
            has_new_versions or highest != -negated_lowest
        )
        if was_written:
            self._check_written_values()
            self._lookups.discard_gradients()
        elif self._lookups.has_gradients or not (has_lent or replicas_differ):
            return
        self._lookups.discard_waited()
        with view_of(self._collection) as view:
            self._spread(view, self._arrays)
            if was_written or has_lent:
                self._commit(view, {}, self._arrays)
        self._settled_version, self._settled_replicas = self._counter._version, versions
        self._has_lent = False

    def _tensor_of(self, item: Item) -> torch.Tensor:
        with torch.inference_mode(False), view_of(self._collection) as view:
            if isinstance(item, str):
                return self._watched(torch.from_numpy(self._numbers[item]))
            own = [
                piece._replace(values=self._watched(piece.values)) for piece in view.pieces(item)
            ]
            placement = self.placements[item.table]
            if self.group is None or placement.is_replicated:
                return own[0].values
            originals = [piece for piece in own if not piece.is_copy]
            return sharded_tensor(item, originals, placement, self.group)

    def _watched(self, values: torch.Tensor) -> torch.Tensor:
        """`detach` shares the version counter, and setting `data` keeps it."""
        watched = self._counter.detach()
        watched.data = values
        return watched

    def _layout(self) -> _Layout:
        collection = self._collection
        if self._known_layout is None or self._known_layout.handle != collection.handle:
            shards = collection.shards() if collection.context.size > 1 else {}
            last_rows = {n: shard.weights[-1] for n, shard in shards.items() if shard.is_replica}
            self._known_layout = _Layout(
                collection.handle,
                read_placements(collection),
                list(last_rows),
                [(row.data_ptr(), row.nbytes) for row in last_rows.values()],
            )
        return self._known_layout

    def _check_written_values(self) -> None:
        with self.context.agreement(), view_of(self._collection) as view:
            for array in self._arrays:
                kind = "weight" if array.role == c.SB_ARRAY_WEIGHT else "optimizer state"
                name = f'the {kind} that was loaded into table "{self._names[array.table]}"'
                for piece in view.originals(array):
                    check_values(name, piece.values, array)

    def _apply(self, load: _Load) -> None:
        """The keys go first, since the library may yet refuse them."""
        arrays = self._covered_arrays(load)
        given = self.context.greatest([load.numbers.get(name, -1) for name in self._numbers])
        numbers = {name: n for name, n in zip(self._numbers, given, strict=True) if n >= 0}
        if not arrays and not numbers:
            return
        handle = self._collection.handle
        current = {"step": c.sb_collection_steps(handle), "seed": c.sb_collection_seed(handle)}
        chunks = {array: load.chunks.get(array, []) for array in arrays}
        keys = {array: own for array, own in chunks.items() if array.is_of_keys}
        self._lookups.discard_waited()
        self._lookups.discard_gradients()
        if keys or current | numbers != current:
            with view_of(self._collection, copies_keys=True) as view:
                kept = [array for array in self._arrays if array.is_of_keys and array not in keys]
                self._spread(view, kept)
                self._write(view, keys)
                self._commit(view, numbers, kept)
        for name, number in numbers.items():
            self._numbers[name][0] = number
        with view_of(self._collection) as view:
            self._write(view, {array: own for array, own in chunks.items() if array not in keys})

    def _covered_arrays(self, load: _Load) -> list[Array]:
        """Those that any rank has staged. The ranks' pieces must add up to each of them."""
        context = self.context
        own = [sum(each.values.numel() for each in load.chunks.get(a, [])) for a in self._arrays]
        counts = context.sums(own)
        with context.agreement():
            for array, key in load.required.items():
                found, needed = counts[array.number], math.prod(array.shape)
                if found == 0:
                    raise InputError(f'Missing key(s) in state_dict: "{key}".')
                if found != needed:
                    raise InputError(
                        f"the ranks have {found} of the {needed} values of {key}; give each rank "
                        "its own shards, or the whole tensor"
                    )
        return [array for array in self._arrays if counts[array.number] > 0]

    def _write(self, view: View, chunks: dict[Array, list[Piece]]) -> None:
        rounds = self.context.greatest([len(own) for own in chunks.values()])
        for (array, own), count in zip(chunks.items(), rounds, strict=True):
            view.write(array, own, count)

    def _spread(self, view: View, arrays: Sequence[Array]) -> None:
        """Gives the copies of these arrays the values of their originals."""
        copied = [array for array in arrays if self._has_copies(array)]
        self._write(view, {array: _chunks(view.originals(array)) for array in copied})

    def _has_copies(self, array: Array) -> bool:
        placement = self.placements[array.table]
        has_strips = any(shard.offsets[1] > 0 for shard in placement.shards)
        return placement.is_replicated or (has_strips and len(array.shape) == 1)

    def _commit(self, view: View, numbers: dict[str, int], kept: Sequence[Array]) -> None:
        """If the step goes back, keys that are kept from before count as seen in the coming one."""
        step, seed = (numbers.get(name, int(now[0])) for name, now in self._numbers.items())
        if 0 <= step < c.sb_collection_steps(self._collection.handle):
            for array in kept:
                if array.role in (c.SB_ARRAY_LAST_SEEN, c.SB_ARRAY_WAITING_LAST_SEEN):
                    for piece in view.pieces(array):
                        piece.values.clamp_(max=step + 1)
        view.commit(step, seed)


def _refill(tensor: torch.Tensor, contents: torch.Tensor) -> None:
    """PyTorch refuses a tensor that has views. That one keeps the tables where they are."""
    with suppress(RuntimeError), torch._C.DisableTorchFunctionSubclass():
        torch.utils.swap_tensors(tensor, contents)


def _chunks(pieces: Sequence[Piece]) -> list[Piece]:
    return [chunk for piece in pieces for chunk in piece.chunks()]
