"""The programs, the recording modes, and the table of cases. A new case is one row."""

from dataclasses import replace

from cases import PLAIN, Case, Frame, Mode, Program, Recorder, Windows


def timed_window(delay: int, duration: int) -> Mode:
    """The delay must leave the program time to start while the machine is busy."""
    options = (f"--delay={delay}", f"--duration={duration}")
    return Mode("delay", options, ("--timed-window", str(delay), str(duration)), Windows.FIRST)


def hardware(name: str, *options: str) -> Mode:
    # A shape that is launched too seldom for all passes, and cannot be replayed, gives a warning.
    mode = Mode(name, ("--metrics=sol", *options), metrics=("sm_throughput",), uses_counters=True)
    return mode.allowing("no-hardware-counters")


PROFILER = Mode("profiler", ("--capture-range=cudaProfilerApi",), ("--profiler-api",), Windows.BOTH)
RANGE = Mode("range", ("--nvtx-capture=window",), windows=Windows.BOTH)
FIRST_RANGE = Mode(
    "first-range", (*RANGE.options, "--capture-range-end=stop"), windows=Windows.FIRST
)
DELAY = timed_window(7, 4)
TORCH_DELAY = timed_window(22, 4)

COUNTS = ("inst_executed", "gst_transactions")
RATES = ("duration", "bytes_per_second", "gst_throughput")
BASIC = Mode("basic", ("--metrics=basic",), metrics=("inst_executed",))
MEMORY = Mode("memory", ("--metrics=memory",), metrics=("gst_transactions",))
ALL = Mode("all", ("--metrics=all",), metrics=COUNTS + RATES)
EVERY_LAUNCH = Mode("every-launch", (*ALL.options, "--launch-count=all"), metrics=COUNTS)
NO_REPLAY = Mode("no-replay", (*ALL.options, "--replay=none"), metrics=COUNTS)
APPLICATION = Mode("application", (*ALL.options, "--replay=application"), metrics=COUNTS + RATES)
SOL = hardware("sol")
# Acquiring the hardware counters costs 0.2 s for each launch, so long programs measure only four.
SOL_4 = hardware("sol-4-launches", "--launch-count=4")
SOFTWARE_METRICS = [BASIC, MEMORY, ALL, EVERY_LAUNCH, NO_REPLAY, APPLICATION]
UNPINNED = Mode("unpinned", variables=("WARPMETER_NO_PINNED_MEMORY=1",))
FLUSHED = Mode("flushed", ("--cache-control=all",))
# With no rates to give, nothing is replayed.
EVERY_COUNT = Mode("every-count", (*BASIC.options, "--launch-count=all"), metrics=BASIC.metrics)

GPU_METRICS = Mode("gpu-metrics", ("--gpu-metrics",), uses_counters=True)
# Kernel metrics get the hardware counters, so PM sampling is unavailable.
GPU_METRICS_AND_SOL = (GPU_METRICS + SOL_4).allowing("no-pm-sampling")

NO_STACKS = Mode(
    "no-stacks", ("--stacks=none", "--sample-host=off"), missing_frames=frozenset(Frame)
)
# The next three are for programs that train a model in PyTorch.
PYTHON_STACKS = Mode(
    "python-stacks",
    ("--stacks=python",),
    frames=frozenset({Frame.PYTHON, Frame.AUTOGRAD_NODE}),
    missing_frames=frozenset({Frame.NATIVE, Frame.OPERATOR}),
)
ALL_STACKS = Mode(
    "all-stacks", ("--stacks=all",), frames=PYTHON_STACKS.frames | {Frame.NATIVE, Frame.OPERATOR}
)
SHAPES = Mode(
    "shapes",
    ("--shapes",),
    frames=PYTHON_STACKS.frames | {Frame.OPERATOR, Frame.MODULE, Frame.SIZES},
)
STACK_MODES = [PYTHON_STACKS, ALL_STACKS, SHAPES]

KEEP_LAST = Mode("keep-last", ("--keep-last=60",))
ON_STALL = Mode("on-stall", ("--keep-last=60", "--on-stall=20"))
PER_WINDOW = Mode("per-window", ("--report-per-window",), recorder=Recorder.RUN_PER_WINDOW)
# A capture starts too late to trace migrations.
ON_DEMAND = Mode("on-demand", ("--on-demand",), recorder=Recorder.CAPTURES).allowing(
    "unified-memory-unavailable"
)
# These two are for programs in Python.
BLOCKS = Mode("blocks", windows=Windows.BOTH, recorder=Recorder.PYTHON)
LATE_BLOCKS = BLOCKS + Mode("late", program_options=("--load-late",))


def random_program(seed: int) -> Program:
    return Program(f"random-{seed}", ("random", str(seed)))


def hazard(name: str) -> Program:
    return Program(name, ("hazards", name), hazardous=True)


def waiting(name: str) -> Program:
    return replace(hazard(name), waits_for_itself=True)


def memory_hazard(name: str, launches: int) -> Program:
    kernels = (("increment_strided", launches),)
    return Program(
        name, ("hazards", name), exclusive=True, comparable=False, kernels=kernels, hazardous=True
    )


def own_profiler(first_session: str, *operators: str) -> Program:
    return Program(
        f"torch-profiler-{first_session}",
        ("torch_profiler.py", first_session),
        comparable=False,
        kernels=tuple((f"{operator}_kernel_cuda", 20) for operator in operators),
        hazardous=True,
        required_warnings=frozenset({"multiple-cupti-subscribers"}),
    )


RANDOM = random_program(1)
BULK_COPIES = Program("bulk-copies", ("bulk_copies",))
ALLOCATING_GRAPH = Program("allocating-graph", ("allocating_graph",))
# The device runtime, which launches the children, is not counted.
CHILD_KERNELS = Program(
    "child-kernels", ("child_kernels",), allowed_warnings=frozenset({"counted-in-part"})
)
UPLOAD_BETWEEN = hazard("upload-between")
HOST_WRITES_BETWEEN = hazard("host-writes-between")
WAITS = [waiting(f"wait-for-{release}") for release in ("same-thread", "other-thread", "copy")]
BLOCKED_STREAMS = [waiting("host-function"), waiting("wait-value")]
MEMORY_HELD = memory_hazard("memory-held", 12)
MEMORY_FULL = memory_hazard("memory-full", 3)
ONCE = [Program(name, ("hazards", name)) for name in ("once-device", "once-managed")]
# The trap destroys the context, and the kernel's record may be lost with it.
TRAP = Program(
    "trap",
    ("hazards", "trap"),
    status=3,
    comparable=False,
    hazardous=True,
    allowed_warnings=frozenset(
        {"work-unfinished", "launches-without-kernels", "gpu-timestamp-conversion"}
    ),
)
TRAINING = Program("torch-training", ("torch_training.py",))
FOREACH = Program("torch-foreach", ("torch_foreach.py",), hazardous=True)
OWN_PROFILERS = [
    own_profiler("after-work", "sin", "cos", "tanh"),
    own_profiler("before-cuda", "cos", "tanh"),
]


def rows(programs: list[Program], modes: list[Mode]) -> list[Case]:
    return [Case(program, mode) for program in programs for mode in modes]


def pairs(firsts: list[Mode], seconds: list[Mode]) -> list[Mode]:
    return [first + second for first in firsts for second in seconds]


CASES = [
    *rows([RANDOM], [PLAIN, PROFILER, RANGE, FIRST_RANGE, DELAY, *SOFTWARE_METRICS]),
    *rows([RANDOM], [PROFILER + BASIC, PROFILER + EVERY_LAUNCH, PROFILER + APPLICATION]),
    *rows([RANDOM], [RANGE + MEMORY, RANGE + NO_REPLAY, RANGE + EVERY_LAUNCH, DELAY + ALL]),
    *rows([RANDOM], [SOL_4, GPU_METRICS, PROFILER + GPU_METRICS + ALL]),
    *rows([RANDOM], [RANGE + GPU_METRICS_AND_SOL]),
    *rows([random_program(2)], [PLAIN, EVERY_LAUNCH]),
    *rows([RANDOM], [EVERY_LAUNCH + FLUSHED, RANGE + SOL_4 + FLUSHED]),
    *rows([BULK_COPIES], [PLAIN, ALL, EVERY_LAUNCH, RANGE + EVERY_LAUNCH + FLUSHED]),
    *rows([ALLOCATING_GRAPH, CHILD_KERNELS], [PLAIN, EVERY_LAUNCH, RANGE + EVERY_LAUNCH]),
    *rows([UPLOAD_BETWEEN, HOST_WRITES_BETWEEN], [PLAIN, EVERY_LAUNCH]),
    *rows([*WAITS, *BLOCKED_STREAMS], [PLAIN, EVERY_LAUNCH]),
    *rows([UPLOAD_BETWEEN, WAITS[0]], [SOL_4]),
    *rows([RANDOM, *WAITS, *BLOCKED_STREAMS], [EVERY_COUNT + UNPINNED]),
    *rows([RANDOM], [RANGE + GPU_METRICS + EVERY_LAUNCH + UNPINNED]),
    *rows([hazard("destroy-when-done")], [PLAIN, BASIC]),
    *rows([MEMORY_HELD, MEMORY_FULL], [EVERY_LAUNCH]),
    *rows(ONCE, [PLAIN, ALL, APPLICATION]),
    *[Case(program, NO_REPLAY, missing_metrics=RATES) for program in ONCE],
    *rows([ONCE[0]], [SOL]),
    *rows([TRAP], [PLAIN, BASIC, ALL]),
    *rows([TRAINING], [PLAIN, PROFILER, TORCH_DELAY, BASIC, EVERY_LAUNCH]),
    *rows([TRAINING], [RANGE + ALL, RANGE + GPU_METRICS]),
    *rows([RANDOM, TRAINING], [NO_STACKS]),
    *rows([TRAINING], [*STACK_MODES, RANGE + SHAPES + ALL]),
    *rows([RANDOM], [KEEP_LAST, ON_DEMAND, PROFILER + PER_WINDOW]),
    *rows([TRAINING], [KEEP_LAST, RANGE + PER_WINDOW, BLOCKS, LATE_BLOCKS, BLOCKS + ALL]),
    *rows([FOREACH], [PLAIN, EVERY_LAUNCH]),
    *rows(OWN_PROFILERS, [PLAIN, BASIC, PROFILER]),
]

# `--full` adds these. Application replay is not paired with a delay, since the program can only
# time its sleeps for the first of its runs.
MORE_CASES = [
    *rows([RANDOM], pairs([PROFILER, RANGE], [*SOFTWARE_METRICS, SOL_4, GPU_METRICS])),
    *rows([RANDOM], pairs([DELAY], [BASIC, MEMORY, EVERY_LAUNCH, NO_REPLAY, GPU_METRICS])),
    *rows([RANDOM], [DELAY + SOL_4]),
    *rows([RANDOM], [*pairs([GPU_METRICS], SOFTWARE_METRICS), GPU_METRICS_AND_SOL]),
    *rows([random_program(seed) for seed in (3, 4, 5)], [PLAIN, PROFILER + ALL, EVERY_LAUNCH]),
    *rows([UPLOAD_BETWEEN, HOST_WRITES_BETWEEN, *WAITS, *BLOCKED_STREAMS], [BASIC, ALL]),
    *rows([HOST_WRITES_BETWEEN, WAITS[1], BLOCKED_STREAMS[0]], [SOL_4]),
    *rows([BULK_COPIES], [BASIC, NO_REPLAY, APPLICATION, SOL_4, PROFILER + GPU_METRICS + ALL]),
    *rows([ALLOCATING_GRAPH, CHILD_KERNELS], [PROFILER, PROFILER + BASIC]),
    *rows([ALLOCATING_GRAPH, replace(CHILD_KERNELS, hazardous=True)], [EVERY_COUNT + UNPINNED]),
    *rows([ALLOCATING_GRAPH, CHILD_KERNELS], [replace(APPLICATION, metrics=COUNTS)]),
    *rows([*WAITS, HOST_WRITES_BETWEEN], [EVERY_LAUNCH + FLUSHED]),
    *rows([MEMORY_FULL], [PLAIN, BASIC, SOL, EVERY_LAUNCH + FLUSHED]),
    *rows([TRAINING], [RANGE, MEMORY, ALL, NO_REPLAY, APPLICATION, PROFILER + EVERY_LAUNCH]),
    *rows([TRAINING], [SOL_4]),
    *rows([TRAINING], pairs([PROFILER, RANGE, EVERY_LAUNCH], STACK_MODES)),
    *rows([TRAINING], [TORCH_DELAY + SHAPES, APPLICATION + SHAPES]),
    *rows([RANDOM], [RANGE + NO_STACKS + EVERY_LAUNCH]),
    *rows([RANDOM], [KEEP_LAST + NO_STACKS, ON_DEMAND + NO_STACKS]),
    *rows([RANDOM], [RANGE + PER_WINDOW + GPU_METRICS]),
    *rows([*WAITS, *BLOCKED_STREAMS, TRAP], [ON_STALL]),
    *rows([TRAINING], [ON_DEMAND, KEEP_LAST + SHAPES, BLOCKS + SHAPES, BLOCKS + GPU_METRICS]),
]
