"""Runs one program once, bare or under a profiler, and reads its output and report."""

import csv
import os
import shlex
import signal
import subprocess
import tempfile
import time
import traceback
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cases import BARE, NSYS, Case, Frame, Recorder
from counts import NSYS_QUERIES, WARPMETER_QUERIES, Event, count_events, query, read_events

SCRIPTS = Path(__file__).resolve().parent / "programs"
PACKAGE = SCRIPTS.parents[2] / "python"
NSYS_OPTIONS = [
    "--trace=cuda,nvtx",
    "--cuda-graph-trace=node",
    "--sample=none",
    "--cpuctxsw=none",
    "--export=sqlite",
]
# Runs its arguments, a `warpmeter run`, and captures for as long as that lasts. The first capture
# that has a kernel is kept.
CAPTURE_LOOP = """
    "$@" &
    while kill -0 $! 2>/dev/null; do
      "$1" capture $! --duration 50ms --quiet --force --output latest >/dev/null 2>&1 || continue
      [ -e report.wmrep ] || ! "$1" stats latest.wmrep --sql 'SELECT 42 FROM kernels' 2>&1 |
        grep -qw 42 || mv latest.wmrep report.wmrep
    done
    wait $!"""
# Why launches were not counted, replayed or measured.
REASONS = """
    SELECT 'not counted: ' || problem, count(*) FROM counted_launches WHERE problem != '' GROUP BY 1
    UNION ALL SELECT 'not replayed: ' || rerun_problem, count(*) FROM counted_launches
              WHERE rerun_problem != '' GROUP BY 1
    UNION ALL SELECT 'not measured: ' || problem, count(*) FROM measured_launches
              WHERE problem != '' GROUP BY 1"""
LAUNCHES_WITHOUT_STACK = """
    SELECT count(*) FROM kernels
    WHERE correlation NOT IN (SELECT correlation FROM calls WHERE stack IS NOT NULL)"""


@dataclass(frozen=True)
class Tools:
    warpmeter: str
    nsys: str
    python: str  # an interpreter that has PyTorch
    programs: Path


@dataclass
class Run:
    command: list[str]
    error: str = ""  # why the run has no exit status or no readable report
    status: int | None = None
    seconds: float = 0
    stdout: str = ""
    stderr: str = ""
    events: list[Event] = field(default_factory=list)
    notices: list[tuple[str, str]] = field(default_factory=list)  # (cause, detail)
    reasons: dict[str, int] = field(default_factory=dict)  # reason -> number of launches
    # For each metric, its value in each launch that has one.
    metrics: dict[str, list[float]] = field(default_factory=dict)
    samples: int = 0
    frames: frozenset[Frame] = frozenset()
    launches_without_stack: int = 0

    def describe(self) -> str:
        counts = sorted(count_events(self.events).items())
        lines = [
            f"$ {shlex.join(self.command)}",
            f"status {self.status} after {self.seconds:.1f} s. {self.error}",
            *(f"stdout: {line}" for line in self.stdout.splitlines()),
            *(f"stderr: {line}" for line in self.stderr.splitlines()),
            *(f"notice: {cause}: {detail}" for cause, detail in self.notices),
            *(f"{count} launches {reason}" for reason, count in self.reasons.items()),
            *(f"{name} of {len(v)} launches: {v[:4]}" for name, v in self.metrics.items()),
            f"{self.samples} samples of GPU metrics",
            *(f"{count:6} {name}" for name, count in counts),
        ]
        return "\n".join(lines)


def command_of(case: Case, tools: Tools) -> list[str]:
    file, *arguments = case.program.command
    program = [str(tools.programs / file)]
    if case.program.uses_torch:
        program = [tools.python, str(SCRIPTS / file)]
    program += [*arguments, *case.mode.program_options]
    if case.mode == BARE:
        return program
    if case.mode == NSYS:
        return [tools.nsys, "profile", *NSYS_OPTIONS, "--output=report", *program]
    environment = ["env", *case.mode.variables]
    if case.mode.recorder is Recorder.PYTHON:
        environment += [f"WARPMETER_EXECUTABLE={tools.warpmeter}", f"PYTHONPATH={PACKAGE}"]
        return [*environment, *program, "--python-blocks", *case.mode.options]
    options = ["--quiet", "--output=report", *case.mode.options]
    loop = ["sh", "-c", CAPTURE_LOOP, "sh"] if case.mode.recorder is Recorder.CAPTURES else []
    return [*environment, *loop, tools.warpmeter, "run", *options, "--", *program]


def stop(process: subprocess.Popen[bytes]) -> None:
    """Ends the process and its group. SIGTERM comes first, so that nsys ends what it started."""
    for number in (signal.SIGTERM, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(process.pid, number)
        with suppress(subprocess.TimeoutExpired):
            process.wait(3)


def execute(command: list[str], folder: Path, timeout: float) -> Run:
    """Output goes to files, because a child that outlives the command would hold a pipe open."""
    run = Run(command)
    started = time.monotonic()
    variables = {**os.environ, "DIFFERENTIAL_STARTED": str(started), "OMP_NUM_THREADS": "1"}
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as err:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env=variables,
            stdin=subprocess.DEVNULL,
            stdout=out,
            stderr=err,
            start_new_session=True,
        )
        try:
            run.status = process.wait(timeout)
        except subprocess.TimeoutExpired:
            stop(process)
            run.error = f"The process was stopped after {timeout:.0f} s."
        out.seek(0)
        err.seek(0)
        run.stdout = out.read().decode(errors="replace")
        run.stderr = err.read().decode(errors="replace")
    run.seconds = time.monotonic() - started
    return run


def find_nsys_problem(nsys: str) -> str:
    """The nsys inside Nsight Compute records without libdw and libelf, but cannot then export."""
    with tempfile.TemporaryDirectory() as folder:
        run = execute([nsys, "profile", *NSYS_OPTIONS, "--output=report", "true"], Path(folder), 30)
        if (Path(folder) / "report.sqlite").exists():
            return ""
    return f"{nsys} exports no SQLite file. It may lack libdw or libelf.\n{run.stdout}{run.stderr}"


def read_metrics(report: Path, names: set[str], tools: Tools) -> dict[str, list[float]]:
    command = [tools.warpmeter, "stats", "-r", "kernel_metrics", "--format", "csv", str(report)]
    stats = execute(command, report.parent, 20)
    if stats.status != 0:
        raise OSError(stats.describe())
    metrics: dict[str, list[float]] = {name: [] for name in sorted(names)}
    for row in csv.DictReader(stats.stdout.splitlines()):
        if row["Metric"] in names and row["Value"]:
            metrics[row["Metric"]].append(float(row["Value"]))
    return metrics


def add_report(run: Run, case: Case, report: Path, tools: Tools) -> None:
    run.events += read_events(report, WARPMETER_QUERIES)
    run.notices += query(report, "SELECT cause, detail FROM notices")
    for reason, count in query(report, REASONS):
        run.reasons[reason] = run.reasons.get(reason, 0) + count
    run.samples += query(report, "SELECT count(*) FROM samples")[0][0]
    kinds = query(report, "SELECT DISTINCT kind FROM stack_frames")
    run.frames |= {Frame(kind) for kind, in kinds}
    run.launches_without_stack += query(report, LAUNCHES_WITHOUT_STACK)[0][0]
    # The last report stands for all, since it is the one that an earlier window could spoil.
    if names := {*case.required_metrics, *case.missing_metrics}:
        run.metrics = read_metrics(report, names, tools)


def read_reports(run: Run, case: Case, folder: Path, tools: Tools) -> None:
    names = ["report.sqlite" if case.mode == NSYS else "report.wmrep"]
    if case.mode.recorder in (Recorder.RUN_PER_WINDOW, Recorder.PYTHON):
        names = ["report.1.wmrep", "report.2.wmrep"]
    for report in (folder / name for name in names):
        if not report.exists():
            run.error = f"The profiler wrote no {report.name}."
        elif case.mode == NSYS:
            run.events = read_events(report, NSYS_QUERIES)
        else:
            add_report(run, case, report, tools)


def run_case(case: Case, tools: Tools, deadline: float) -> Run:
    """Never raises, so that one broken case cannot hide the others."""
    run = Run(command_of(case, tools))
    timeout = min(50 if case.program.uses_torch else 30, deadline - time.monotonic())
    if timeout < 1:
        run.error = "The case was not run, because the suite reached its time limit."
        return run
    try:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            run = execute(run.command, Path(folder), timeout)
            if case.mode != BARE and not run.error:
                read_reports(run, case, Path(folder), tools)
    except Exception:
        run.error = traceback.format_exc(limit=-2)
    return run
