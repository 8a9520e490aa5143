// How close a launch came to the peak of each unit and pipe, and which of them limits it.

import type { JSX } from "preact";
import type { Kernel, Load, Reading, SpeedOfLight } from "./data";
import * as format from "./format";
import { Card, type Fact, Facts } from "./parts";
import { type Column, ProgressBar } from "./table";

const notes: Record<string, string> = {
  modelled: "% of peak, modelled",
  hardware: "% of peak, from hardware",
  "hardware-mixed": "% of peak, from hardware over several launches",
};

function Bar({ name, load, pipe }: { name: string; load: Load; pipe?: boolean }): JSX.Element {
  const classes = [
    pipe && "pipe",
    load.limits && "limiting",
    load.percent === null ? "unknown" : load.atLeast && "bounded",
  ];
  return (
    <tr class={classes.filter(Boolean).join(" ")} aria-current={load.limits || undefined}>
      <th scope="row">{name}</th>
      <td class="bar">
        <ProgressBar share={(load.percent ?? 0) / 100} />
      </td>
      <td>{format.load(load)}</td>
    </tr>
  );
}

function fact(name: string, reading: Reading | null, show: (value: number) => string): Fact[] {
  return reading ? [[name, format.marked(show(reading.value), reading.source)]] : [];
}

export function SpeedOfLightCard({ of }: { of: SpeedOfLight }): JSX.Element {
  const { loads, pipes, theoreticalOccupancy: most } = of;
  const { source } = loads.compute;
  const againstMost = most === null ? "" : ` of ${format.percent(most)} theoretical`;
  const facts = [
    ...fact("SM clock", of.clock, (hertz) => format.quantity(hertz, "Hz")),
    ...fact("Achieved occupancy", of.occupancy, (value) => format.percent(value) + againstMost),
    ...fact("Tail", of.tail, format.percent),
    ...fact("SM imbalance", of.imbalance, format.percent),
  ];
  const footnote = [
    source !== "modelled" && pipes.length > 0 && "The pipes are modelled.",
    [of.clock, of.occupancy].some((each) => each?.source === "modelled") && "≈ marks an estimate.",
    of.tail &&
      "The tail is the share of the time after the average warp slot has run its last warp, and " +
        "the imbalance the share for which the average SM has no work.",
  ].filter(Boolean);
  return (
    <Card title="Speed of Light" note={notes[source]}>
      <table class="loads" aria-label="Loads">
        <tbody>
          <Bar name="Compute" load={loads.compute} />
          {pipes.map(({ name, load }) => (
            <Bar name={name} load={load} pipe />
          ))}
          <Bar name="L1 and shared memory" load={loads.l1} />
          <Bar name="L2" load={loads.l2} />
          <Bar name="DRAM" load={loads.dram} />
        </tbody>
      </table>
      {facts.length > 0 && <Facts facts={facts} />}
      {footnote.length > 0 && <p class="footnote">{footnote.join(" ")}</p>}
    </Card>
  );
}

/** Returns the Limiter column, or nothing if no kernel has a limiter. */
export function limiterColumns(kernels: Kernel[]): Column<Kernel>[] {
  const show = ({ limiter }: Kernel): JSX.Element | null =>
    limiter && (
      <>
        {limiter.name}{" "}
        {limiter.load && <small>{format.load(limiter.load).replace("at least ", "≥")}</small>}
      </>
    );
  return kernels.some(({ limiter }) => limiter)
    ? [{ title: "Limiter", kind: "text", value: ({ limiter }) => limiter?.name ?? null, show }]
    : [];
}
