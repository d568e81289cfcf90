"""A KeyedJaggedTensor's parts, as an operator takes them and as the library does."""

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torchrec import KeyedJaggedTensor

from shardbag._c import c, make
from shardbag.torch._memory import ints_of


class Batch(NamedTuple):
    """All tensors are on the host. A plain batch has no `strides` and no inverse indices."""

    keys: list[str]
    inverse_keys: list[str] | None
    values: torch.Tensor
    lengths: torch.Tensor
    weights: torch.Tensor | None
    strides: torch.Tensor | None
    inverse_indices: torch.Tensor | None

    @staticmethod
    def of(features: KeyedJaggedTensor, weights: torch.Tensor | None, read: list[str]) -> "Batch":
        """One with no keys at all stands for no samples of the features that are `read`."""
        # stride_per_key_per_rank() would make lists of it, which a compiled graph cannot vary.
        strides = features._stride_per_key_per_rank
        inverse = features.inverse_indices_or_none()
        # lengths() would store its result, which a compiled checkpoint may not do.
        lengths, offsets = features.lengths_or_none(), features.offsets_or_none()
        if lengths is None:
            lengths = features.lengths() if offsets is None else offsets.diff()
        return Batch(
            features.keys() or read,
            None if inverse is None else inverse[0] or None,
            features.values().cpu(),
            lengths.cpu(),
            None if weights is None else weights.to("cpu", torch.float32),
            None if strides is None else strides.cpu(),
            None if inverse is None else inverse[1].cpu(),
        )

    def sample_count(self) -> int:
        if self.inverse_indices is None:
            return self.lengths.numel() // len(self.keys)
        return self.inverse_indices.size(-1)

    def inverse(self, key: str) -> torch.Tensor | None:
        """Which of a key's bags each sample has, or None if each has its own."""
        if self.inverse_indices is None:
            return None
        return self.inverse_indices[(self.inverse_keys or self.keys).index(key)]

    def bags(self, key: str) -> torch.Tensor:
        """The positions in `lengths` of a key's bags."""
        position = self.keys.index(key)
        if self.strides is None:
            samples = self.sample_count()
            return torch.arange(samples, device="cpu") + position * samples
        count: Any = self.strides[position].sum().item()
        torch._check(count >= 0)
        if self.inverse_indices is None:
            torch._check(count == self.sample_count())
        return torch.arange(count, device="cpu") + self.strides[:position].sum()

    def bags_by_sample(self, key: str) -> torch.Tensor:
        """The position in `lengths` of each sample's bag of a key."""
        inverse = self.inverse(key)
        return self.bags(key) if inverse is None else self.bags(key).index_select(0, inverse)

    def places(self, bags: torch.Tensor, id_count: int | None = None) -> torch.Tensor:
        """The positions in `values` of these bags' ids. `id_count` is their number, if known."""
        lengths = self.lengths[bags].long()
        shifts = self.lengths.cumsum(0)[bags] - lengths.cumsum(0)
        shifts = shifts.repeat_interleave(lengths, output_size=id_count)
        return shifts + torch.arange(shifts.size(0), device="cpu")

    def ids_by_sample(self, key: str, id_count: int | None = None) -> torch.Tensor:
        """A key's ids, with a bag that samples share repeated for each."""
        return self.values[self.places(self.bags_by_sample(key), id_count)]


class BatchView:
    """An sb_batch over a batch's tensors, for the length of a `with` block."""

    def __init__(self, batch: Batch, new_names: Callable[[tuple[str, ...]], Any]) -> None:
        inverse_keys = batch.inverse_keys or []
        self._tensors = [None if part is None else part.contiguous() for part in batch[2:]]
        values, lengths, weights, strides, inverse_indices = self._tensors
        self._arrays = c.sb_batch_arrays(
            keys=new_names(tuple(batch.keys)),
            key_count=len(batch.keys),
            lengths=ints_of(lengths, "lengths"),
            values=ints_of(values, "values"),
            weights=None if weights is None else weights.data_ptr(),
            weight_count=None if weights is None else weights.numel(),
            stride_per_key_per_rank=ints_of(strides, "strides"),
            inverse_keys=new_names(tuple(inverse_keys)) if inverse_keys else None,
            inverse_key_count=len(inverse_keys),
            inverse_indices=ints_of(inverse_indices, "inverse indices"),
        )
        self.handle = make(c.sb_batch_create, self._arrays)

    def __enter__(self) -> int:
        return self.handle

    def __exit__(self, *_: object) -> None:
        c.sb_batch_destroy(self.handle)
