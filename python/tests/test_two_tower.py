"""The two-tower example learns."""

import contextlib
import io
import re
import runpy
from pathlib import Path

import shardbag.torch  # noqa: F401 (the forked ranks inherit it)
from launching import run_ranks

EXAMPLE = Path(__file__).parents[2] / "examples" / "two_tower.py"


def output_of_example():
    with contextlib.redirect_stdout(io.StringIO()) as output:
        runpy.run_path(str(EXAMPLE), run_name="__main__")
    return output.getvalue()


def test_the_two_towers_recall_twice_as_much_as_popularity():
    first, second = run_ranks(output_of_example, 2)
    towers, popularity = map(float, re.findall(r": +([\d.]+)", first))
    # The first item of each genre has 1 / H(100) of its clicks, which is 19%.
    assert 0.16 < popularity < 0.22
    assert towers > 2 * popularity
    assert second == ""
