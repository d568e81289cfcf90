"""Draws how the speed of a rank holds up, from the results of `bench/cluster time`, as SVG.

curve.py LABEL RESULTS [LABEL RESULTS]... >curve.svg
"""

import json
import sys
from collections import defaultdict
from html import escape
from math import log2
from pathlib import Path
from statistics import median

WIDTH, HEIGHT = 680, 400
LEFT, RIGHT, TOP, BOTTOM = 60, 640, 70, 340
TOP_SHARE = 1.1
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7")
GREY = "#555"

Curve = dict[int, float]


def read_curve(path: Path) -> Curve:
    """For each number of ranks, a rank's speed as a share of that on the fewest."""
    times = defaultdict(list)
    for run in map(json.loads, path.read_text().splitlines()):
        times[run["ranks"]].append(run["step_ms"])
    return {ranks: median(times[min(times)]) / median(times[ranks]) for ranks in sorted(times)}


def share_near(curve: Curve, ranks: int) -> float:
    return curve[min(curve, key=lambda n: abs(n - ranks))]


def text(x: float, y: float, words: str, anchor: str = "middle", colour: str = GREY) -> str:
    place = f'x="{x:.0f}" y="{y:.0f}" text-anchor="{anchor}"'
    return f'<text {place} fill="{colour}">{escape(words)}</text>'


def line(points: list[tuple[float, float]], colour: str, width: int) -> str:
    path = " ".join(f"{x:.1f},{y:.1f}" for x, y in points)
    return f'<polyline points="{path}" fill="none" stroke="{colour}" stroke-width="{width}"/>'


def y_of(share: float) -> float:
    return BOTTOM - (BOTTOM - TOP) * share / TOP_SHARE


def draw(curves: dict[str, Curve]) -> list[str]:
    counts = sorted({ranks for curve in curves.values() for ranks in curve})
    doublings = log2(counts[-1] / counts[0]) or 1
    xs = {n: LEFT + 25 + (RIGHT - LEFT - 50) * log2(n / counts[0]) / doublings for n in counts}
    title = f"Simulated: the speed of a rank, as a share of that on {counts[0]} ranks"
    parts = [
        f'<rect width="{WIDTH}" height="{HEIGHT}" fill="white"/>',
        f'<g font-size="17">{text(LEFT, 36, title, "start", "black")}</g>',
        text((LEFT + RIGHT) / 2, BOTTOM + 44, "ranks"),
        *(text(x, BOTTOM + 22, str(ranks)) for ranks, x in xs.items()),
    ]
    for percent in range(0, 101, 20):
        y = y_of(percent / 100)
        parts += [
            line([(LEFT, y), (RIGHT, y)], "#ddd", 1),
            text(LEFT - 8, y + 4, f"{percent}%", "end"),
        ]
    for i, (label, curve) in enumerate(curves.items()):
        colour, y = COLOURS[i % len(COLOURS)], BOTTOM - 20 * (len(curves) - i) + 6
        parts += [
            line([(LEFT + 15, y), (LEFT + 40, y)], colour, 2),
            text(LEFT + 48, y + 4, label, "start", colour),
        ]
        parts.append(line([(xs[ranks], y_of(share)) for ranks, share in curve.items()], colour, 2))
        for ranks, share in curve.items():
            is_highest = share >= max(share_near(other, ranks) for other in curves.values())
            parts.append(
                f'<circle cx="{xs[ranks]:.1f}" cy="{y_of(share):.1f}" r="3.5" fill="{colour}"/>'
            )
            if ranks > counts[0]:
                parts.append(
                    text(
                        xs[ranks],
                        y_of(share) + (-9 if is_highest else 19),
                        f"{share:.0%}",
                        colour=colour,
                    )
                )
    return parts


def main(arguments: list[str]) -> None:
    if not arguments or len(arguments) % 2:
        sys.exit(__doc__)
    paths = map(Path, arguments[1::2])
    curves = dict(zip(arguments[::2], map(read_curve, paths), strict=True))
    size = f'width="{WIDTH}" height="{HEIGHT}" viewBox="0 0 {WIDTH} {HEIGHT}"'
    print(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="13">'
    )
    print(*draw(curves), "</svg>", sep="\n")


if __name__ == "__main__":
    main(sys.argv[1:])
