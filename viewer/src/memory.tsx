// The card of a launch's memory traffic: the chart, and the same figures as a table.

import type { JSX } from "preact";
import type { Flow, Loads, Traffic } from "./data";
import * as format from "./format";
import { flowBytes, hitRate, MemoryChart } from "./memory-chart";
import { Card, Empty, type Fact, Facts } from "./parts";
import { type Column, numberColumn, Table } from "./table";

interface Row {
  name: string;
  flow: Flow | null;
}

const columns: Column<Row>[] = [
  { title: "Traffic", kind: "text", value: (row) => row.name },
  {
    title: "Bytes",
    value: ({ flow }) => flow?.bytes ?? null,
    show: ({ flow }) => (flow ? flowBytes(flow) : "unknown"),
  },
  numberColumn("Rate", ({ flow }) => flow?.rate ?? null, format.rate),
  { title: "Source", kind: "text", value: ({ flow }) => flow?.source ?? "missing" },
];

function Figures({ traffic }: { traffic: Traffic }): JSX.Element {
  const { global, local, shared, l2, dram } = traffic.links;
  const links = { Global: global, Local: local, Shared: shared, L2: l2, DRAM: dram };
  const rows = Object.entries(links).flatMap(([name, link]) => [
    { name: `${name} reads`, flow: link.read },
    { name: `${name} writes`, flow: link.written },
  ]);
  const hits = Object.entries({ L1: traffic.l1HitRate, L2: traffic.l2HitRate }).flatMap(
    ([name, rate]): Fact[] =>
      rate ? [[`${name} hit rate`, `${hitRate(rate)} (${rate.source})`]] : [],
  );
  return (
    <details class="figures">
      <summary>As a table</summary>
      <Table label="Traffic" rows={rows} columns={columns} limit={rows.length} />
      <Facts facts={hits} />
    </details>
  );
}

export function MemoryCard({ traffic, loads }: { traffic: Traffic; loads?: Loads }): JSX.Element {
  const { l2, dram } = traffic.links;
  const sources = [
    l2.read,
    l2.written,
    dram.read,
    dram.written,
    traffic.l1HitRate,
    traffic.l2HitRate,
    loads?.dram,
  ];
  const modelled = sources.some((each) => each?.source === "modelled");
  const l2Measured = [l2.read, l2.written].some((flow) => flow?.source.startsWith("hardware"));
  return (
    <Card
      title="Memory"
      note={modelled ? "≈ marks modelled values" : "below L1, from hardware counters"}
    >
      <MemoryChart traffic={traffic} loads={loads} />
      <p class="footnote">
        Bytes are whole sectors and wavefronts, and atomics count as writes. Wider arrows carry
        more, and bluer ones belong to a busier unit.
        {l2Measured && " L2's counters include traffic between its partitions, and omit atomics."}
      </p>
      <Figures traffic={traffic} />
    </Card>
  );
}

export function NoMemoryChart({ problem }: { problem: string }): JSX.Element {
  return (
    <Card title="Memory">
      <Empty>The launch has no chart, because {problem}.</Empty>
    </Card>
  );
}
