"""Reads the kernels, copies, memsets, calls and ranges of a report or an nsys export, by name."""

import re
import sqlite3
from collections import Counter
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cases import Windows

# Each query gives a name, a start, an end and a correlation id. Copies of kinds 11 to 13 are
# migrations, whose number depends on timing.
WARPMETER_QUERIES = {
    "kernel": """SELECT value, 0, 0, correlation FROM kernels JOIN shapes ON shapes.id = shape
                 JOIN strings ON strings.id = mangled_name""",
    "copy": "SELECT 'of kind ' || kind, 0, 0, correlation FROM copies WHERE kind < 11",
    "memset": "SELECT 'of any size', 0, 0, correlation FROM memsets",
    "call": "SELECT value, start, 0, correlation FROM calls JOIN strings ON strings.id = name",
    "range": "SELECT value, start, end, 0 FROM annotations LEFT JOIN strings ON strings.id = text",
}
NSYS_QUERIES = {
    "kernel": """SELECT value, 0, 0, correlationId FROM CUPTI_ACTIVITY_KIND_KERNEL
                 JOIN StringIds ON id = mangledName""",
    "copy": """SELECT 'of kind ' || copyKind, 0, 0, correlationId FROM CUPTI_ACTIVITY_KIND_MEMCPY
               WHERE copyKind < 11""",
    "memset": "SELECT 'of any size', 0, 0, correlationId FROM CUPTI_ACTIVITY_KIND_MEMSET",
    # Class 0 is the runtime and 1 the driver. A driver call that a runtime call makes has its id.
    "call": """SELECT value, start, 0, correlationId FROM CUPTI_ACTIVITY_KIND_RUNTIME
               JOIN StringIds ON id = nameId
               WHERE eventClass = 0 OR eventClass = 1 AND correlationId NOT IN (
                 SELECT correlationId FROM CUPTI_ACTIVITY_KIND_RUNTIME WHERE eventClass = 0)""",
    # Type 34 is a mark, 59 a pushed range and 60 a start/end range.
    "range": """SELECT coalesce(text, value), start, end, 0 FROM NVTX_EVENTS
                LEFT JOIN StringIds ON id = textId WHERE eventType IN (34, 59, 60)""",
}

# These two repeat the rows for trivial calls in src/model/cuda_call_table.h.
TRIVIAL_CALL = re.compile(
    "Get|Query|IsCapturing|LastError|SetDevice|Current|Occupancy|SetAttribute|CallConfiguration"
    "|CaptureMode|ElapsedTime|TensorMapEncode|CanAccessPeer|DeviceTotalMem"
)
SLOW_GETTER = re.compile("GetDeviceProperties|MemGetInfo|ModuleGetFunction")
# These calls open or close a capture window, so they may fall on either side of its edge.
WINDOW_CALL = re.compile("cu(da)?Profiler(Start|Stop)")
VERSION_SUFFIXES = re.compile(r"(_v\d+|_ptsz|_ptds)+$")


@dataclass(frozen=True)
class Event:
    name: str  # begins with its category, as in "call cudaMalloc"
    start: int | None  # for GPU work, the start of the call that queued it
    end: int | None = None


def query(database: Path, sql: str) -> list[Any]:
    """nsys leaves out a table that would be empty, so a missing table has no rows."""
    with closing(sqlite3.connect(f"{database.resolve().as_uri()}?immutable=1", uri=True)) as db:
        db.text_factory = lambda text: text.decode(errors="replace")
        try:
            return db.execute(sql).fetchall()
        except sqlite3.OperationalError as error:
            if "no such table" in str(error):
                return []
            raise


def is_compared(call: str) -> bool:
    trivial = TRIVIAL_CALL.search(call) and not SLOW_GETTER.search(call)
    return not trivial and not WINDOW_CALL.match(call)


def read_events(database: Path, queries: dict[str, str]) -> list[Event]:
    rows = {category: query(database, sql) for category, sql in queries.items()}
    call_starts = {correlation: start for _, start, _, correlation in rows["call"]}
    events = [Event(f"range {name}", start, end) for name, start, end, _ in rows["range"]]
    for name, start, _, _ in rows["call"]:
        if is_compared(name):
            events.append(Event(f"call {VERSION_SUFFIXES.sub('', name)}", start))
    for category in ("kernel", "copy", "memset"):
        for name, _, _, correlation in rows[category]:
            events.append(Event(f"{category} {name}", call_starts.get(correlation)))
    return events


def count_events(events: list[Event], windows: Windows = Windows.WHOLE_RUN) -> Counter[str]:
    """Counts the events of a whole run that a recording of only `windows` should contain.

    No thread makes a call while a window opens or closes, so an event belongs where its call is.
    """
    if windows is Windows.WHOLE_RUN:
        return Counter(event.name for event in events)
    spans = sorted(
        (event.start, event.end)
        for event in events
        if event.name == "range window" and event.start is not None and event.end is not None
    )
    if windows is Windows.FIRST:
        spans = spans[:1]
    return Counter(
        event.name
        for event in events
        if event.start is not None and any(start <= event.start <= end for start, end in spans)
    )
