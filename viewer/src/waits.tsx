// What the warps waited for at a source line, as a stacked bar.

import type { JSX } from "preact";
import type { Waits } from "./data";

const kinds = [
  ["global memory", "var(--series-1)"],
  ["shared memory", "var(--series-2)"],
  ["a barrier", "var(--series-3)"],
  ["arithmetic", "var(--series-4)"],
  ["other", "var(--muted)"],
];

/** The bar is full for a line that has `most` percent of the time. */
export function WaitBar({
  waits,
  most,
}: {
  waits?: Waits | null;
  most: number;
}): JSX.Element | null {
  if (!waits) return null;
  return (
    <span class="waits" role="img" title={`This line ${waits.text}.`}>
      {kinds.map(([, background], at) => (
        <span style={{ background, width: `${(100 * waits.shares[at]) / most}%` }} />
      ))}
    </span>
  );
}

export function WaitLegend(): JSX.Element {
  return (
    <p class="legend">
      <span>Warps wait for</span>
      {kinds.map(([name, background]) => (
        <span>
          <span class="swatch" style={{ background }} />
          {name}
        </span>
      ))}
    </p>
  );
}
