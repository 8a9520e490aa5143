"""Measures what --on-demand and --keep-last cost, beside the bare program and `nsys launch`.

Processes that are compared take short turns, since a machine's speed drifts.
"""

import argparse
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

HERE = Path(__file__).resolve().parent


class Program:
    """A running program that answers each line of its input with a line of numbers."""

    def __init__(self, command: list[str]) -> None:
        self.process = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL
        )

    def tell(self, line: str) -> None:
        assert self.process.stdin
        self.process.stdin.write(f"{line}\n".encode())
        self.process.stdin.flush()

    def read(self) -> list[float]:
        """nsys prints lines of its own in between."""
        assert self.process.stdout
        lines = (line for line in self.process.stdout if re.fullmatch(rb"[\d. ]+\n", line))
        return [float(word) for word in next(lines, b"").split()]

    def ask(self, line: str) -> list[float]:
        self.tell(line)
        return self.read()

    def end(self) -> list[float]:
        assert self.process.stdin
        self.process.stdin.close()
        last = self.read()
        self.process.wait()
        return last


def run(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGESIZE") / 1e6


def pids_of(name: str) -> list[int]:
    return [int(pid) for pid in run("pgrep", "-x", "-s", "0", name).split()]


def spread(values: list[float]) -> str:
    return f"{statistics.median(values):.2f} ({min(values):.2f} to {max(values):.2f})"


class Bench:
    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.warpmeter = str(options.build.resolve() / "bin/warpmeter")
        self.server = str(options.build.resolve() / "bench/server")
        self.tools = {"warpmeter": [self.warpmeter, "nsys"], "nsys": [options.nsys]}

    def launch(self, tool: str, session: str, *command: str) -> Program:
        flags = [f"--session-new={session}", "-t", "cuda,nvtx"]
        program = Program([*self.tools[tool], "launch", *flags, *(command or [self.server])])
        program.ask("time")
        return program

    def control(self, tool: str, command: str, session: str) -> None:
        flags = ["-f", "true", "-o", session] if command == "start" else []
        run(*self.tools[tool], command, f"--session={session}", *flags)

    def dormant(self) -> None:
        """Several processes stand for each state, since they differ among themselves too."""
        groups: dict[str, list[Program]] = {}
        for copy in range(self.options.rounds):
            groups.setdefault("bare", []).append(Program([self.server]))
            for tool in self.tools:
                dormant = self.launch(tool, f"d{tool}{copy}")
                groups.setdefault(f"{tool}, dormant", []).append(dormant)
            groups.setdefault("warpmeter, after a stop", []).append(
                self.launch("warpmeter", f"s{copy}")
            )
            for command in ("start", "stop"):
                self.control("warpmeter", command, f"s{copy}")
        programs = [program for group in groups.values() for program in group]
        for pid in pids_of("server"):
            os.sched_setaffinity(pid, {max(os.sched_getaffinity(0))})
        turns = [{program: program.ask("time") for program in programs} for _ in range(30)]
        for title, group in groups.items():
            launch, graph = (
                [statistics.median(turn[program][at] for turn in turns) for program in group]
                for at in (0, 1)
            )
            print(f"{title}: launch {spread(launch)} µs, graph of ten {spread(graph)} µs")
        for program in programs:
            program.end()

    def torch_pauses(self) -> None:
        self.pauses(self.options.python, str(HERE / "torch_server.py"))

    def pauses(self, *command: str) -> None:
        for tool in self.tools:
            pauses: dict[str, list[float]] = {}
            for copy in range(self.options.rounds if tool == "warpmeter" else 1):
                session = f"p{tool}{copy}"
                program = self.launch(tool, session, *command)
                for title in ("nothing", "first start", "stop", "later start", "stop"):
                    program.tell("watch")
                    if title != "nothing":
                        self.control(tool, title.split()[-1], session)
                    time.sleep(0.3)
                    pauses.setdefault(title, []).extend(program.ask("end"))
                program.end()
            for title, values in pauses.items():
                print(f"{tool}: longest pause at {title}: {spread(values)} ms")

    def soak(self) -> None:
        program = Program([self.warpmeter, "run", "--on-demand", self.server])
        program.ask("time")
        program.tell("watch")
        pids = [program.process.pid, int(run("pgrep", "-P", str(program.process.pid), "server"))]
        for count in range(1, self.options.captures + 1):
            run(self.warpmeter, "capture", str(pids[0]), "-qfo", "soak", "--duration", "50ms")
            if count in (1, 10) or count % 100 == 0:
                query = "SELECT count(duration), (SELECT count(*) FROM notices) FROM kernels"
                table = run(self.warpmeter, "stats", "soak.wmrep", "--sql", query)
                kernels, notices = table.split()[-2:]
                disk = sum(file.stat().st_size for file in Path().glob("warpmeter-captures-*/*"))
                print(
                    f"{count} captures: warpmeter {resident_mb(pids[0]):.1f} MB, program "
                    f"{resident_mb(pids[1]):.1f} MB, disk {disk / 1e6:.2f} MB; the last has "
                    f"{kernels} kernels and {notices} notices",
                    flush=True,
                )
        program.ask("end")
        program.end()

    def keep_last(self) -> None:
        step = [self.options.python, str(HERE / "gpu_bound_step.py")]
        keep = [self.warpmeter, "run", "--keep-last", "5s"]
        bare = Program(step)
        others = {
            "a second bare copy": Program(step),
            "--keep-last": Program([*keep, "-o", "kept", *step]),
            "with no stacks": Program([*keep, "--stacks=none", "--sample-host=off", *step]),
        }
        programs = [bare, *others.values()]
        for batch in ("32", "64"):
            # The order changes, since the GPU is warmer after some turns than after others.
            orders = [programs[first:] + programs[:first] for first in range(len(programs))] * 3
            turns = [{each: each.ask(batch)[0] for each in order} for order in [programs, *orders]]
            print(f"batch {batch}: a bare step takes {spread([t[bare] for t in turns[1:]])} ms")
            for title, program in others.items():
                added = [100 * (turn[program] / turn[bare] - 1) for turn in turns[1:]]
                print(f"  {title} adds {spread(added)} %")
        peaks = {program: program.end() for program in programs}
        summary = json.loads(run(self.warpmeter, "summary", "kept.wmrep", "--format", "json"))
        ours = next(use for use in summary["memory"] if use["memory"] == "device")
        theirs = peaks[others["--keep-last"]][0]
        print(f"peak of tensors: {ours['peak_tensor_bytes']:,} B; PyTorch says {theirs:,.0f}")


def main() -> None:
    cases = ["dormant", "pauses", "torch_pauses", "keep_last", "soak"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--nsys", default="nsys", help="empty to leave it out")
    parser.add_argument("--python", default=sys.executable, help="one that has PyTorch")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--captures", type=int, default=500)
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    options = parser.parse_args()
    bench = Bench(options)
    if not options.nsys:
        del bench.tools["nsys"]
    for case in options.cases:
        with tempfile.TemporaryDirectory() as folder:
            os.chdir(folder)
            getattr(bench, case)()
            os.chdir(HERE)


if __name__ == "__main__":
    main()
