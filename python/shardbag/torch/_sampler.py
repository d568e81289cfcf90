"""Keeps each module's first batch, and joins them into a sample for the planner."""

import ctypes
import weakref
from collections.abc import Callable
from typing import Any

from shardbag._c import c, make, texts


class OwnedBatch:
    """An sb_batch with its own copy of the ids."""

    def __init__(self, create: Callable[..., None], *arguments: Any) -> None:
        self.handle = make(create, *arguments)
        weakref.finalize(self, c.sb_batch_destroy, self.handle)
        stride = ctypes.c_int64()
        c.sb_batch_stride(self.handle, ctypes.byref(stride))
        self.sample_count = stride.value


class Sampler:
    def __init__(self) -> None:
        self._batches: dict[str, OwnedBatch] = {}  # by a module's first feature

    def note(self, batch: int, features: list[str]) -> None:
        """Takes a module's features from a valid sb_batch, unless it has them."""
        if features[0] not in self._batches:
            names = texts(features)
            self._batches[features[0]] = OwnedBatch(c.sb_batch_permute, batch, names, len(names))

    def sample(self) -> OwnedBatch:
        """All the noted features, with as many samples as the smallest batch has."""
        count = min(batch.sample_count for batch in self._batches.values())
        parts = [OwnedBatch(c.sb_batch_slice, b.handle, 0, count) for b in self._batches.values()]
        handles = (ctypes.c_void_p * len(parts))(*(part.handle for part in parts))
        return OwnedBatch(c.sb_batch_join_keys, handles, len(parts))
