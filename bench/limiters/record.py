"""Runs programs under `warpmeter run --metrics all` and under ncu, for score.py to compare.

Both tools take the first launch of each kernel and shape. With --full, ncu collects `--set full`,
and the time that each tool adds to the bare program is printed.
"""

import argparse
import json
import os
import shlex
import shutil
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

from inlined_lines import correct_lines
from score import NCU_METRICS

HERE = Path(__file__).resolve().parent
FEW_SAMPLES = 1000
DENSE_SAMPLING = ["--warp-sampling-interval", "0", "--warp-sampling-max-passes", "20"]
DENSE_SAMPLING += ["--section", "SourceCounters"]


def timed(command: list[str]) -> float:
    start = time.perf_counter()
    subprocess.run(command, stdout=subprocess.DEVNULL, timeout=600, check=True)
    return time.perf_counter() - start


def convert(ncu: str, report: Path) -> None:
    """Leaves JSON in place of an .ncu-rep file."""
    program = Path(shutil.which(ncu) or ncu).resolve()
    # NVIDIA's packages put a wrapper on the path, and ncu itself in /opt.
    folders = (program.parent, Path("/opt/nvidia/nsight-compute"))
    paths = [str(module.parent) for folder in folders for module in folder.rglob("ncu_report.py")]
    paths.append(os.environ.get("PYTHONPATH", ""))
    with report.with_suffix(".json").open("w") as out:
        subprocess.run(
            [sys.executable, str(HERE / "read_ncu.py"), str(report)],
            env=os.environ | {"PYTHONPATH": os.pathsep.join(paths)},
            stdout=out,
            check=True,
        )
    report.unlink()


def sample_count(launch: dict[str, Any]) -> int:
    return sum(sum(instruction["samples"].values()) for instruction in launch["instructions"])


def sample_short_kernels(ncu: list[str], program: list[str], results: Path) -> None:
    """ncu's default gives a short kernel few PC samples, but more would make a long one too slow.

    So this runs the program again for the short ones that have source lines.
    """
    launches = json.loads(results.read_text())
    names = {
        launch["name"]
        for launch in launches
        if sample_count(launch) < FEW_SAMPLES
        and any(instruction["file"] for instruction in launch["instructions"])
    }
    if not names:
        return
    report = results.with_suffix(".dense.ncu-rep")
    only = ["--kernel-name-base", "mangled", "--kernel-id", f"::regex:^({'|'.join(names)})$:1"]
    timed([*ncu, "-fo", str(report), *DENSE_SAMPLING, *only, *program])
    convert(ncu[0], report)
    for dense in json.loads(report.with_suffix(".json").read_text()):
        first = next(launch for launch in launches if launch["name"] == dense["name"])
        first["instructions"] = dense["instructions"]
    report.with_suffix(".json").unlink()
    results.write_text(json.dumps(launches))


def record(options: argparse.Namespace, program: list[str]) -> None:
    """A Python script marks its kernels by a range."""
    script = next((word for word in program if word.endswith(".py")), None)
    name = Path(script or program[0]).stem
    stem = options.folder / name
    caches = ["--cache-control", options.cache_control]
    ours = [options.warpmeter, "run", "-qfo", str(stem), "--metrics", "all", *caches]
    ncu = [options.ncu, "--clock-control", "none", *caches]
    if script:
        ours += ["--capture-range", "cudaProfilerApi"]
        ncu += ["--profile-from-start", "off"]
    scored = ["--section", "SourceCounters", "--metrics", ",".join(NCU_METRICS)]
    theirs = [*ncu, "-fo", str(stem), "--filter-mode", "per-launch-config", "-c", "1"]
    theirs += ["--set", "full"] if options.full else scored
    if options.full:
        if script:
            timed(program)  # fills Triton's cache
        bare = timed(program)
        added, ncu_added = timed(ours + program) - bare, timed(theirs + program) - bare
        print(f"{name}: {bare:.2f} s bare; warpmeter adds {added:.2f} s, and ncu {ncu_added:.2f} s")
    else:
        timed(ours + program)
        timed(theirs + program)
    convert(options.ncu, stem.with_suffix(".ncu-rep"))
    if not options.full:
        sample_short_kernels(ncu, program, stem.with_suffix(".json"))
    if not script:
        correct_lines(stem.with_suffix(".json"), Path(program[0]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpmeter", default=str(HERE.parents[1] / "build/bin/warpmeter"))
    parser.add_argument("--ncu", default="ncu")
    parser.add_argument("--cache-control", choices=("all", "none"), default="all")
    parser.add_argument("--full", action="store_true")
    parser.add_argument("folder", type=Path)
    parser.add_argument("commands", nargs="+", help="each argument is one command")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    for command in options.commands:
        record(options, shlex.split(command))


if __name__ == "__main__":
    main()
