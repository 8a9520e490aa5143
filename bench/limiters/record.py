"""Runs programs bare, under `warpmeter run --metrics all` and under `ncu --set full`.

It prints what each tool adds to the run time, and leaves their results in a folder for score.py.
Both tools take the first launch of each kernel and shape.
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

HERE = Path(__file__).resolve().parent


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


def record(options: argparse.Namespace, program: list[str]) -> str:
    """Returns the name of the program's files. A Python script marks its kernels by a range."""
    script = next((word for word in program if word.endswith(".py")), None)
    name = Path(script or program[0]).stem
    stem = options.folder / name
    ours = [options.warpmeter, "run", "-qfo", str(stem), "--metrics", "all"]
    theirs = [options.ncu, "-fo", str(stem), "--set", "full", "--clock-control", "none"]
    theirs += ["--cache-control", "none", "--filter-mode", "per-launch-config", "-c", "1"]
    if script:
        ours += ["--capture-range", "cudaProfilerApi"]
        theirs += ["--profile-from-start", "off"]
        timed(program)  # fills Triton's cache
    bare = timed(program)
    added = timed(ours + program) - bare
    ncu_added = timed(theirs + program) - bare
    print(f"{name}: {bare:.2f} s bare; warpmeter adds {added:.2f} s, and ncu {ncu_added:.2f} s")
    convert(options.ncu, stem.with_suffix(".ncu-rep"))
    return name


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpmeter", default=str(HERE.parents[1] / "build/bin/warpmeter"))
    parser.add_argument("--ncu", default="ncu")
    parser.add_argument("folder", type=Path)
    parser.add_argument("commands", nargs="+", help="each argument is one command")
    options = parser.parse_args()
    options.folder.mkdir(exist_ok=True)
    names = [record(options, shlex.split(command)) for command in options.commands]
    (options.folder / "programs").write_text(json.dumps(names))


if __name__ == "__main__":
    main()
