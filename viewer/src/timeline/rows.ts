// Unpacks the timeline's events, as src/html/tracks.cpp packs them, and answers queries on them.

import type { Timeline } from "../data";

/** Slices that do not overlap, in order. */
export interface Row {
  track: Timeline["tracks"][number];
  calls: boolean;
  start: Float64Array;
  end: Float64Array;
  /** Prefix sums of the slices' busy time. The last entry is the total. */
  busy: Float64Array;
  label: Uint32Array;
  /** The id that a call shares with its GPU work, or 0 if only one of them was recorded. */
  correlation: Uint32Array;
  /** More than 1 for a block of merged events; 0 for one that has no duration. */
  members: Uint32Array;
}

export interface Slice {
  row: Row;
  index: number;
}

export interface Span {
  from: number;
  to: number;
}

export function unpackRows(timeline: Timeline, bytes: Uint8Array): Row[] {
  let place = 0;
  const next = (): number => {
    let value = 0;
    for (let scale = 1; ; scale *= 128) {
      const byte = bytes[place++];
      value += (byte & 127) * scale;
      if (!(byte & 128)) return value;
    }
  };
  const column = <Array extends Float64Array | Uint32Array>(array: Array): Array => {
    for (let at = 0; at < array.length; at++) array[at] = next();
    return array;
  };
  return timeline.tracks.flatMap((track) =>
    track.rows.map(({ size, calls }) => {
      const start = column(new Float64Array(size));
      const end = column(new Float64Array(size));
      const label = column(new Uint32Array(size));
      const correlation = new Uint32Array(size);
      for (let at = 0, last = 0; at < size; at++) {
        const step = next() - 1;
        if (step >= 0) correlation[at] = last += step % 2 === 0 ? step / 2 : -(step + 1) / 2;
      }
      const members = column(new Uint32Array(size));
      const busy = new Float64Array(size + 1);
      for (let at = 0, time = 0; at < size; at++) {
        busy[at + 1] = busy[at] + end[at] - next();
        start[at] += time;
        time = end[at] += start[at];
      }
      return { track, calls, start, end, busy, label, correlation, members };
    }),
  );
}

/** Exponential search for the first index from `low` whose value is at least `value`. */
export function firstAtLeast(sorted: Float64Array, value: number, low = 0): number {
  let high = low;
  for (let step = 1; high < sorted.length && sorted[high] < value; step *= 2) {
    low = high + 1;
    high += step;
  }
  high = Math.min(high, sorted.length);
  while (low < high) {
    const middle = (low + high) >>> 1;
    if (sorted[middle] < value) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** How long the row was busy up to `time`. `index` is the first slice that ends at or after it. */
export function busyUntil(row: Row, index: number, time: number): number {
  if (index >= row.start.length || time <= row.start[index]) return row.busy[index];
  const part = (time - row.start[index]) / (row.end[index] - row.start[index]);
  return row.busy[index] + part * (row.busy[index + 1] - row.busy[index]);
}

export function sliceNear(row: Row, time: number, tolerance: number): Slice | undefined {
  const after = firstAtLeast(row.end, time);
  const distance = (index: number): number =>
    index in row.start ? Math.max(row.start[index] - time, time - row.end[index], 0) : Infinity;
  const index = distance(after) <= distance(after - 1) ? after : after - 1;
  return distance(index) <= tolerance ? { row, index } : undefined;
}

/** Returns the GPU work that a call launched, or the call that launched a piece of work. */
export function correlatedWith(rows: Row[], { row, index }: Slice): Slice[] {
  const id = row.correlation[index];
  const found: Slice[] = [];
  for (const other of id === 0 ? [] : rows) {
    if (other.track.process !== row.track.process || other.track.gpu === row.track.gpu) continue;
    for (
      let at = other.correlation.indexOf(id);
      at >= 0;
      at = other.correlation.indexOf(id, at + 1)
    ) {
      found.push({ row: other, index: at });
    }
  }
  return found;
}

export interface SpanTotal {
  name: string;
  kind: string;
  count: number;
  time: number;
}

/** Totals the events that overlap a span by name, counting only their time inside it. */
export function totalsInSpan(timeline: Timeline, rows: Row[], { from, to }: Span): SpanTotal[] {
  const { labels } = timeline;
  const merged = labels.length;
  const counts = new Float64Array(merged + 1);
  const times = new Float64Array(merged + 1);
  for (const row of rows) {
    for (let at = firstAtLeast(row.end, from); at < row.start.length && row.start[at] < to; at++) {
      const label = row.members[at] > 1 ? merged : row.label[at];
      counts[label] += Math.max(row.members[at], 1);
      times[label] += busyUntil(row, at, Math.min(to, row.end[at])) - busyUntil(row, at, from);
    }
  }
  const totals = new Map<string, SpanTotal>();
  counts.forEach((count, label) => {
    if (count === 0) return;
    const { kind, name } = labels[label] ?? {
      kind: "merged",
      name: "Events of any kind that were merged",
    };
    const key = `${kind} ${labels[label]?.kernel ?? name}`;
    const before = totals.get(key) ?? { count: 0, time: 0 };
    totals.set(key, { kind, name, count: before.count + count, time: before.time + times[label] });
  });
  return [...totals.values()];
}

export class Search {
  /** For each row, the prefix sums of the number of matching slices. */
  readonly before = new Map<Row, Uint32Array>();
  readonly count: number = 0;

  constructor(timeline: Timeline, rows: Row[], text: string) {
    const wanted = text.toLowerCase();
    const matches = timeline.labels.map((label) =>
      (label.kernel ?? label.name).toLowerCase().includes(wanted),
    );
    for (const row of rows) {
      const before = new Uint32Array(row.label.length + 1);
      for (let at = 0; at < row.label.length; at++)
        before[at + 1] = before[at] + (matches[row.label[at]] ? 1 : 0);
      this.before.set(row, before);
      this.count += before[row.label.length];
    }
  }

  /** The nearest match that starts after a time, or with a `step` of -1, before it. */
  next(time: number, step: 1 | -1): Slice | undefined {
    let best: Slice | undefined;
    for (const [row, before] of this.before) {
      let index =
        step > 0 ? firstAtLeast(row.start, time + 0.5) : firstAtLeast(row.start, time) - 1;
      while (index in row.start && before[index + 1] === before[index]) index += step;
      if (
        index in row.start &&
        (!best || step * (row.start[index] - best.row.start[best.index]) < 0)
      )
        best = { row, index };
    }
    return best;
  }
}
