// Draws the memory hierarchy from the SMs down to DRAM, with an arrow each way between levels.

import type { JSX } from "preact";
import type { Flow, Link, Load, Loads, Reading, Traffic } from "./data";
import * as format from "./format";

// The drawing has three columns: global, local and shared memory. L1 spans the first two.
const column = 112;
const width = 3 * column;
const gutter = 8;
const sharedLeft = 2 * column - 6;
const boxHeight = 40;
const tops = { sm: 0, l1: 136, l2: 226, dram: 316 };
const widestArrow = 8;

export function flowBytes(flow: Flow): string {
  const text = `${flow.atLeast ? "≥\u202f" : ""}${format.bytes(flow.bytes)}`;
  return format.marked(text, flow.source);
}

export const hitRate = ({ value, source }: Reading): string =>
  format.marked(format.wholePercent(value), source);

interface BoxProps {
  name: string;
  top: number;
  left?: number;
  right?: number;
  load?: Load;
  hits?: Reading | null;
}

function Box({ name, top, left = 0, right = width, load, hits }: BoxProps): JSX.Element {
  const details = [
    load && load.percent !== null && `${format.marked(format.load(load), load.source)} of peak`,
    hits && `${hitRate(hits)} hit rate`,
  ].filter(Boolean);
  const middle = (left + right) / 2;
  return (
    <g class={load?.limits ? "limiting" : undefined} text-anchor="middle">
      <rect x={left} y={top} width={right - left} height={boxHeight} rx="6" />
      <text class="title" x={middle} y={top + (details.length > 0 ? 17 : 24)}>
        {name}
      </text>
      <text x={middle} y={top + 32}>
        {details.join(" · ")}
      </text>
    </g>
  );
}

interface LinkProps {
  link: Link;
  x: number;
  /** The tops of the boxes that the link joins. */
  between: [number, number];
  load?: Load;
  /** The bytes of the widest arrow in the chart. */
  most: number;
}

/** Reads point up, on the left of `x`. Writes point down, on its right. */
function Arrows({ link, x, between, load, most }: LinkProps): JSX.Element {
  const [top, bottom] = [between[0] + boxHeight + 3, between[1] - 3];
  const arrow = (flow: Flow | null, at: number, tail: number, tip: number): JSX.Element => {
    const half = Math.max(1, widestArrow * Math.sqrt((flow?.bytes ?? 0) / most)) / 2;
    const neck = tip + 8 * Math.sign(tail - tip);
    const head = half + 2.5;
    return (
      <path
        class={flow?.bytes ? "arrow" : "arrow idle"}
        style={{ "--load": `${load?.percent ?? 0}%` }}
        d={`M${at - half} ${tail}V${neck}H${at - head}L${at} ${tip}L${at + head} ${neck}H${at + half}V${tail}Z`}
      />
    );
  };
  return (
    <>
      {arrow(link.read, x - 6, bottom, top)}
      {arrow(link.written, x + 6, top, bottom)}
    </>
  );
}

interface LabelProps {
  flow: Flow | null;
  verb: string;
  x: number;
  y: number;
  anchor?: "end";
}

function FlowLabel({ flow, verb, x, y, anchor }: LabelProps): JSX.Element {
  return (
    <g text-anchor={anchor}>
      <text x={x} y={y} class={flow?.bytes ? undefined : "minor"}>
        {flow ? flowBytes(flow) : "?"} <tspan class="minor">{verb}</tspan>
      </text>
      {flow?.rate ? (
        <text x={x} y={y + 13} class="minor">
          {format.rate(flow.rate)}
        </text>
      ) : null}
    </g>
  );
}

/** A link from the SMs. A column is narrow, so both labels go on the right. */
function SpaceLink({ name, ...props }: Omit<LinkProps, "between"> & { name: string }): JSX.Element {
  const { read, written } = props.link;
  const [x, y] = [props.x + 16, tops.sm + boxHeight + 19];
  const unused = read?.bytes === 0 && written?.bytes === 0;
  return (
    <g>
      <Arrows {...props} between={[tops.sm, tops.l1]} />
      <text class={unused ? "title minor" : "title"} x={x} y={y}>
        {name}
      </text>
      {unused ? (
        <text class="minor" x={x} y={y + 17}>
          not used
        </text>
      ) : (
        <>
          <FlowLabel flow={read} verb="read" x={x} y={y + 17} />
          <FlowLabel flow={written} verb="written" x={x} y={y + 48} />
        </>
      )}
    </g>
  );
}

function CacheLink(props: LinkProps): JSX.Element {
  const { link, x, between } = props;
  const y = between[0] + boxHeight + 22;
  return (
    <g>
      <Arrows {...props} />
      <FlowLabel flow={link.read} verb="read" x={x - 18} y={y} anchor="end" />
      <FlowLabel flow={link.written} verb="written" x={x + 18} y={y} />
    </g>
  );
}

export function MemoryChart({ traffic, loads }: { traffic: Traffic; loads?: Loads }): JSX.Element {
  const { links } = traffic;
  const flows = Object.values(links).flatMap(({ read, written }) => [read, written]);
  const most = Math.max(1, ...flows.map((flow) => flow?.bytes ?? 0));
  const spaces = [
    ["Global", links.global],
    ["Local", links.local],
    ["Shared", links.shared],
  ] as const;
  // L1 and shared memory are one unit, so an unused half must not look like the limiter.
  const usesShared = links.shared.read?.bytes !== 0 || links.shared.written?.bytes !== 0;
  return (
    <svg
      class="memory"
      viewBox={`-1 -1 ${width + 2} ${tops.dram + boxHeight + 2}`}
      role="img"
      aria-label="Traffic from the SMs to DRAM. The table below has the same figures."
    >
      <Box name="SMs" top={tops.sm} load={loads?.compute} />
      {spaces.map(([name, link], at) => (
        <SpaceLink name={name} link={link} x={at * column + 13} load={loads?.l1} most={most} />
      ))}
      <Box
        name="L1"
        top={tops.l1}
        right={sharedLeft - gutter}
        load={loads?.l1}
        hits={traffic.l1HitRate}
      />
      <Box
        name="Shared memory"
        top={tops.l1}
        left={sharedLeft}
        load={usesShared ? loads?.l1 : undefined}
      />
      <CacheLink
        link={links.l2}
        x={column}
        between={[tops.l1, tops.l2]}
        load={loads?.l2}
        most={most}
      />
      <Box name="L2" top={tops.l2} load={loads?.l2} hits={traffic.l2HitRate} />
      <CacheLink
        link={links.dram}
        x={column}
        between={[tops.l2, tops.dram]}
        load={loads?.dram}
        most={most}
      />
      <Box name="DRAM" top={tops.dram} load={loads?.dram} />
    </svg>
  );
}
