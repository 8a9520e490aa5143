"""Compares GPU metrics with nsys's and `smi` with nvidia-smi, and times `serve` and doctor."""

import argparse
import csv
import io
import json
import os
import re
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from counts import HERE, run

# Each of warpmeter's metrics, and the nsys metrics whose sum it should equal.
NSYS_METRICS = {
    "SM Active": ["SMs Active"],
    "Tensor Active": ["Tensor Active"],
    "DRAM Bandwidth": ["DRAM Read Bandwidth", "DRAM Write Bandwidth"],
}
MEANS_IN_RANGES = """
    SELECT text, metricName, avg(value)
    FROM GPU_METRICS CROSS JOIN TARGET_INFO_GPU_METRICS USING (typeId, metricId)
    CROSS JOIN NVTX_EVENTS WHERE timestamp BETWEEN start AND end GROUP BY 1, 2"""


class Bench:
    """The cases. They run in a folder of their own."""

    def __init__(self, options: argparse.Namespace) -> None:
        self.options = options
        self.warpmeter = str(options.build / "bin/warpmeter")
        self.short_program = str(options.build / "examples/transpose")
        self.load = [options.python, str(HERE / "steady_load.py")]
        self.sampling = [options.nsys, "profile", "-f", "true", "--gpu-metrics-devices=0"]

    @contextmanager
    def counters_held(self) -> Iterator[None]:
        held = Path("held")
        script = "touch held; while [ -e held ]; do sleep 0.1; done"
        command = [*self.sampling, "-t", "none", "-o", "holder", "sh", "-c", script]
        with subprocess.Popen(command, stdout=subprocess.DEVNULL) as holder:
            while not held.exists() and holder.poll() is None:
                time.sleep(0.1)
            try:
                yield
            finally:
                held.unlink()

    def compare_gauges(self, theirs: list[tuple[str, str, float]]) -> None:
        run([self.warpmeter, "run", "-qf", "-o", "ours", "--gpu-metrics", *self.load])
        table = run([self.warpmeter, "stats", "ours.wmrep", "-r", "gpu_metrics", "--format", "csv"])
        for row in csv.DictReader(io.StringIO(table[0])):
            if row["Range"] and row["Metric"] in NSYS_METRICS:
                load = row["Range"].lstrip(":")
                names = tuple(f"{name} [Throughput %]" for name in NSYS_METRICS[row["Metric"]])
                known = sum(mean for text, name, mean in theirs if text == load and name in names)
                print(f"  {load:11}{row['Metric']:15}{row['Source']:12}{row['Avg']:>6}{known:6.1f}")

    def gauges(self) -> None:
        run([*self.sampling, "-t", "nvtx", "--export", "sqlite", "-o", "theirs", *self.load])
        theirs = sqlite3.connect("theirs.sqlite").execute(MEANS_IN_RANGES).fetchall()
        self.compare_gauges(theirs)
        with self.counters_held():
            self.compare_gauges(theirs)

    def serve(self) -> None:
        command = [self.warpmeter, "serve", "-a", "127.0.0.1:0", "-c", "1000"]
        with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
            assert server.stderr is not None
            try:
                self.weigh(server.pid, server.stderr.readline().split()[-1])
            finally:
                server.terminate()
            print(server.stderr.read(), end="")

    def weigh(self, pid: int, address: str) -> None:
        def cpu_seconds() -> float:
            fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")")[-1].split()
            return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")

        def scrape() -> str:
            with urllib.request.urlopen(address) as reply:
                return str(reply.read().decode())

        time.sleep(2)
        before, start = cpu_seconds(), time.monotonic()
        for _ in range(self.options.seconds):
            scrape()
            time.sleep(1)
        share = (cpu_seconds() - before) / (time.monotonic() - start)
        memory = re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]
        print(f"  {share:.2%} of a core, {int(memory) * 1024 / 1e6:.1f} MB")
        ncu = [self.options.ncu, "--clock-control", "none", "-c", "1", self.short_program]
        print("  ncu beside it gives metrics:", "SM Frequency" in run(ncu)[0])
        run([*self.sampling, "--export", "sqlite", "-o", "beside", self.short_program])
        samples = sqlite3.connect("beside.sqlite").execute("SELECT count(*) FROM GPU_METRICS")
        print(f"  nsys beside it takes {samples.fetchone()[0]:,} samples")
        print(f"  {scrape().count('# TYPE')} metrics are served afterwards")

    def smi(self) -> None:
        def fields(tool: list[str]) -> set[str]:
            lines = run([*tool, "--help-query-gpu"])[0].splitlines()
            return {line.split('"')[1] for line in lines if line.startswith('"')}

        tools = [self.warpmeter, "smi"], ["nvidia-smi"]
        known = fields(tools[1])
        common = sorted(fields(tools[0]) & known)
        query = [f"--query-gpu={','.join(common)}", "--format=csv"]
        ours, theirs = (zip(*csv.reader(run(tool + query)[0].splitlines())) for tool in tools)
        unequal = [pair for pair in zip(ours, theirs, strict=True) if pair[0] != pair[1]]
        print(f"  {len(common)} of {len(known)} fields, {len(unequal)} unequal", *unequal, sep="\n")
        apps = "--query-compute-apps=gpu_uuid,pid,name,used_memory --format=csv"
        for words in ("-L", apps, "dmon -c 1 -s pucvmet -o DT", "dmon -c 1 --format csv"):
            outputs = [run(tool + words.split())[0] for tool in tools]
            print(f"  {words}:", "equal" if len(set(outputs)) == 1 else "\n" + "".join(outputs))

    def diagnose(self) -> None:
        start = time.monotonic()
        answer = subprocess.run([self.warpmeter, "doctor", "--json"], stdout=subprocess.PIPE)
        print(f"  {time.monotonic() - start:.2f} s")
        for finding in json.loads(answer.stdout)["findings"]:
            print(f"  {finding['cause']} ({finding['certainty']}):", *finding["evidence"])

    def doctor(self) -> None:
        for _ in range(3):
            self.diagnose()
        with self.counters_held():
            self.diagnose()


def main() -> None:
    cases = ["gauges", "serve", "smi", "doctor"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=HERE.parent / "build")
    parser.add_argument("--nsys", default="nsys")
    parser.add_argument("--ncu", default="ncu")
    parser.add_argument("--python", default=sys.executable, help="one that has PyTorch")
    parser.add_argument("--seconds", type=int, default=20, help="for which `serve` is watched")
    parser.add_argument("--cases", nargs="+", choices=cases, default=cases)
    options = parser.parse_args()
    options.build = options.build.resolve()
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        for case in options.cases:
            print(f"{case}:", flush=True)
            getattr(Bench(options), case)()


if __name__ == "__main__":
    main()
