// Lays out the timeline from top to bottom: processes, their rows, and their time series.

import type { Timeline } from "../data";
import type { Row } from "./rows";

export const gutter = 200;
export const rulerHeight = 26;
export const rowHeight = 18;

export interface TimeSeries {
  unit: string;
  times: Float64Array;
  values: number[];
  low: number;
  high: number;
}

export interface Line {
  top: number;
  height: number;
  process: number;
  title: string;
  /** A line with neither a row nor a series is a process's heading. */
  row?: Row;
  series?: TimeSeries;
}

function timeSeriesOf({ unit, steps, values, scale }: Timeline["counters"][number]): TimeSeries {
  let time = 0;
  const low = values.reduce((least, value) => Math.min(least, value), 0);
  const high = values.reduce(
    (most, value) => Math.max(most, value),
    scale ?? (unit === "%" ? 100 : low),
  );
  return {
    unit,
    values,
    low,
    high: high > low ? high : low + 1,
    times: Float64Array.from(steps, (step) => (time += step)),
  };
}

/** A process's GPU comes first, since a thread's ranges may be very deep. */
export function layOut(timeline: Timeline, rows: Row[], folded: Set<number>): Line[] {
  const lines: Line[] = [];
  let top = 0;
  const add = (gap: number, line: Omit<Line, "top">): void => {
    lines.push({ ...line, top: top + gap });
    top += gap + line.height;
  };
  timeline.processes.forEach((title, process) => {
    add(process > 0 ? 8 : 0, {
      height: 24,
      process,
      title: `${folded.has(process) ? "▸" : "▾"}  ${title}`,
    });
    if (folded.has(process)) return;
    const own = rows.filter((row) => row.track.process === process);
    own.sort((a, b) => Number(b.track.gpu) - Number(a.track.gpu));
    own.forEach((row, at) => {
      const first = own[at - 1]?.track !== row.track;
      const firstCalls = row.calls && !own[at - 1]?.calls;
      add(first ? 9 : 1, {
        height: rowHeight,
        process,
        row,
        title: first ? row.track.name : firstCalls ? "    CUDA calls" : "",
      });
    });
    // Series that are always zero come last.
    const counters = timeline.counters.filter((each) => each.process === process);
    counters.sort((a, b) => Number(b.values.some(Boolean)) - Number(a.values.some(Boolean)));
    for (const counter of counters) {
      add(9, { height: 30, process, title: counter.name, series: timeSeriesOf(counter) });
    }
  });
  return lines;
}
