"""What happens at the end of a backward pass.

During the pass a lookup's gradient is only noted, since ranks may reach their lookups in different
orders, or not at all. At its end they vote on what has a gradient anywhere, and then:

    send the lookups' gradients to the owners, oldest first
    unless under no_sync: average the dense gradients; update each row once

The gradient of learned weights of ids cannot wait for the end. A rank that needs one calls a vote
at once, and the others serve it from their own next vote, with zeros if they have no gradient.
"""

import itertools
import threading
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import TYPE_CHECKING, NamedTuple

import torch
from torch import nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from shardbag._c import c
from shardbag._errors import CommunicationError, Error, InputError
from shardbag.torch._backward_pass import BackwardPass
from shardbag.torch._batch import Batch
from shardbag.torch._dense import DenseParameters, gradients_in_place_of_steps
from shardbag.torch._lookups import Lookup, Lookups, Reading
from shardbag.torch._replan import plan_from_first_step
from shardbag.torch._state import State

if TYPE_CHECKING:
    from shardbag.torch._optimizer import TableOptimizer


class Gradient(NamedTuple):
    """Of one lookup's vectors, with all that is needed to do that lookup again."""

    number: int
    reading: Reading
    batch: Batch
    vectors: Sequence[torch.Tensor]


class _Vote(NamedTuple):
    """The highest that any rank has of each."""

    urgent: int  # the lookup whose ids' weights need their gradient now, or 0
    urgent_reading: int
    reached_leaf: bool
    is_scaled: bool
    was_written: bool  # the state, through a state_dict
    has_gradient: list[int]  # for each lookup that awaits a backward
    late_counts: list[int]  # for each reading, the gradients of lookups that have ended
    dense_kinds: list[int]


class _Pass(BackwardPass):
    """One model's part of a backward pass."""

    def __init__(self, updater: "Updater") -> None:
        super().__init__(updater.number)
        self.updater = updater
        self.gradients: list[Gradient] = []
        self.reached_leaf = False  # which torch.autograd.grad never does
        self.follows_no_sync = updater.lookups.has_gradients

    def end(self) -> None:
        self.updater.end_pass(self)


class Updater:
    """Updates one model's tables, and averages its dense gradients."""

    _numbers = itertools.count()

    def __init__(self, lookups: Lookups, dense: DenseParameters, state: State) -> None:
        self.number = next(self._numbers)
        self.lookups = lookups
        self.dense = dense
        self.state = state
        self.readings: list[Reading] = []
        self.optimizers: list[TableOptimizer] = []
        self.tables: list[nn.Parameter] = []  # by their numbers
        self.dense_tables: list[nn.Parameter] = []  # those that the script's own optimizer trains
        self.accumulates = False  # under no_sync
        self.has_accumulated = False  # since the last update
        self._pass: weakref.ref[_Pass] | None = None
        self._pass_lock = threading.Lock()  # autograd has a thread for each device
        self._sent_early = False  # by a pass that has not come to its end

    @contextmanager
    def no_sync(self) -> Iterator[None]:
        was, self.accumulates = self.accumulates, True
        try:
            yield
        finally:
            self.accumulates = was

    def leaf_hook(self) -> Callable[[torch.Tensor], None]:
        """To be called when a leaf gets a gradient. It does not keep the tables alive."""
        updater = weakref.ref(self)

        def on_gradient(_: torch.Tensor) -> None:
            if alive := updater():
                alive._current_pass().reached_leaf = True

        return on_gradient

    def note(self, gradient: Gradient) -> None:
        """Local, during a backward pass. Keeps the gradient for its end."""
        self._current_pass().gradients.append(gradient)

    def send_now(self, gradient: Gradient, weight_gradient: torch.Tensor) -> None:
        """Collective, during a backward pass. Fills in the gradient of the ids' weights."""
        current = self._current_pass()
        with self._dropping_gradients_on_failure():
            self._serve_until(current, gradient)
            lookup = self._awaiting_backward(gradient, True)
            self.lookups.backward(lookup, gradient.vectors, weight_gradient)

    def end_pass(self, current: _Pass) -> None:
        """Collective."""
        self._pass = None
        with self._dropping_gradients_on_failure():
            vote = self._serve_until(current, None)
            sent_early, self._sent_early = self._sent_early, False
            if not vote.reached_leaf:
                if sent_early:
                    self._take_back(current)
                return
            if vote.is_scaled:
                raise InputError(
                    "a GradScaler has scaled the loss, and rows are updated before it could undo "
                    "that; use autocast with bfloat16, which needs no scaler"
                )
            self._send(current.gradients, vote)
            if self.accumulates:
                self.has_accumulated = True
                _watched_updaters().add(self)
            else:
                self._update(vote.dense_kinds)

    def is_trained_by(self, optimizer: torch.optim.Optimizer) -> bool:
        own = {*self.dense.parameters, *self.dense_tables}
        return any(not own.isdisjoint(group["params"]) for group in optimizer.param_groups)

    def end_accumulation(self) -> None:
        """Collective. Makes the update that backward passes under no_sync have put off."""
        if self.has_accumulated:
            self.state.settle()
            with self._dropping_gradients_on_failure():
                self._update(self.lookups.collection.context.greatest(self.dense.gradient_kinds()))

    def _update(self, dense_kinds: list[int]) -> None:
        self.has_accumulated = False
        self.dense.average_gradients(dense_kinds)
        self._step_tables()
        self.dense.step_in_backward()

    def _step_tables(self) -> None:
        """Collective. Updates the rows with the gradients that the owners keep, if any."""
        if not self.lookups.has_gradients:
            return
        collection = self.lookups.collection
        mean_over_ranks = self.lookups.gradient_divisor() / collection.context.size
        self.lookups.discard_waited()
        for optimizer in self.optimizers:
            optimizer.send_settings()
        with gradients_in_place_of_steps(self.dense_tables, mean_over_ranks):
            c.sb_collection_step(collection.handle)
        self.lookups.has_gradients = False
        self.state.note_step()
        if self.lookups.sampler:
            with self.state.recalling_loans():
                plan_from_first_step(self.lookups, self.tables)

    def _current_pass(self) -> _Pass:
        with self._pass_lock:
            current = self._pass() if self._pass else None
            if current is None:
                if self._sent_early:
                    self._sent_early = False
                    self.lookups.discard_gradients()
                current = _Pass(self)
                self._pass = weakref.ref(current)
            return current

    def _serve_until(self, current: _Pass, urgent: Gradient | None) -> _Vote:
        """Votes until it is this rank's turn: for its urgent gradient, or else for the end."""
        while True:
            vote = self._vote(current, urgent)
            if vote.was_written:
                raise InputError(
                    "a tensor of a state_dict was changed in place between a forward and its "
                    "backward; load before the forward, or after the backward"
                )
            self._sent_early |= vote.urgent != 0
            if vote.urgent == (urgent.number if urgent else 0):
                return vote
            lookup = self._without_gradient(vote.urgent, self.readings[vote.urgent_reading], True)
            unused = torch.empty(lookup.id_count, dtype=torch.float32, device="cpu")
            self.lookups.backward(lookup, _zeros(lookup), unused)

    def _vote(self, current: _Pass, urgent: Gradient | None) -> _Vote:
        """The latest urgent lookup wins, since autograd goes from the latest to the earliest."""
        waited = self.lookups.waited()
        timely, late = _split_late(current.gradients, waited)
        count = len(self.readings)
        own = [
            urgent.number * count + self.readings.index(urgent.reading) if urgent else 0,
            current.reached_leaf,
            current.is_scaled,
            self.state.was_written,
            *(lookup.number in timely for lookup in waited),
            *(sum(each.reading is reading for each in late) for reading in self.readings),
            *self.dense.gradient_kinds(),
        ]
        first, reached_leaf, is_scaled, was_written, *rest = (
            self.lookups.collection.context.greatest(own)
        )
        counts = rest[len(waited) :]
        return _Vote(
            *divmod(first, count),
            bool(reached_leaf),
            bool(is_scaled),
            bool(was_written),
            rest[: len(waited)],
            counts[:count],
            counts[count:],
        )

    def _send(self, gradients: list[Gradient], vote: _Vote) -> None:
        waited = self.lookups.waited()
        timely, late = _split_late(gradients, waited)
        for lookup in itertools.compress(waited, vote.has_gradient):
            own = timely.get(lookup.number)
            self.lookups.backward(lookup, own.vectors if own else _zeros(lookup))
        for reading, count in zip(self.readings, vote.late_counts, strict=True):
            own_late = [each for each in late if each.reading is reading]
            for each in own_late:
                self.lookups.backward(self._awaiting_backward(each, False), each.vectors)
            for _ in range(count - len(own_late)):
                lookup = self._without_gradient(0, reading, False)
                self.lookups.backward(lookup, _zeros(lookup))

    def _awaiting_backward(self, gradient: Gradient, weight_gradients: bool) -> Lookup:
        number, reading, batch, _ = gradient
        return self.lookups.awaiting_backward(number, reading, batch, weight_gradients)

    def _without_gradient(self, number: int, reading: Reading, weight_gradients: bool) -> Lookup:
        """This rank's side of a lookup for which only others have a gradient."""
        ids = torch.empty(0, dtype=torch.int64, device="cpu")
        no_samples = Batch(list(reading.names), None, ids, ids, None, None, None)
        return self.lookups.awaiting_backward(number, reading, no_samples, weight_gradients)

    def _take_back(self, current: _Pass) -> None:
        """torch.autograd.grad wanted only the gradient of ids' weights, and the rows got theirs."""
        if current.follows_no_sync:
            raise InputError(
                "torch.autograd.grad cannot reach the weights of ids while no_sync holds gradients "
                "of the tables, which are now dropped; call it before no_sync or after the update"
            )
        self.lookups.discard_gradients()

    @contextmanager
    def _dropping_gradients_on_failure(self) -> Iterator[None]:
        """After an error that all ranks share, such as a NaN, the next batch starts clean."""
        try:
            yield
        except Error as fault:
            if not isinstance(fault, CommunicationError):
                self._pass, self._sent_early = None, False
                self.lookups.discard_waited()
                self.lookups.discard_gradients()
                self.dense.drop_gradients_in_backward()
            raise


@cache
def _watched_updaters() -> weakref.WeakSet[Updater]:
    """An optimizer that steps right after no_sync must not use gradients of one rank alone."""
    updaters = weakref.WeakSet[Updater]()

    def before_step(optimizer: torch.optim.Optimizer, *_: object) -> None:
        for updater in sorted(updaters, key=lambda each: each.number):
            if updater.has_accumulated and updater.is_trained_by(optimizer):
                updater.end_accumulation()

    register_optimizer_step_pre_hook(before_step)
    return updaters


def _split_late(
    gradients: list[Gradient], waited: list[Lookup]
) -> tuple[dict[int, Gradient], list[Gradient]]:
    """Those that a lookup awaits, by its number, and those whose lookup must be done again."""
    awaited = {lookup.number for lookup in waited}
    timely = {each.number: each for each in gradients if each.number in awaited}
    return timely, [each for each in gradients if timely.get(each.number) is not each]


def _zeros(lookup: Lookup) -> list[torch.Tensor]:
    return [torch.zeros(shape, dtype=torch.float32, device="cpu") for shape in lookup.shapes or []]
