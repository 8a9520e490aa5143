// Every kernel in a table, and all that is known of one.

import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import type { Data, Finding, Kernel, Launch, Shape } from "./data";
import * as format from "./format";
import { Card, Empty, Facts, Findings } from "./parts";
import { Histogram, OpcodeMix, Sparkline } from "./plots";
import { type Column, figure, share, Table } from "./table";

const sources: Record<string, string> = {
  counted: "counted by probes in its code",
  "counted-in-part": "counted in part, so these are lower bounds",
  hardware: "from hardware counters",
};

const shapeColumns: Column<Shape>[] = [
  { title: "Grid", kind: "text", value: (shape) => format.extent(shape.grid) },
  { title: "Block", kind: "text", value: (shape) => format.extent(shape.block) },
  figure("Count", (shape) => shape.count, format.count),
  figure("Registers", (shape) => shape.registers || null, format.count),
  figure("Shared", (shape) => shape.shared, format.bytes),
  figure("Waves", (shape) => shape.occupancy?.waves ?? null, format.count),
  figure("Occupancy", (shape) => shape.occupancy?.percent ?? null, format.percent),
  { title: "Limit", kind: "text", value: (shape) => shape.occupancy?.limitedBy ?? "" },
];

const metricColumns: Column<Launch["metrics"][number]>[] = [
  { title: "Metric", kind: "name", value: (metric) => metric.name },
  figure("Value", (metric) => metric.value, format.count),
  { title: "Unit", kind: "text", value: (metric) => metric.unit },
];

function Metrics({ kernel: { launches, launchCount } }: { kernel: Kernel }): JSX.Element {
  const [chosen, choose] = useState(0);
  if (launches.length === 0) {
    return (
      <Card title="Metrics">
        <Empty>
          None were taken. <code>warpmeter run --metrics basic</code> counts them, with no hardware
          counters.
        </Empty>
      </Card>
    );
  }
  const launch = launches[chosen];
  return (
    <>
      <Card title="Metrics" note={launch.problem ? undefined : sources[launch.source]}>
        {launches.length > 1 && (
          <select
            aria-label="Launch"
            onChange={(event) => choose(event.currentTarget.selectedIndex)}
          >
            {launches.map(({ grid, block }, at) => (
              <option>
                Launch {at + 1} of {launchCount}: grid {format.extent(grid)}, block{" "}
                {format.extent(block)}
              </option>
            ))}
          </select>
        )}
        {launch.problem ? (
          <Empty>Not counted: {launch.problem}.</Empty>
        ) : (
          <Table label="Metrics" rows={launch.metrics} columns={metricColumns} limit={14} />
        )}
      </Card>
      {launch.opcodes.length > 0 && !launch.problem && (
        <Card title="Opcode mix" note="by warp instructions">
          <OpcodeMix launch={launch} />
        </Card>
      )}
    </>
  );
}

function Detail({ kernel, findings }: { kernel: Kernel; findings: Finding[] }): JSX.Element {
  const verdicts = findings.filter((finding) => finding.subject === kernel.name);
  const { shapes, shapeCount } = kernel;
  return (
    <div class="stack detail">
      <Card title={kernel.label}>
        {kernel.name !== kernel.label && <p class="signature">{kernel.name}</p>}
        <Facts
          facts={[
            ["Launches", format.count(kernel.count)],
            ["Total", format.time(kernel.total)],
            ["Median", format.time(kernel.median)],
            ["Shortest", format.time(kernel.min)],
            ["Longest", format.time(kernel.max)],
          ]}
        />
        {kernel.min !== kernel.max && <Histogram kernel={kernel} />}
      </Card>
      <Card title="Verdict">
        {verdicts.length > 0 ? (
          <Findings findings={verdicts} />
        ) : (
          <Empty>No rule finds 2% of the run to gain in this kernel.</Empty>
        )}
      </Card>
      {shapes.length > 0 && (
        <Card
          title="Shapes"
          note={`occupancy is theoretical${shapeCount > shapes.length ? `; the costliest of ${shapeCount}` : ""}`}
        >
          <Table label="Shapes" rows={shapes} columns={shapeColumns} limit={5} />
        </Card>
      )}
      <Metrics kernel={kernel} />
    </div>
  );
}

interface Props {
  data: Data;
  chosen?: string;
  choose: (name: string) => void;
}

export function KernelsView({ data: { kernels, overview }, chosen, choose }: Props): JSX.Element {
  const [filter, setFilter] = useState("");
  const rows = useMemo(
    () => kernels.filter(({ name }) => name.toLowerCase().includes(filter.toLowerCase())),
    [filter],
  );
  if (kernels.length === 0)
    return <Empty>No kernel was recorded. The overview says why, if that is known.</Empty>;

  const kernel =
    kernels.find(({ name }) => name === chosen) ??
    kernels.reduce((best, next) => ((next.total ?? 0) > (best.total ?? 0) ? next : best));
  const columns: Column<Kernel>[] = [
    {
      title: "Kernel",
      kind: "name",
      value: (row) => row.label,
      show: (row) => (
        <button class="link" onClick={() => choose(row.name)}>
          {row.label}
        </button>
      ),
    },
    share(kernels, (row) => row.total),
    figure("Total", (row) => row.total, format.time),
    figure("Count", (row) => row.count, format.count),
    figure("Median", (row) => row.median, format.time),
    {
      title: "Spread",
      value: (row) => (row.min && row.max ? row.max / row.min : null),
      show: (row) => <Sparkline bins={row.histogram} />,
    },
  ];
  return (
    <div class="page split">
      <Card title="Kernels" note={format.count(kernels.length)}>
        <input
          type="search"
          aria-label="Filter kernels"
          placeholder="Filter by name"
          onInput={(event) => setFilter(event.currentTarget.value)}
        />
        {rows.length > 0 ? (
          <Table
            label="Kernels"
            rows={rows}
            columns={columns}
            sortBy="Total"
            limit={30}
            selected={kernel}
          />
        ) : (
          <Empty>No name has that in it.</Empty>
        )}
      </Card>
      <Detail key={kernel.name} kernel={kernel} findings={overview.findings} />
    </div>
  );
}
