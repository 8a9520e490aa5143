"""Compares warpmeter's access counts and hardware metrics with ncu's.

Build the zoo first: see docs/performance.md.
"""

import argparse
import csv
import io
import statistics
import tempfile
from collections import Counter
from pathlib import Path

from counts import HERE, first_durations, run

KINDS = "global_op_ld global_op_st global_op_atom global_op_red local_op_ld local_op_st".split()
GROUPS = {
    "requests": [f"l1tex__t_requests_pipe_lsu_mem_{kind}.sum" for kind in KINDS],
    "sectors": [f"l1tex__t_sectors_pipe_lsu_mem_{kind}.sum" for kind in KINDS],
    "wavefronts": [
        f"l1tex__data_pipe_lsu_wavefronts_mem_shared_op_{op}.sum" for op in ("ld", "st", "atom")
    ],
}
HARDWARE = {
    "counts": ["smsp__inst_executed.sum", "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum"],
    "rates": [
        "gpu__time_duration.sum",
        "sm__throughput.avg.pct_of_peak_sustained_elapsed",
        "gpu__compute_memory_throughput.avg.pct_of_peak_sustained_elapsed",
        "dram__bytes_read.sum.per_second",
        "lts__t_sector_hit_rate.pct",
        "sm__warps_active.avg.pct_of_peak_sustained_active",
        "smsp__warp_issue_stalled_long_scoreboard_per_warp_active.pct",
    ],
}
LONG_EXHIBITS = (
    "triad stencil transpose softmax tree_reduction wide_copy tiled_sgemm black_scholes mma_half "
    "bitonic_sort"
).split()

Launches = list[tuple[str, dict[str, float]]]  # each launch's kernel and metrics


def by_instruction(wavefronts: str) -> str:
    """Returns ncu's count without the wavefronts lost to arbitration with other traffic."""
    return wavefronts.replace("l1tex__", "smsp__sass_l1tex_")


class Bench:
    """Each public method is one benchmark case."""

    def __init__(self, options: argparse.Namespace, folder: Path) -> None:
        self.options = options
        self.build: Path = options.build.resolve()
        self.warpmeter = str(self.build / "bin/warpmeter")
        self.report = folder / "r.wmrep"
        zoo = str(self.build / "tests/zoo/bin/zoo")
        # ncu runs one kernel at a time, and these wait for each other or run in any order.
        left_out = ("dependent", "threads", "graph")
        names = run([zoo, "--list"])[0].split()
        self.zoo = [zoo, *(name for name in names if not name.endswith(left_out))]

    def record(self, flags: list[str], program: list[str]) -> str:
        return run([self.warpmeter, "run", "-qf", "-o", str(self.report), *flags, *program])[0]

    def ours(self, flags: list[str], metrics: str, program: list[str]) -> Launches:
        self.record(["--metrics", metrics, "-c", "1000", *flags], program)
        stats = [self.warpmeter, "stats", str(self.report), "-r", "kernel_metrics"]
        launches: dict[str, tuple[str, dict[str, float]]] = {}
        for row in csv.DictReader(io.StringIO(run([*stats, "--format", "csv"])[0])):
            _, values = launches.setdefault(row["Launch"], (row["Kernel"].split("(")[0], {}))
            if row["Value"]:
                values[row["Metric"]] = float(row["Value"])
        return list(launches.values())

    def theirs(self, flags: list[str], metrics: str, program: list[str]) -> list[dict[str, float]]:
        text, _ = run(
            [self.options.ncu, "--clock-control", "none", "--cache-control", "none", "--csv"]
            + ["--page", "raw", "--print-units", "base", "--metrics", metrics, *flags, *program]
        )
        rows = list(csv.DictReader(line for line in text.splitlines() if line.startswith('"')))
        names = metrics.split(",")
        return [{name: float(row[name].replace(",", "")) for name in names} for row in rows[1:]]

    def compare(
        self,
        program: list[str],
        groups: dict[str, list[str]],
        source: str,
        labels: list[str] | None = None,
    ) -> None:
        metrics = ",".join(name for names in groups.values() for name in names)
        ours = self.ours(["--counters", source], metrics, program)
        rounds = self.options.rounds if source == "hardware" else 1
        metrics = ",".join([metrics, *map(by_instruction, groups.get("wavefronts", []))])
        theirs = [self.theirs(["-k", "regex:^[^z]"], metrics, program) for _ in range(rounds)]
        ours = [launch for launch in ours if not launch[0].startswith("zoo_")]
        tolerance = 0.05 if source == "hardware" else 0.02
        results: Counter[tuple[str, str]] = Counter()
        for at, ((kernel, values), *runs) in enumerate(zip(ours, *theirs, strict=True)):
            for group, names in groups.items():
                for name in names:
                    seen = sorted(figures[name] for figures in runs)
                    known = statistics.median(seen)
                    if values.setdefault(name, 0) == known == 0:
                        continue
                    error = values[name] / known - 1 if known else 1
                    near = abs(error) <= tolerance and group not in ("requests", "counts")
                    results[group, "equal" if error == 0 else "near" if near else "off"] += 1
                    if error != 0 and not near:
                        label = labels[at] if labels else kernel
                        print(f"  {label}: {name} is {values[name]}, {error:+.1%}; ncu: {seen}")
                        if group == "wavefronts":
                            print(f"    by instruction, ncu has {runs[0][by_instruction(name)]}")
        for group in groups:
            equal, close, off = (results[group, kind] for kind in ("equal", "near", "off"))
            print(f"{len(ours)} launches, {group}: {equal} equal, {close} near, {off} not")

    def patterns(self) -> None:
        program = [str(self.build / "bench/accesses")]
        self.compare(program, GROUPS, "software", run(program)[0].splitlines())

    def kernels(self) -> None:
        self.compare(self.zoo, GROUPS, "software")

    def hardware(self) -> None:
        program = [self.zoo[0], *LONG_EXHIBITS]
        self.compare(program, HARDWARE, "hardware")
        self.record([], program)
        clean = first_durations(self.report, "duration").items()
        print("With no counters, ns:", *(f"{key[0]} {time}" for key, time in clean), sep="\n  ")


def main() -> None:
    cases = ["patterns", "kernels", "hardware"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--ncu", default="ncu")
    parser.add_argument("--rounds", type=int, default=3, help="of ncu, for hardware metrics")
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        bench = Bench(options, Path(folder))
        for case in options.cases:
            print(f"{case}:", flush=True)
            getattr(bench, case)()


if __name__ == "__main__":
    main()
