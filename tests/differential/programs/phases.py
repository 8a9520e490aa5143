"""What the PyTorch programs share: timed calls, and the five phases that phases.cuh describes."""

import argparse
import atexit
import os
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import torch

# warpmeter starts its clock a little after the harness starts warpmeter.
MARGIN_SECONDS = 0.6

durations: list[tuple[str, float]] = []


@atexit.register
def print_longest() -> None:
    for name, seconds in dict(sorted(durations)).items():
        print(f"timing: longest {name} {seconds:.6f}", file=sys.stderr)


@contextmanager
def timed(name: str) -> Iterator[None]:
    start = time.monotonic()
    yield
    durations.append((name, time.monotonic() - start))


def sleep_across(boundary: float | None) -> None:
    if boundary is None:
        return
    late = time.monotonic() - boundary
    if late > 0:
        print(f"timing: late {late:.6f}", file=sys.stderr)
    time.sleep(max(0, MARGIN_SECONDS - late))


@contextmanager
def window(profiler_api: bool) -> Iterator[None]:
    if profiler_api:
        with timed("cudaProfilerStart"):
            torch.cuda.profiler.start()
    with timed("nvtxRangePush"):
        torch.cuda.nvtx.range_push("window")
    yield
    with timed("nvtxRangePop"):
        torch.cuda.nvtx.range_pop()
    if profiler_api:
        with timed("cudaProfilerStop"):
            torch.cuda.profiler.stop()


def run_phases(phase: Callable[[], None]) -> None:
    """Runs the phase five times, with the windows that the command line asks for."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--profiler-api", action="store_true")
    parser.add_argument("--timed-window", nargs=2, type=float, metavar=("DELAY", "DURATION"))
    options = parser.parse_args()
    opens = closes = None
    if options.timed_window:
        delay, duration = options.timed_window
        opens = float(os.environ.get("DIFFERENTIAL_STARTED", time.monotonic())) + delay
        closes = opens + duration
    phase()
    sleep_across(opens)
    with window(options.profiler_api):
        phase()
    sleep_across(closes)
    phase()
    with window(options.profiler_api):
        phase()
    phase()
