"""Compares the performance model with ncu, on a folder that record.py has filled."""

import argparse
import csv
import io
import json
import sqlite3
import statistics
import subprocess
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from inlined_lines import Line, is_in_toolkit

HERE = Path(__file__).resolve().parent
ELAPSED = ".avg.pct_of_peak_sustained_elapsed"
ACTIVE = ".avg.pct_of_peak_sustained_active"
UNITS = {"compute": "sm__", "l1": "l1tex__", "l2": "lts__", "dram": "gpu__dram_"}
# The name of each figure, ncu's metric, and the points by which the two may differ.
PERCENTAGES = (
    ("Compute throughput", "sm__throughput" + ELAPSED, 5),
    ("DRAM throughput", "gpu__dram_throughput" + ELAPSED, 5),
    ("L1 hit rate", "l1tex__t_sector_hit_rate.pct", 5),
    ("L1 throughput", "l1tex__throughput" + ACTIVE, 10),
    ("L2 throughput", "lts__throughput" + ELAPSED, 10),
    ("L2 hit rate", "lts__t_sector_hit_rate.pct", 10),
    ("Achieved occupancy", "sm__warps_active" + ACTIVE, 10),
)
DURATION = "gpu__time_duration.sum"
DRAM_READ = "dram__bytes_read.sum"
DRAM_READ_SHARE = DRAM_READ + ".pct_of_peak_sustained_elapsed"
NCU_METRICS = sorted(
    {DURATION, DRAM_READ, DRAM_READ_SHARE}
    | {metric for _, metric, _ in PERCENTAGES}
    | {f"{name}throughput{ELAPSED}" for name in UNITS.values()}
)


@dataclass
class Kernel:
    name: str
    ours: dict[str, float]
    limiter: str
    line_times: Counter[Line]
    theirs: dict[str, float]
    instructions: list[dict[str, Any]]


@dataclass
class Outcome:
    passed: bool
    remark: str
    error: float | None = None


def stats(warpmeter: str, report: Path, *arguments: str) -> list[dict[str, str]]:
    command = [warpmeter, "stats", str(report), "--format", "csv", *arguments]
    text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return list(csv.DictReader(io.StringIO(text)))


def read_program(warpmeter: str, stem: Path) -> Iterator[Kernel]:
    """Yields the first launch of each kernel."""
    report = stem.with_suffix(".wmrep")
    names = ",".join([DRAM_READ, *(metric for _, metric, _ in PERCENTAGES)])
    launches: dict[str, str] = {}
    values: dict[str, dict[str, float]] = defaultdict(dict)
    for row in stats(warpmeter, report, "-r", "kernel_metrics", "--metrics", names):
        launches.setdefault(row["Mangled Name"], row["Launch"])
        if row["Value"]:
            values[row["Launch"]][row["Metric"]] = float(row["Value"])
    limiters = stats(warpmeter, report, "-r", "kernel_limiters")
    times: dict[str, Counter[Line]] = defaultdict(Counter)
    for row in stats(warpmeter, report, "-r", "source", "--metrics", "inst_executed"):
        if row["File"] and row["Time (%)"]:
            line = (Path(row["File"]).name, int(row["Line"]))
            times[row["Launch"]][line] += round(100 * float(row["Time (%)"]))
    for theirs in json.loads(stem.with_suffix(".json").read_text()):
        if (launch := launches.pop(theirs["name"], None)) is not None:
            row = limiters[int(launch)]
            yield Kernel(
                row["Kernel"][:32],
                values[launch],
                row["Limiter"],
                times[launch],
                theirs["metrics"],
                theirs["instructions"],
            )


def loads_of(kernel: Kernel) -> dict[str, float]:
    return {unit: kernel.theirs[f"{name}throughput{ELAPSED}"] for unit, name in UNITS.items()}


def ncu_limiter(kernel: Kernel) -> str:
    """Applies the rule of docs/slow-kernels.md to ncu's figures."""
    loads = loads_of(kernel)
    top = max(loads, key=loads.__getitem__)
    if top == "l2" and loads["dram"] >= 75:
        return "dram"
    for unit, deeper, margin in (("l2", "dram", 10), ("compute", "l1", 3)):
        if top == unit and loads[deeper] >= max(loads[unit] - margin, 60):
            return deeper
    return top if loads[top] >= 60 else "latency"


def same_limiter(kernel: Kernel) -> Outcome:
    """ncu does not tell a launch that is too small from other latency."""
    theirs = ncu_limiter(kernel)
    same = theirs == kernel.limiter.replace("launch", "latency")
    loads = " ".join(f"{unit} {load:.0f}" for unit, load in loads_of(kernel).items())
    return Outcome(same, f"{kernel.limiter} for {theirs} ({loads})")


def no_idle_unit_named(kernel: Kernel) -> Outcome:
    return Outcome(loads_of(kernel).get(kernel.limiter, 100) >= 30, kernel.limiter)


def within_points(metric: str, points: float) -> Callable[[Kernel], Outcome]:
    def check(kernel: Kernel) -> Outcome:
        theirs = min(kernel.theirs[metric], 100)
        if metric not in kernel.ours:
            return Outcome(False, f"missing for {theirs:.0f}")
        error = abs(kernel.ours[metric] - theirs)
        return Outcome(error <= points, f"{kernel.ours[metric]:.0f} for {theirs:.0f}", error)

    return check


def dram_bytes(kernel: Kernel) -> Outcome:
    theirs = kernel.theirs[DRAM_READ]
    if DRAM_READ not in kernel.ours:
        return Outcome(False, "missing")
    error = 100 * abs(kernel.ours[DRAM_READ] - theirs) / max(theirs, 1)
    remark = f"{kernel.ours[DRAM_READ] / 1e6:.2f} for {theirs / 1e6:.2f} MB"
    return Outcome(error <= 10, remark, error)


def dram_bytes_that_matter(kernel: Kernel) -> Outcome | None:
    """A kernel whose data is in L2 reads only its code, and what other passes have evicted."""
    return dram_bytes(kernel) if kernel.theirs[DRAM_READ_SHARE] >= 1 else None


def sampled_lines(kernel: Kernel) -> Counter[Line]:
    """Returns nothing if there are no lines, or if ncu gives a fifth of the samples to headers.

    Where the code does not say which line called a header, both tools name the header's line. Where
    only ncu's result does not, as in a script's kernels, the caller is taken to be the line before.
    """
    samples: Counter[Line] = Counter()
    in_headers = 0
    line = None
    for instruction in kernel.instructions:
        count = sum(instruction["samples"].values())
        file = instruction["file"] or ""
        own_line = (Path(file).name, instruction["line"])
        if is_in_toolkit(file) and own_line in kernel.line_times:
            samples[own_line] += count
            continue
        if is_in_toolkit(file):
            in_headers += count
        elif file:
            line = own_line
        if line:
            samples[line] += count
    return samples if 5 * in_headers < samples.total() else Counter()


def hottest_line(kernel: Kernel) -> Outcome | None:
    samples = sampled_lines(kernel)
    if not samples:
        return None
    if not kernel.line_times:
        return Outcome(False, "missing")
    line, time = kernel.line_times.most_common(1)[0]
    ours = 100 * time / kernel.line_times.total()
    theirs = 100 * samples[line] / samples.total()
    first_two = dict(samples.most_common(2))
    others = ", ".join(
        f"{at} has {100 * count / samples.total():.0f}" for (_, at), count in first_two.items()
    )
    remark = f"line {line[1]} has {ours:.0f} for {theirs:.0f}; in ncu, {others}"
    return Outcome(line in first_two and abs(ours - theirs) <= 15, remark, abs(ours - theirs))


def well_sampled_hottest_line(kernel: Kernel) -> Outcome | None:
    """With fewer samples, ncu's own shares are uncertain by more than 10 points."""
    return hottest_line(kernel) if sampled_lines(kernel).total() >= 100 else None


def slowdowns(report: Path) -> list[tuple[float, str]]:
    """How many times longer each kernel took with probes, in the worst of its replayed launches."""
    with closing(sqlite3.connect(report)) as database:
        return database.execute(
            "SELECT max(1.0 * probed_duration / reruns.duration), value FROM kernels "
            "JOIN reruns USING (correlation) JOIN shapes ON shapes.id = shape "
            "JOIN strings ON strings.id = base_name WHERE probed_duration AND reruns.duration "
            "GROUP BY value"
        ).fetchall()


def print_slowdowns(reports: list[Path]) -> None:
    factors = sorted((each for report in reports for each in slowdowns(report)), reverse=True)
    median = statistics.median(factor for factor, _ in factors)
    slow = [f"{name} {factor:.1f}" for factor, name in factors if factor >= 10]
    print(f"With probes, {len(factors)} kernels are {median:.1f} times slower (median)")
    print(f"{len(slow)} are 10 times slower or more: {', '.join(slow)}")


CHECKS: dict[str, Callable[[Kernel], Outcome | None]] = {
    "The same limiter": same_limiter,
    "No limiter that ncu puts under 30%": no_idle_unit_named,
    **{f"{name}, within {n} points": within_points(metric, n) for name, metric, n in PERCENTAGES},
    "DRAM bytes read, within 10%": dram_bytes,
    "The same, where they are 1% of the peak or more": dram_bytes_that_matter,
    "The line with the most time": hottest_line,
    "The same, where ncu has 100 samples or more": well_sampled_hottest_line,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpmeter", default=str(HERE.parents[1] / "build/bin/warpmeter"))
    parser.add_argument("--misses", action="store_true", help="list the kernels that miss")
    parser.add_argument("--shortest", type=float, default=0, help="in microseconds, under ncu")
    parser.add_argument("folder", type=Path)
    options = parser.parse_args()
    names = [results.stem for results in sorted(options.folder.glob("*.json"))]
    kernels = [k for name in names for k in read_program(options.warpmeter, options.folder / name)]
    kernels = [k for k in kernels if k.theirs[DURATION] >= 1000 * options.shortest]
    for title, check in CHECKS.items():
        outcomes = [(kernel.name, outcome) for kernel in kernels if (outcome := check(kernel))]
        passed = sum(outcome.passed for _, outcome in outcomes)
        errors = [outcome.error for _, outcome in outcomes if outcome.error is not None]
        spread = ""
        if errors:
            spread = f"; median error {statistics.median(errors):.1f}, worst {max(errors):.0f}"
        print(f"{title}: {passed} of {len(outcomes)} ({passed / len(outcomes):.0%}){spread}")
        for name, outcome in outcomes:
            if options.misses and not outcome.passed:
                print(f"    {name}: {outcome.remark}")
    print_slowdowns([(options.folder / name).with_suffix(".wmrep") for name in names])


if __name__ == "__main__":
    main()
