"""Converts an .ncu-rep file to JSON: each launch's metrics, and each instruction's PC samples.

It needs ncu's own module ncu_report, which is in the folder extras/python beside ncu.
"""

import json
import sys
from collections import Counter
from typing import Any

import ncu_report

STALLS = "smsp__pcsamp_warps_issue_stalled_"


def by_address(metric: Any) -> dict[int, int]:
    addresses = metric.correlation_ids()
    return {addresses.as_uint64(at): metric.as_uint64(at) for at in range(metric.num_instances())}


def instructions_of(launch: Any) -> list[dict[str, Any]]:
    """Returns the instructions that ran, in the order of their addresses.

    A warp that has issued a branch or an EXIT is sampled at the next address, even if it will not
    run that instruction. Such samples are given to the one before. So is all of the time in which
    a warp that has exited waits for its stores.
    """
    stalls = {
        name.removeprefix(STALLS): by_address(launch[name])
        for name in launch.metric_names()
        if name.startswith(STALLS) and not name.endswith("_not_issued")
    }
    executed = by_address(launch["inst_executed"])
    start = min(executed)
    instructions: list[dict[str, Any]] = []
    for address in sorted(set(executed).union(*stalls.values())):
        warps = executed.get(address, 0)
        samples = Counter({why: at[address] for why, at in stalls.items() if at.get(address)})
        for why in [why for why in samples if instructions and (warps == 0 or why == "drain")]:
            instructions[-1]["samples"][why] += samples.pop(why)
        if warps == 0:
            continue
        source = launch.source_info(address)
        instructions.append(
            {
                "offset": address - start,
                "sass": launch.sass_by_pc(address).strip(),
                "warps": warps,
                "file": source and source.file_name(),
                "line": source and source.line(),
                "samples": samples,
            }
        )
    return instructions


def describe(launch: Any) -> dict[str, Any]:
    values = {name: launch[name].value() for name in launch.metric_names() if "__" in name}
    return {
        "name": launch.name(launch.NameBase_MANGLED),
        "metrics": {name: v for name, v in values.items() if isinstance(v, (int, float))},
        "instructions": instructions_of(launch) if "inst_executed" in launch else [],
    }


def main() -> None:
    report = ncu_report.load_report(sys.argv[1])
    json.dump([describe(launch) for each in report for launch in each], sys.stdout)


if __name__ == "__main__":
    main()
