"""Checks the values of a state_dict, and cuts them into the pieces that this rank loads."""

from collections.abc import Sequence

import torch
from torch.distributed._shard.sharded_tensor.api import ShardedTensor
from torch.distributed.tensor import DTensor

from shardbag._c import c
from shardbag._errors import InputError
from shardbag.torch._state_view import Array, Piece


def pieces_to_load(key: str, value: object, array: Array, own: Sequence[Piece]) -> list[Piece]:
    """Local. A ShardedTensor's shards, or of a whole tensor the rectangles that are `own`."""
    whole = _checked_tensor(key, value, array.shape)
    if isinstance(whole, ShardedTensor):
        pieces = []
        for shard in whole.local_shards():
            first_row, first_column, *_ = *shard.metadata.shard_offsets, 0
            pieces.append(Piece(first_row, first_column, shard.tensor.detach()))
    else:
        pieces = [piece._replace(values=_part_of(whole.detach(), piece)) for piece in own]
    pieces = [piece for piece in pieces if piece.values.numel() > 0]
    for piece in pieces:
        check_values(key, piece.values, array)
    return pieces


def number_to_load(key: str, value: object) -> int:
    """Local. A step or a seed."""
    number = _checked_tensor(key, value, (1,)).item()
    if not isinstance(number, int) or number < 0:
        raise InputError(f"{key} is {number}, and must be a whole number that is not negative")
    return number


def check_values(key: str, values: torch.Tensor, array: Array) -> None:
    """Local. Refuses what the array cannot hold."""
    if values.is_meta or values.layout != torch.strided:
        raise InputError(f"{key} is a meta or sparse tensor; load one that has all its values")
    if array.is_of_keys:
        if values.dtype != array.dtype:
            raise InputError(f"{key} is {values.dtype}, and must be {array.dtype}")
        return
    if not values.is_floating_point():
        raise InputError(f"{key} is {values.dtype}, and must be of a floating-point type")
    extremes = torch.stack(torch.aminmax(values)).to(array.dtype)
    if not extremes.isfinite().all():
        raise InputError(f"{key} has a value that is not finite; load another checkpoint")
    if array.role == c.SB_ARRAY_SQUARES and extremes[0] < 0:
        raise InputError(f"{key} has a negative sum of squares; is it another optimizer's state?")


def _checked_tensor(key: str, value: object, shape: tuple[int, ...]) -> torch.Tensor:
    if not isinstance(value, torch.Tensor) or isinstance(value, DTensor):
        raise InputError(f"{key} is a {type(value).__name__}; load a Tensor or a ShardedTensor")
    found = value.metadata().size if isinstance(value, ShardedTensor) else value.shape
    if found != shape:
        raise InputError(
            f"size mismatch for {key}: copying a param with shape {found} from checkpoint, the "
            f"shape in current model is {torch.Size(shape)}."
        )
    return value


def _part_of(whole: torch.Tensor, piece: Piece) -> torch.Tensor:
    part = whole.narrow(0, piece.first_row, len(piece.values))
    return part if part.dim() == 1 else part.narrow(1, piece.first_column, piece.values.size(1))
