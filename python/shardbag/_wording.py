"""Rewrites the library's messages, which name the command's flags, for callers in Python."""

import re

_QUOTED = r'"(?:\\.|[^"\\])*"'
_SWITCHES = "allow-fresh|attention|importance|latest|replan|resume|verbatim"
_VALUES = (
    "cache|continue-from|dtype|history|init|keep|out|plan|profile|record-steps|record|seed|sharding"
    "|since|timeout"
)

_PHRASES = [
    (r"give init --set (data\.\w+)=(\w+) or (\w+)", r'give suggest settings={"\1": "\2"} or "\3"'),
    (r"give init --set (data\.\w+)=(-?\w+)", r'give suggest settings={"\1": "\2"}'),
    (r"give init --set (data\.\w+) with its name", r'give suggest settings={"\1": its name}'),
    ("give init --history USER,ITEM", "give suggest history=(user, item)"),
    (rf'--set ([^=\s]+)=(?:{_QUOTED}|[^"])*?: ', r'settings["\1"]: '),
    ("init takes keys of data", "suggest takes keys of data"),
    ("the job that it prints", "the job that it returns"),
    ("data.train is missing; name the files to train on", "has no data.train; pass data="),
    ("--sharding auto", 'sharding="auto"'),
    ("--record DIR", "record="),
    ("with Slurm's srun", "with Slurm's srun; with no launcher, use ranks= and threads="),
]


def _keyword(found: re.Match[str]) -> str:
    if found["switch"]:
        return found["switch"].replace("-", "_") + "=True"
    if found["value"]:
        return found["value"].replace("-", "_") + "="
    return "settings=" if found["set"] else found[0]


def in_python_words(message: str) -> str:
    """Names and cells are in quotes, where a flag's spelling stays as it is."""
    for pattern, replacement in _PHRASES:
        message = re.sub(pattern, replacement, message)
    flags = f"(?P<switch>{_SWITCHES})|(?P<value>{_VALUES})|(?P<set>set)"
    return re.sub(rf"{_QUOTED}|(?<![^\s(])--(?:{flags})(?![^\s,;:)])", _keyword, message)
