"""What a case is: a program, a way of recording it, and what its report must then hold."""

from dataclasses import dataclass, replace
from enum import Enum


class Windows(Enum):
    """Which of a program's two "window" ranges a way records."""

    WHOLE_RUN = 0
    FIRST = 1
    BOTH = 2


@dataclass(frozen=True)
class Program:
    name: str
    # A file in the folder of built programs, or a script in programs/, and its arguments.
    command: tuple[str, ...]
    status: int = 0
    # It needs all of the GPU's memory, so nothing may run beside it.
    exclusive: bool = False
    # It makes the same calls in every run, and nsys can trace it.
    comparable: bool = True
    # Parts of kernels' names, each with its number of launches that the report must hold.
    kernels: tuple[tuple[str, int], ...] = ()
    # It may leave a profiler no launch that is safe to count, so metrics need not have values.
    hazardous: bool = False
    # Its work waits for it, so no launch may wait for the GPU.
    waits_for_itself: bool = False
    required_warnings: frozenset[str] = frozenset()
    allowed_warnings: frozenset[str] = frozenset()

    @property
    def uses_torch(self) -> bool:
        return self.command[0].endswith(".py")


@dataclass(frozen=True)
class Way:
    """A way of recording. Adding two gives the way that does both."""

    name: str
    options: tuple[str, ...] = ()
    program_options: tuple[str, ...] = ()
    windows: Windows = Windows.WHOLE_RUN
    # Metrics that must be above zero for some launch.
    metrics: tuple[str, ...] = ()
    # It takes the GPU's one set of hardware counters.
    uses_counters: bool = False
    allowed_warnings: frozenset[str] = frozenset()

    def __add__(self, other: "Way") -> "Way":
        return Way(
            f"{self.name}+{other.name}",
            self.options + other.options,
            self.program_options + other.program_options,
            other.windows if self.windows is Windows.WHOLE_RUN else self.windows,
            self.metrics + other.metrics,
            self.uses_counters or other.uses_counters,
            self.allowed_warnings | other.allowed_warnings,
        )

    def allowing(self, cause: str) -> "Way":
        return replace(self, allowed_warnings=self.allowed_warnings | {cause})

    @property
    def repeats_program(self) -> bool:
        return "--replay=application" in self.options

    @property
    def samples_gpu(self) -> bool:
        return "--gpu-metrics" in self.options


@dataclass(frozen=True)
class Case:
    program: Program
    way: Way
    # Metrics that must be above zero for some launch, and those that no launch may have.
    metrics: tuple[str, ...] = ()
    missing_metrics: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        return f"{self.program.name}/{self.way.name}"

    @property
    def required_metrics(self) -> tuple[str, ...]:
        return self.metrics + (() if self.program.hazardous else self.way.metrics)

    @property
    def allowed_warnings(self) -> frozenset[str]:
        allowed = self.program.allowed_warnings | self.way.allowed_warnings
        if self.program.hazardous:
            allowed |= {"not-counted"}
        return allowed | self.program.required_warnings


# Each case is compared with these three runs of its program.
BARE = Way("bare")
NSYS = Way("nsys")
PLAIN = Way("plain")


def references_of(program: Program) -> list[Case]:
    return [Case(program, way) for way in ([BARE, NSYS, PLAIN] if program.comparable else [BARE])]
