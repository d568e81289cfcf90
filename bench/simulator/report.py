"""Says where a simulated step's time went, from the events that rank.c logs.

    report.py EVENTS [REPLAY_JSON RESULTS]

With the JSON of `replay --time`, it also appends the figures to the JSON Lines file RESULTS.
"""

import json
import sys
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from statistics import fmean, median, mode
from typing import NamedTuple


class Event(NamedTuple):
    """A rank begins a step, or begins or ends a collective. Times are in seconds."""

    kind: str
    worked: float
    time: float
    name: str
    number: int
    messages: int
    far_bytes: int
    near_bytes: int


class Wait(NamedTuple):
    """The stretch of a step up to a collective's end. Times are means over the ranks, and add up to
    the stretch. Messages and bytes are the most that any rank sends."""

    name: str
    work_ms: float
    imbalance_ms: float  # the wait for slower ranks, which a free network would leave
    network_ms: float
    messages: float
    far_bytes: float
    near_bytes: float


def read_events(path: Path) -> Iterator[tuple[Event, ...]]:
    """Each event as all ranks saw it, since they make the same calls in the same order."""
    ranks = defaultdict(list)
    for line in path.read_text().splitlines():
        rank, kind, worked, time, name, *counts = line.split()
        ranks[rank].append(Event(kind, float(worked), float(time), name, *map(int, counts)))
    return zip(*ranks.values(), strict=False)


def split_into_steps(path: Path) -> list[list[Wait]]:
    """Keeps a second clock for each rank, on which a collective ends once all have begun it."""
    steps: list[list[Wait]] = [[]]
    idle: dict[int, float] = defaultdict(float)  # by that clock
    all_begun = {}
    before = (0.0, 0.0, 0.0)
    for events in read_events(path):
        first = events[0]
        if first.kind == "step":
            steps.append([])
        elif first.kind == "begin":
            all_begun[first.number] = max(e.worked + idle[r] for r, e in enumerate(events))
        else:
            for rank, event in enumerate(events):
                idle[rank] = max(idle[rank], all_begun[first.number] - event.worked)
            work, waited = fmean(e.worked for e in events), fmean(idle.values())
            totals = (work, waited, fmean(e.time for e in events) - work - waited)
            times = ((now - then) * 1e3 for now, then in zip(totals, before, strict=True))
            traffic = (max(column) for column in zip(*(e[-3:] for e in events), strict=True))
            steps[-1].append(Wait(first.name, *times, *traffic))
            before = totals
    return steps[1:-1]


def typical_step(steps: list[list[Wait]]) -> list[Wait]:
    """The medians over the last two thirds of the steps, of those with the usual collectives."""
    usual = mode(len(step) for step in steps)
    steady = [step for step in steps[len(steps) // 3 :] if len(step) == usual] or steps[-1:]
    return [
        Wait(waits[0].name, *map(median, zip(*(w[1:] for w in waits), strict=True)))
        for waits in zip(*steady, strict=True)
    ]


def print_waits(waits: list[Wait]) -> None:
    print("up to the end of   work ms  imbalance    network   messages     far kB    near kB")
    for w in waits:
        figures = "".join(f"{ms:11.3f}" for ms in w[1:4])
        kilobytes = "".join(f"{size / 1e3:11.1f}" for size in (w.far_bytes, w.near_bytes))
        print(f"{w.name:15}{figures}{w.messages:11.0f}{kilobytes}")


def main(events: Path, replay: Path | None = None, results: Path | None = None) -> None:
    steps = split_into_steps(events)
    if len(steps) < 3:
        return
    waits = typical_step(steps)
    terms = {
        t: sum(getattr(w, t) for w in waits) for t in ("work_ms", "imbalance_ms", "network_ms")
    }
    print_waits(waits)
    print(f"{'all':15}" + "".join(f"{ms:11.3f}" for ms in terms.values()))
    if replay and results:
        timed = json.loads(replay.read_text())
        print(", ".join(f"{name} {phase['ms']:.2f}" for name, phase in timed["phases"].items()))
        print("{ranks} ranks: {step_ms:.2f} ms, predicted {predicted_ms:.2f}\n".format(**timed))
        with results.open("a") as file:
            print(json.dumps(timed | terms | {"waits": [w._asdict() for w in waits]}), file=file)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
