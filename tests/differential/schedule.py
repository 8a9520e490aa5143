"""Runs cases in parallel, as far as their use of the GPU allows."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor, as_completed

from cases import NSYS, Case
from runs import Run


def start_order(case: Case) -> tuple[bool, bool, bool]:
    """Long runs start first, so that none is left running by itself at the end."""
    sleeps = "--timed-window" in case.mode.program_options
    return not case.program.uses_torch, not sleeps, case.mode != NSYS


def run_all(cases: list[Case], jobs: int, run: Callable[[Case], Run]) -> Iterator[tuple[Case, Run]]:
    """Yields runs as they end. Cases that use the hardware counters run one at a time."""
    with ThreadPoolExecutor(jobs) as general, ThreadPoolExecutor(1) as counters:
        started = {
            (counters if case.mode.uses_counters else general).submit(run, case): case
            for case in sorted(cases, key=start_order)
            if not case.program.exclusive
        }
        try:
            for future in as_completed(started):
                yield started[future], future.result()
        finally:
            for future in started:
                future.cancel()
    for case in cases:
        if case.program.exclusive:
            yield case, run(case)
