// The panel under the timeline: the selected slice, the selected span, or how to select one.

import type { JSX } from "preact";
import { useMemo } from "preact/hooks";
import type { Timeline } from "../data";
import * as format from "../format";
import { Empty, type Fact, Facts } from "../parts";
import { type Column, figure, Table } from "../table";
import type { Controller } from "./controller";
import { type Slice, type Span, type Tally, tallySpan } from "./rows";

interface Props {
  timeline: Timeline;
  controller: Controller;
  showKernel: (name: string) => void;
}

export function describe(
  timeline: Timeline,
  { row, index }: Slice,
): { name: string; duration: string } {
  const members = row.members[index];
  const { name, kind } = timeline.labels[row.label[index]];
  const duration =
    members === 0
      ? kind === "mark"
        ? "a mark"
        : "not measured"
      : format.time(row.end[index] - row.start[index]);
  return {
    name: members > 1 ? `${format.count(members)} merged events, the longest ${name}` : name,
    duration,
  };
}

function SliceDetails({
  timeline,
  controller,
  showKernel,
  slice,
}: Props & { slice: Slice }): JSX.Element {
  const { row, index } = slice;
  const label = timeline.labels[row.label[index]];
  const { name, duration } = describe(timeline, slice);
  const { partners } = controller.scene;
  const length = row.end[index] - row.start[index];
  const facts: Fact[] = [
    ["Duration", duration],
    ["Start", format.moment(timeline.origin + row.start[index], 1)],
    ["On", row.track.name],
  ];
  if (label.domain) facts.push(["Domain", label.domain]);
  if (label.bytes && row.members[index] === 1) {
    facts.push(
      ["Size", format.bytes(label.bytes)],
      ["Bandwidth", format.rate(length > 0 ? (label.bytes / length) * 1e9 : null)],
    );
  }
  if (label.grid && row.members[index] <= 1) {
    facts.push(
      ["Grid", format.extent(label.grid)],
      ["Block", format.extent(label.block)],
      ["Registers", format.count(label.registers || null)],
      ["Shared memory", format.bytes(label.shared ?? null)],
    );
  }
  if (row.track.gpu && partners.length > 0) {
    facts.push([
      "After its call began",
      format.time(row.start[index] - partners[0].row.start[partners[0].index]),
    ]);
  }
  const { kernel } = label;
  return (
    <>
      <h2>
        {name} <small>{label.kind}</small>
      </h2>
      <Facts facts={facts} />
      <p class="actions">
        {partners.slice(0, 4).map((partner) => (
          <button class="link" onClick={() => controller.goTo(partner, [slice])}>
            {row.track.gpu ? "Launched by" : "Launched"} {describe(timeline, partner).name}
          </button>
        ))}
        {partners.length > 4 && (
          <span class="faint">and {format.count(partners.length - 4)} more</span>
        )}
        {kernel !== undefined && (
          <button class="link" onClick={() => showKernel(kernel)}>
            All about this kernel
          </button>
        )}
      </p>
      {kernel !== name && kernel && <p class="signature">{kernel}</p>}
    </>
  );
}

function SpanDetails({ timeline, controller, span }: Props & { span: Span }): JSX.Element {
  const tallies = useMemo(() => tallySpan(timeline, controller.rows, span), [span]);
  const length = span.to - span.from;
  const columns: Column<Tally>[] = [
    { title: "Name", kind: "name", value: (tally) => tally.name },
    { title: "Kind", kind: "text", value: (tally) => tally.kind },
    figure("Count", (tally) => tally.count, format.count),
    figure("Time inside", (tally) => tally.time, format.time),
    figure(
      "Of the span",
      (tally) => (length > 0 ? (100 * tally.time) / length : null),
      format.percent,
    ),
  ];
  return (
    <>
      <h2>
        {format.time(length)} selected{" "}
        <small>from {format.moment(timeline.origin + span.from, length / 1000)}</small>
      </h2>
      {tallies.length > 0 ? (
        <Table
          label="In the span"
          rows={tallies}
          columns={columns}
          sortBy="Time inside"
          limit={30}
        />
      ) : (
        <Empty>Nothing happened in it.</Empty>
      )}
    </>
  );
}

const help: Fact[] = [
  ["Zoom", "W and S, pinch, or Ctrl and the wheel"],
  ["Pan", "A and D, drag, or scroll"],
  ["Select an event", "Click, or the arrow keys"],
  ["Go to its call or its work", "Enter"],
  ["Select a span", "Drag on the ruler or with Shift; M for an event's"],
  ["Fit the selection, or all", "F, or 0"],
  ["Search", "/, then Enter for the next"],
];

export function Details(props: Props): JSX.Element {
  const { slice, span } = props.controller.scene;
  if (slice) return <SliceDetails {...props} slice={slice} />;
  return span ? <SpanDetails {...props} span={span} /> : <Facts facts={help} />;
}
