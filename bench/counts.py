"""Compares warpmeter's counts with ncu's, and measures what each tool costs.

Both count the first launch of each kernel. Build the zoo first: see docs/metrics.md.
"""

import argparse
import csv
import io
import json
import os
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

HERE = Path(__file__).resolve().parent
CLASSES = (
    "bit control conversion fp8 fp16 fp32 fp64 integer inter_thread_communication memory misc "
    "uniform fadd fmul ffma dadd dmul dfma hadd hmul hfma"
)
PER_THREAD = [
    "smsp__sass_thread_inst_executed.sum",
    "smsp__sass_thread_inst_executed_pred_on.sum",
    *(f"smsp__sass_thread_inst_executed_op_{name}_pred_on.sum" for name in CLASSES.split()),
]
PER_WARP = [
    "smsp__sass_inst_executed.sum",
    "smsp__sass_inst_executed_op_branch.sum",
    "smsp__sass_branch_targets_threads_divergent.sum",
    *(
        f"sm__ops_path_tensor_src_{name}.sum"
        for name in ("fp16", "bf16_dst_fp32", "tf32_dst_fp32", "fp64", "int8")
    ),
]
METRICS = ",".join(PER_THREAD + PER_WARP)
LONG_NS = 100_000

Counts = dict[str, dict[str, int]]  # by mangled name, and then by metric


@dataclass
class Totals:
    """The results accumulated over the programs so far."""

    compared: int = 0
    equal_per_thread: int = 0
    equal_in_all: int = 0
    slowdowns: list[tuple[float, str]] = field(default_factory=list)


def run(command: list[str]) -> tuple[str, float]:
    """Returns the standard output, and the time taken in seconds."""
    start = time.perf_counter()
    result = subprocess.run(command, capture_output=True, text=True, timeout=600, check=False)
    if result.returncode != 0:
        sys.exit(f"{' '.join(command)} failed:\n{result.stdout}{result.stderr}")
    return result.stdout, time.perf_counter() - start


def read_ncu(log: Path) -> Counts:
    with log.open() as lines:
        rows = list(csv.DictReader(line for line in lines if line.startswith('"')))
    return {
        row["Kernel Name"]: {name: int(row[name].replace(",", "")) for name in METRICS.split(",")}
        for row in rows[1:]  # the first has the units
    }


def read_ours(warpmeter: str, report: Path) -> Counts:
    """A kernel that was not counted has no metrics."""
    text, _ = run([warpmeter, "stats", str(report), "-r", "kernel_metrics", "--format", "csv"])
    counts: Counts = {}
    first_launch: dict[str, str] = {}
    for row in csv.DictReader(io.StringIO(text)):
        kernel = row["Mangled Name"]
        values = counts.setdefault(kernel, {})
        if first_launch.setdefault(kernel, row["Launch"]) == row["Launch"] and row["Value"]:
            values[row["Metric"]] = int(row["Value"])
    return counts


def first_durations(report: Path, column: str) -> dict[tuple[object, ...], int | None]:
    """Returns the values for the first launch of each kernel and shape."""
    with closing(sqlite3.connect(report)) as database:
        rows = database.execute(
            f"SELECT {column}, min(start), strings.value, mangled_name, grid_x, grid_y, block_x "
            "FROM kernels JOIN shapes ON shapes.id = shape JOIN strings ON strings.id = base_name "
            "GROUP BY shape"
        ).fetchall()
        names = dict(database.execute("SELECT id, value FROM strings").fetchall())
    return {(row[2], names[row[3]], *row[4:]): row[0] for row in rows}


def compare(ours: Counts, theirs: Counts, totals: Totals) -> None:
    for kernel, values in ours.items():
        if not values or kernel not in theirs:
            continue
        wrong = [name for name, value in values.items() if value != theirs[kernel][name]]
        totals.compared += 1
        totals.equal_per_thread += not set(wrong) & set(PER_THREAD)
        totals.equal_in_all += not wrong
        if wrong:
            name = wrong[0]
            print(f"  {kernel[:50]}: {name} is {values[name]:,}; ncu has {theirs[kernel][name]:,}")
            print("    differing:", *(name.split("_op_")[-1] for name in wrong[1:]))


def compare_program(
    options: argparse.Namespace, name: str, program: list[str], totals: Totals
) -> None:
    warpmeter = str(options.build.resolve() / "bin/warpmeter")
    with tempfile.TemporaryDirectory() as folder:
        plain, counted, log = (Path(folder) / file for file in ("a.wmrep", "b.wmrep", "ncu.csv"))
        run([warpmeter, "run", "-o", str(plain), *program])  # first, as it fills the JIT's caches
        output, bare_s = run(program)
        count = ["--metrics", METRICS, "--vendor-kernels"]
        our_output, our_s = run([warpmeter, "run", "-o", str(counted), *count, *program])
        _, ncu_s = run(
            [options.ncu, "--clock-control", "none", "--cache-control", "none", "--csv"]
            + ["--kernel-name-base", "mangled", "--print-kernel-base", "mangled", "--page", "raw"]
            + ["--kernel-id", ":::1", "--print-units", "base", "--metrics", METRICS]
            + ["--log-file", str(log), *program]
        )
        ours = read_ours(warpmeter, counted)
        print(
            f"{name}: {sum(map(bool, ours.values()))} of {len(ours)} kernels counted; results "
            f"{'the same' if our_output == output else 'DIFFERENT'}; {bare_s:.1f} s bare, "
            f"{our_s:.1f} s counted, {ncu_s:.1f} s under ncu",
            flush=True,
        )
        compare(ours, read_ncu(log), totals)
        probed = first_durations(counted, "probed_duration")
        for key, clean in first_durations(plain, "duration").items():
            if clean and clean >= LONG_NS and (slow := probed.get(key)):
                totals.slowdowns.append((slow / clean, str(key[0])))


def study_held(options: argparse.Namespace, zoo: str) -> None:
    """Counts as an ordinary user while nsys holds the counters."""
    warpmeter = str(options.build.resolve() / "bin/warpmeter")
    user = ["setpriv", "--reuid=65534", "--regid=65534", "--clear-groups"] * (os.getuid() == 0)
    program = [zoo, "known_flops"]
    with tempfile.TemporaryDirectory() as folder:
        Path(folder).chmod(0o777)
        hold = [options.nsys, "profile", "-t", "none", "--gpu-metrics-devices=0"]
        wait = ["sh", "-c", "touch held; while [ -e held ]; do sleep 0.1; done"]
        held = Path(folder) / "held"
        with subprocess.Popen(hold + wait, cwd=folder, stdout=subprocess.DEVNULL) as holder:
            try:
                while not held.exists() and holder.poll() is None:
                    time.sleep(0.1)
                ncu = [options.ncu, "--clock-control", "none", "--metrics", METRICS, *program]
                refusal = subprocess.run(ncu, capture_output=True, text=True, check=False).stdout
                report = Path(folder) / "held.wmrep"
                count = ["--metrics", "flop_count_sp", "-k", "known", "-o", str(report)]
                run([*user, warpmeter, "run", *count, *program])
            finally:
                held.unlink(missing_ok=True)
        errors = [line for line in refusal.splitlines() if "==ERROR==" in line]
        print(f"With the counters held, ncu says: {' '.join(errors)[:200] or 'no error'}")
        print(f"warpmeter, as user {report.stat().st_uid}: {read_ours(warpmeter, report)}")


def study_tiny(options: argparse.Namespace) -> None:
    """Prints what each counted launch of a tiny kernel costs."""
    warpmeter = str(options.build.resolve() / "bin/warpmeter")
    program = str(options.build.resolve() / "bench/launches")
    with tempfile.TemporaryDirectory() as folder:
        ours = [warpmeter, "run", "-qfo", f"{folder}/tiny", "-c", "all", "--metrics"]
        ncu = [options.ncu, "--clock-control", "none", "--metrics", PER_WARP[0]]
        commands = {
            **{name: [*ours, name, program, "500"] for name in ("instructions", "access", "all")},
            "all, with a store": [*ours, "all", program, "500", "store"],
            "ncu, one count": [*ncu, program, "10"],
        }
        for name, command in commands.items():
            result = run(command)[0].partition("RESULT ")[2].splitlines()[0]
            print(f"{name}: {json.loads(result)['time']:.0f} us for each launch")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--ncu", default="ncu")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--python", default=sys.executable, help="one with PyTorch and CuPy")
    parser.add_argument("--cases", nargs="+", default=["zoo", "training", "jit", "held", "tiny"])
    options = parser.parse_args()
    zoo = str(options.build.resolve() / "tests/zoo/bin/zoo")
    # ncu runs one kernel at a time, so it would hang on those that wait for each other.
    exhibits = [name for name in run([zoo, "--list"])[0].split() if name != "dependent"]
    programs = {
        "zoo": [zoo, *exhibits],
        "training": [options.python, str(HERE / "training_step.py")],
        "jit": [options.python, str(HERE / "jit_kernels.py")],
    }
    totals = Totals()
    for name in options.cases:
        if name == "held":
            study_held(options, zoo)
        elif name == "tiny":
            study_tiny(options)
        else:
            compare_program(options, name, programs[name], totals)
    print(
        f"Of {totals.compared} kernels, {totals.equal_per_thread} equal ncu in all "
        f"{len(PER_THREAD)} per-thread counts, and {totals.equal_in_all} also in the other "
        f"{len(PER_WARP)}."
    )
    if slowdowns := sorted(totals.slowdowns, reverse=True):
        median = statistics.median(factor for factor, _ in slowdowns)
        worst = ", ".join(f"{kernel} {factor:.1f}" for factor, kernel in slowdowns[:5])
        print(f"{len(slowdowns)} launches of 100 us or more are {median:.2f} times slower (median)")
        print(f"The worst: {worst}")


if __name__ == "__main__":
    main()
