"""Finds the end of a backward pass, which autograd's public interface does not show."""

import weakref

import torch

_unfinished: weakref.WeakSet["BackwardPass"] = weakref.WeakSet()


class BackwardPass:
    """Made during a pass. Only autograd holds it, so a pass that fails leaves nothing behind.

    If a pass goes through several models, `end` is called in their `order`. Ranks may have reached
    them in different orders, and would then wait for each other.
    """

    _scaled_task: int | None = None  # the latest pass from a loss that a GradScaler has scaled

    def __init__(self, order: int) -> None:
        self._order = order
        _unfinished.add(self)
        self._await_end()

    @staticmethod
    def note_scaled_loss(_: torch.Tensor) -> None:
        """A hook for such a loss."""
        BackwardPass._scaled_task = torch._C._current_graph_task_id()

    @property
    def is_scaled(self) -> bool:
        return self._task == self._scaled_task

    def end(self) -> None:
        raise NotImplementedError

    def _await_end(self) -> None:
        self._task = torch._C._current_graph_task_id()
        torch.autograd.Variable._execution_engine.queue_callback(self._at_end)

    def _at_end(self) -> None:
        if outer := torch._C._current_autograd_node():
            # Reentrant checkpointing runs a pass inside a node of the real one.
            def resume(*_: object) -> None:
                hook.remove()
                self._await_end()

            hook = outer.register_hook(resume)
            return
        ending = [each for each in _unfinished if each._task == self._task]
        for each in sorted(ending, key=lambda each: each._order):
            _unfinished.remove(each)
            each.end()
