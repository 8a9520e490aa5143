"""Times analysis on large files, which it makes by repeating the events of small real ones."""

import argparse
import gzip
import json
import os
import shutil
import sqlite3
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
REPORTS = (
    "cuda_gpu_kern_sum,cuda_gpu_mem_time_sum,cuda_gpu_mem_size_sum,cuda_api_sum,nvtx_sum,"
    "nvtx_gpu_proj_sum"
)
EVENT_TABLES = [
    *(f"CUPTI_ACTIVITY_KIND_{kind}" for kind in ("KERNEL", "MEMCPY", "MEMSET", "RUNTIME")),
    "NVTX_EVENTS",
]


def repeat_export(source: Path, target: Path, events: int) -> None:
    """Appends repeats with new ids, and with jitter so that they do not compress away."""
    shutil.copyfile(source, target)
    with closing(sqlite3.connect(target)) as database:
        def number(query: str) -> int:
            return int(database.execute(query).fetchone()[0])

        period = max(number(f"SELECT max(end) FROM {table}") for table in EVENT_TABLES)
        ids = number("SELECT max(correlationId) FROM CUPTI_ACTIVITY_KIND_RUNTIME")
        moved = {
            "start": f"start + ?1 * {period} + (random() & 511)",
            "end": f"end + ?1 * {period} + 512 + (random() & 511)",
            "correlationId": f"correlationId + ?1 * {ids}",
        }
        rows = {table: number(f"SELECT count(*) FROM {table}") for table in EVENT_TABLES}
        for table, count in rows.items():
            names = [row[1] for row in database.execute(f"PRAGMA table_info({table})")]
            columns = [moved.get(name, name) for name in names]
            database.executemany(
                f"INSERT INTO {table} SELECT {', '.join(columns)} FROM {table} "
                f"WHERE rowid <= {count}",
                [(turn,) for turn in range(1, -(-events // sum(rows.values())))],
            )
        database.commit()


def repeat_trace(source: Path, target: Path, size: int) -> None:
    """Formats the events as PyTorch does, with a few fields on each line."""
    trace = json.loads(gzip.decompress(source.read_bytes()))
    events = trace.pop("traceEvents")
    spans = [event for event in events if event["ph"] == "X"]
    period = max(span["ts"] + span["dur"] for span in spans) - min(span["ts"] for span in spans)
    ids = max(span.get("args", {}).get("correlation", 0) for span in spans)
    with target.open("w") as out:
        out.write(json.dumps(trace)[:-1] + ', "traceEvents": [\n')
        while out.tell() < size:
            for event in events:
                out.write("  " + json.dumps(event).replace(', "ts"', ',\n    "ts"') + ",\n")
                event["ts"] += period
                if "correlation" in event.get("args", {}):
                    event["args"]["correlation"] += ids
        out.write(json.dumps(events[0]) + "]}\n")


def measure(title: str, rounds: int, *command: str | Path) -> None:
    seconds = []
    peak_mb = 0.0
    for _ in range(rounds):
        with tempfile.TemporaryFile("w+") as log:
            start = time.perf_counter()
            process = subprocess.Popen(command, stdout=log, stderr=log)
            _, status, usage = os.wait4(process.pid, 0)
            seconds.append(time.perf_counter() - start)
            peak_mb = max(peak_mb, usage.ru_maxrss * 1024 / 1e6)
            if status != 0:
                log.seek(0)
                sys.exit(f"{title} failed:\n{log.read()[-2000:]}")
    spread = f"{statistics.median(seconds):.2f} ({min(seconds):.2f} to {max(seconds):.2f})"
    print(f"| {title} | {spread} | {peak_mb:.0f} |", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--export", type=Path, required=True, help="nsys's, with copies and NVTX")
    parser.add_argument("--trace", type=Path, required=True, help="PyTorch's, packed with gzip")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--warpmeter", default=HERE.parent / "build/bin/warpmeter")
    parser.add_argument("--view", action="store_true", help="also time the pages, in Chromium")
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    ours, rounds = options.warpmeter, options.rounds

    print("| | Seconds | Peak MB |\n|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        export, trace = Path(folder, "export.sqlite"), Path(folder, "trace.json")
        stats = ["stats", "-r", REPORTS, str(export)]
        for millions in (1, 10):
            repeat_export(options.export, export, millions * 1_000_000)
            title = f"{millions},000,000 events"
            if millions == 1:
                measure(f"{title}: nsys stats", rounds, options.nsys, *stats)
            measure(f"{title}: stats", rounds, ours, *stats)
            measure(f"{title}: summary", rounds, ours, "summary", export)
            if options.view:
                script = HERE.parent / "viewer/test/benchmark.js"
                subprocess.run(["node", script, export], check=True)

        repeat_export(options.export, export, 40_000)
        for ranks in (32, 256):
            measure(f"{ranks} ranks: summary", rounds, ours, "summary", *[export] * ranks)

        repeat_trace(options.trace, trace, 10**9)
        measure("1 GB PyTorch trace: stats", rounds, ours, "stats", trace)


if __name__ == "__main__":
    main()
