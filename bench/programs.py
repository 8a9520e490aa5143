"""Runs programs bare, traced, counted and under nsys, and compares their results and launches.

Each argument is one command. With none, it takes those of frameworks.py.
"""

import argparse
import csv
import io
import re
import shlex
import sqlite3
import subprocess
import sys
import tempfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path

from frameworks import FRAMEWORKS

HERE = Path(__file__).resolve().parent
TIMINGS = re.compile(r"time|\bms\b|msec|/s(ec)?\b|per sec|flop|perform", re.IGNORECASE)
LAUNCHES = """
    SELECT value, count(*) FROM CUPTI_ACTIVITY_KIND_KERNEL JOIN StringIds ON id = mangledName
    GROUP BY 1"""


def result_of(command: list[str], folder: Path) -> tuple[int, list[str]]:
    """Returns the exit status, and the output without the lines that hold timings."""
    folder.mkdir()
    done = subprocess.run(
        command, cwd=folder, capture_output=True, text=True, timeout=600, check=False
    )
    if done.returncode != 0:
        print(f"{shlex.join(command)} failed:\n{done.stdout[-1000:]}{done.stderr[-2000:]}")
    return done.returncode, [line for line in done.stdout.splitlines() if not TIMINGS.search(line)]


def launches_in(file: Path) -> Counter[str]:
    try:
        with closing(sqlite3.connect(file)) as database:
            return Counter(dict(database.execute(LAUNCHES).fetchall()))
    except sqlite3.Error as error:
        print(f"{file}: {error}")
        return Counter()


def check(options: argparse.Namespace, command: str) -> bool:
    program = shlex.split(command)
    nsys = [options.nsys, "profile", "-t", "cuda", "-s", "none", "--cpuctxsw=none"]
    tools = {
        "bare": [],
        "traced": [options.warpmeter, "run", "-qo", "r"],
        "counted": [options.warpmeter, "run", "-qo", "r", "--metrics", "all", "--vendor-kernels"],
        "nsys": [*nsys, "--cuda-graph-trace=node", "--export=sqlite", "-o", "r"],
    }
    with tempfile.TemporaryDirectory() as name, ThreadPoolExecutor(len(tools)) as pool:
        folder = Path(name)
        bare, traced, counted, _ = pool.map(
            lambda tool: result_of(tools[tool] + program, folder / tool), tools
        )
        theirs = launches_in(folder / "nsys/r.sqlite")
        ours = [launches_in(folder / tool / "r.wmrep") for tool in ("traced", "counted")]
        stats = [options.warpmeter, "stats", "counted/r.wmrep", "--metrics", "inst_executed"]
        table = subprocess.run(
            [*stats, "--format", "csv"], cwd=folder, capture_output=True, text=True, check=False
        )
    sources = Counter(row["Source"] for row in csv.DictReader(io.StringIO(table.stdout)))
    same = bare[0] == 0 and bare == traced == counted
    equal = bool(theirs) and ours[0] == ours[1] == theirs
    lines = [
        f"{command}: results {'the same' if same else 'DIFFERENT'}; {ours[0].total():,} launches, "
        f"{'as' if equal else 'NOT as'} nsys's {theirs.total():,}; {dict(sources)}"
    ]
    lines += [f"  differs: {line}" for line in set(bare[1]) ^ set(traced[1] + counted[1])]
    for launches in ours:
        lines += [f"  more: {item}" for item in (launches - theirs).items()]
        lines += [f"  fewer: {item}" for item in (theirs - launches).items()]
    print("\n".join(lines + table.stderr.splitlines()), flush=True)
    return same and equal


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpmeter", default=str(HERE.parent / "build/bin/warpmeter"))
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--python", default=sys.executable, help="one with all those frameworks")
    parser.add_argument("--jobs", type=int, default=1, help="how many commands at a time")
    parser.add_argument("commands", nargs="*")
    options = parser.parse_args()
    commands = options.commands or [
        shlex.join([options.python, str(HERE / "frameworks.py"), name]) for name in FRAMEWORKS
    ]
    with ThreadPoolExecutor(options.jobs) as pool:
        checks = [pool.submit(check, options, command) for command in commands]
    sys.exit(not all(each.result() for each in checks))


if __name__ == "__main__":
    main()
