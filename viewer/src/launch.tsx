// The cards that show one launch's metrics, source and roofline.

import type { JSX } from "preact";
import type { Kernel, Launch, Roofline } from "./data";
import * as format from "./format";
import { Card, Empty, Facts } from "./parts";
import { OpcodeMix, RooflinePlot } from "./plots";
import { SourceCard } from "./source";
import { type Column, numberColumn, Table } from "./table";

const metricColumns: Column<Launch["metrics"][number]>[] = [
  { title: "Metric", kind: "name", value: (metric) => metric.name },
  numberColumn("Value", (metric) => metric.value, format.count),
  { title: "Unit", kind: "text", value: (metric) => metric.unit },
  { title: "Source", kind: "text", value: (metric) => metric.source },
];

const levels = {
  L1: "bytes are those requested from L1, so cache hits can put a kernel above the roof",
  DRAM: "bytes were measured at DRAM",
};

function RooflineCard({ own, kernels }: { own: Roofline; kernels: Kernel[] }): JSX.Element {
  return (
    <Card title="Roofline" note={levels[own.level]}>
      <Facts
        facts={[
          ["Arithmetic", format.flops(own.flopRate)],
          ["Peak arithmetic", format.flops(own.peakFlopRate)],
          ["Traffic", format.rate(own.byteRate)],
          ["Peak DRAM bandwidth", format.rate(own.peakByteRate)],
          ["Flops per byte", format.count(own.intensity)],
        ]}
      />
      {own.intensity ? (
        <RooflinePlot own={own} kernels={kernels} />
      ) : (
        <Empty>No floating-point work was counted, so the launch cannot be plotted.</Empty>
      )}
    </Card>
  );
}

export function LaunchCards({
  launch,
  kernels,
}: {
  launch?: Launch;
  kernels: Kernel[];
}): JSX.Element {
  if (!launch || launch.problem) {
    return (
      <Card title="Metrics">
        {launch ? (
          <Empty>Missing: {launch.problem}.</Empty>
        ) : (
          <Empty>
            No metrics were collected. <code>warpmeter run --metrics all</code> counts them, with no
            hardware counters.
          </Empty>
        )}
      </Card>
    );
  }
  return (
    <>
      {launch.source && <SourceCard source={launch.source} />}
      {launch.roofline && <RooflineCard own={launch.roofline} kernels={kernels} />}
      <Card title="Metrics">
        <Table label="Metrics" rows={launch.metrics} columns={metricColumns} limit={14} />
      </Card>
      {launch.opcodes.length > 0 && (
        <Card title="Opcode mix" note="by warp instructions">
          <OpcodeMix launch={launch} />
        </Card>
      )}
    </>
  );
}
