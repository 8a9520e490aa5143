"""Compares the modelled GPU metrics with PM sampling's, over each phase of training_phases.py.

Record the report with --gpu-metrics and --metrics all, where PM sampling works. In copies of it,
the sampled series are then replaced by modelled ones, with and without the counted launches.
"""

import argparse
import csv
import io
import shutil
import sqlite3
import subprocess
import tempfile
from contextlib import closing
from pathlib import Path

HERE = Path(__file__).resolve().parent
METRICS = ("SM Active", "SM Occupancy", "Tensor Active", "DRAM Bandwidth")
PHASES = ("forward", "backward", "optimizer")
MODEL_THE_SERIES = f"""
    UPDATE series SET source = 'modelled', resolution = NULL
        WHERE name IN (SELECT id FROM strings WHERE value IN {METRICS});
    DELETE FROM samples WHERE series IN (SELECT id FROM series WHERE source = 'modelled');"""


def means(warpmeter: str, report: Path, edits: str) -> dict[tuple[str, str], float]:
    """Returns the mean of each metric over each range, after the SQL statements `edits`."""
    with tempfile.TemporaryDirectory() as folder:
        copy = shutil.copyfile(report, Path(folder) / report.name)
        with closing(sqlite3.connect(copy)) as database:
            database.executescript(edits)
        command = [warpmeter, "stats", str(copy), "-r", "gpu_metrics", "--format", "csv"]
        text = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    rows = csv.DictReader(io.StringIO(text))
    return {
        (row["Range"], row["Metric"]): float(row["Avg"])
        for row in rows
        if row["Range"].endswith(PHASES) and row["Metric"] in METRICS
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--warpmeter", default=str(HERE.parents[1] / "build/bin/warpmeter"))
    parser.add_argument("report", type=Path)
    options = parser.parse_args()
    sampled, with_metrics, from_shapes = (
        means(options.warpmeter, options.report, edits)
        for edits in ("", MODEL_THE_SERIES, MODEL_THE_SERIES + "DELETE FROM counted_launches")
    )
    print(f"{'':48}{'Sampled':>9}{'Shapes':>9}{'Metrics':>9}")
    for key, mean in sampled.items():
        print(f"{key[0]:32}{key[1]:16}{mean:9.1f}{from_shapes[key]:9.1f}{with_metrics[key]:9.1f}")


if __name__ == "__main__":
    main()
