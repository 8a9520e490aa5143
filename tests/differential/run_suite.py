"""Runs self-checking programs bare, under nsys and under warpmeter, and compares the runs."""

import argparse
import os
import re
import shlex
import shutil
import sys
import textwrap
import time
from pathlib import Path
from typing import TextIO

from cases import Case, references_of
from checks import References, find_problems, may_be_due_to_load
from runs import Run, Tools, execute, find_nsys_problem, run_case
from schedule import run_all
from table import CASES, MORE_CASES

SKIPPED = 77  # the exit status that CTest treats as a skip
# If more cases than this stall, the machine's load is not the likely cause.
MOST_RETRIES = 6
SHOWN_PROBLEMS = 12
SHOWN_LINES = 8


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    add("filter", nargs="?", default="", help="run only cases whose name matches this regex")
    add("--warpmeter", default="build/bin/warpmeter")
    add("--programs", type=Path, default=Path("build/tests/gpu"), help="the built test programs")
    add("--nsys", default=os.environ.get("WARPMETER_TEST_NSYS", "nsys"))
    add("--python", default=os.environ.get("WARPMETER_TEST_PYTHON", ""), help="a Python with torch")
    add("--full", action="store_true", help="add the remaining pairs of modes, and more seeds")
    add("--jobs", type=int, default=min(12, os.cpu_count() or 1), help="runs at a time")
    add("--time-limit", type=float, default=175, help="stop all runs after this many seconds")
    add("--log", default=os.devnull, help="keep every run's output and counts in this file")
    add("--list", action="store_true", help="print the names of the cases, and run nothing")
    return parser.parse_args()


def locate(program: str) -> str:
    """Returns an absolute path, since each run has its own folder, or "" if nothing is found."""
    found = shutil.which(program)
    return os.path.abspath(found) if found else ""


def without_duplicates(cases: list[Case]) -> list[Case]:
    """Keeps the first case of each name."""
    by_name: dict[str, Case] = {}
    for case in cases:
        by_name.setdefault(case.name, case)
    return list(by_name.values())


def reason_to_skip(tools: Tools, cases: list[Case]) -> str:
    trial = execute([tools.warpmeter, "try", "cuda"], Path.cwd(), 30)
    if '"works":true' not in trial.stdout:
        return f"No GPU. {trial.stdout}{trial.stderr}"
    if not (tools.programs / "random").exists():
        return f"Built without nvcc: {tools.programs} does not contain the programs."
    if not tools.nsys and any(case.program.comparable for case in cases):
        return "No nsys. Put it on PATH, or name it with --nsys or WARPMETER_TEST_NSYS."
    return ""


def show_run(run: Run) -> list[str]:
    stderr = [line for line in run.stderr.splitlines() if line and not line.startswith("timing:")]
    return [
        f"$ {shlex.join(run.command)}",
        *(f"{count} launches {reason}" for reason, count in run.reasons.items()),
        *(f"stderr: {line}" for line in stderr[-SHOWN_LINES:]),
    ]


class Suite:
    def __init__(self, tools: Tools, deadline: float, log: TextIO) -> None:
        self.tools = tools
        self.deadline = deadline
        self.log = log
        self.runs: dict[str, Run] = {}
        self.problems: dict[str, list[str]] = {}

    def say(self, text: str) -> None:
        print(text, flush=True)
        print(text, file=self.log, flush=True)

    def run(self, cases: list[Case], jobs: int) -> None:
        """Runs the cases and any missing references, and checks each as soon as it can."""
        references = [reference for case in cases for reference in references_of(case.program)]
        lacking = [reference for reference in references if reference.name not in self.runs]
        needed = without_duplicates(cases + lacking)
        unfinished = {case.name for case in needed}
        unjudged = list(cases)
        for ended, run in run_all(needed, jobs, lambda c: run_case(c, self.tools, self.deadline)):
            print(f"\n== {ended.name}\n{run.describe()}\n", file=self.log, flush=True)
            self.runs[ended.name] = run
            unfinished.remove(ended.name)
            for case in list(unjudged):
                if unfinished.isdisjoint(c.name for c in [case, *references_of(case.program)]):
                    unjudged.remove(case)
                    self.judge(case)

    def judge(self, case: Case) -> None:
        run = self.runs[case.name]
        references = [self.runs[reference.name] for reference in references_of(case.program)]
        problems = self.problems[case.name] = find_problems(case, run, References(*references))
        self.say(f"{'FAILED' if problems else 'ok'} {case.name} ({run.seconds:.1f} s)")
        if not problems:
            return
        lines = problems[:SHOWN_PROBLEMS]
        if len(problems) > SHOWN_PROBLEMS:
            lines.append(f"The log has {len(problems) - SHOWN_PROBLEMS} more problems.")
            print("\n".join(problems[SHOWN_PROBLEMS:]), file=self.log)
        lines += show_run(run)
        for reference in references:
            broken = reference.error or reference.status != case.program.status
            if broken and reference is not run:
                output = reference.stdout.splitlines()[-SHOWN_LINES:]
                lines += [*show_run(reference), *(f"stdout: {line}" for line in output)]
        self.say(textwrap.indent("\n".join(lines), "    "))

    def retry_stalled(self, cases: list[Case]) -> None:
        stalled = [
            case
            for case in cases
            if may_be_due_to_load(case, self.runs[case.name], self.problems[case.name])
        ]
        if 0 < len(stalled) <= MOST_RETRIES:
            self.say("These cases were only slow, so they run again now that the machine is idle.")
            self.run(stalled, 3)


def main() -> int:
    options = parse_options()
    started = time.monotonic()
    table = without_duplicates(CASES + MORE_CASES if options.full else CASES)
    cases = [case for case in table if re.search(options.filter, case.name)]
    if options.list:
        print("\n".join(case.name for case in cases))
        return 0
    for program in (options.warpmeter, options.python):
        if program and not locate(program):
            sys.exit(f"{program} is not a program that can be run.")
    paths = [locate(program) for program in (options.warpmeter, options.nsys, options.python)]
    tools = Tools(paths[0], paths[1], paths[2], options.programs.absolute())
    if reason := reason_to_skip(tools, cases):
        print(reason)
        return SKIPPED
    uses_nsys = any(case.program.comparable for case in cases)
    if uses_nsys and (problem := find_nsys_problem(tools.nsys)):
        sys.exit(problem)
    if not tools.python:
        print("PyTorch's cases are left out: neither --python nor WARPMETER_TEST_PYTHON is set.")
        cases = [case for case in cases if not case.program.uses_torch]
    if not cases:
        sys.exit(f"No case matches '{options.filter}'.")

    with open(options.log, "w", encoding="utf-8") as log:
        # The first counted launch on a machine waits for this test, which would look like a stall.
        self_test = execute([tools.warpmeter, "metrics", "--self-test"], Path.cwd(), 30)
        print(self_test.describe(), file=log)
        suite = Suite(tools, started + options.time_limit, log)
        suite.run(cases, options.jobs)
        suite.retry_stalled(cases)
        failed = [name for name, problems in suite.problems.items() if problems]
        seconds = time.monotonic() - started
        suite.say(f"{len(cases) - len(failed)} of {len(cases)} cases passed in {seconds:.0f} s.")
        if failed:
            suite.say(f"Failed: {' '.join(failed)}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
