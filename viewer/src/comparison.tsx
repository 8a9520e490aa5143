// The Comparison view, which shows the result of `warpmeter diff`.

import type { JSX } from "preact";
import { useState } from "preact/hooks";
import type { Change, Comparison } from "./data";
import * as format from "./format";
import { Card, Empty } from "./parts";
import { type Column, numberColumn, Table } from "./table";

const titles = { kernel: "Kernels", copy: "Copies", range: "Ranges", metric: "Kernel metrics" };

const columns: Column<Change>[] = [
  { title: "Name", kind: "name", value: (row) => row.label.replace(/^:/, "") },
  { title: "Measure", kind: "text", value: (row) => row.measure },
  {
    title: "Old",
    value: (row) => row.before,
    show: (row) => format.quantity(row.before, row.unit),
  },
  { title: "New", value: (row) => row.after, show: (row) => format.quantity(row.after, row.unit) },
  numberColumn(
    "Change",
    (row) => row.percent,
    (value) => (value !== null && value > 0 ? "+" : "") + format.percent(value),
  ),
  numberColumn(
    "Noise",
    (row) => (row.before && row.after !== null ? (100 * row.noise) / row.before : null),
    format.percent,
  ),
  {
    title: "Verdict",
    kind: "text",
    value: (row) => row.verdict,
    show: (row) => <span class={`badge ${row.verdict}`}>{row.verdict}</span>,
  },
];

export function ComparisonView({ comparison }: { comparison: Comparison | null }): JSX.Element {
  const [all, setAll] = useState(false);
  if (!comparison) {
    return (
      <Empty>
        There is nothing to compare with. Add a run with{" "}
        <code>warpmeter view NEW --baseline OLD</code>.
      </Empty>
    );
  }
  const cards = Object.entries(titles).map(([topic, title]) => {
    const changes = comparison.changes.filter((change) => change.topic === topic);
    const different = changes.filter((change) => change.verdict !== "same");
    const rows = all ? changes : different;
    return (
      changes.length > 0 && (
        <Card
          title={title}
          note={`${format.count(different.length)} of ${format.count(changes.length)} differ`}
        >
          {rows.length > 0 ? (
            <Table label={title} rows={rows} columns={columns} limit={15} />
          ) : (
            <Empty>Nothing changed by more than the noise.</Empty>
          )}
        </Card>
      )
    );
  });
  return (
    <div class="page stack narrow">
      <p class="toolbar">
        <span>
          From <code>{comparison.before}</code> to <code>{comparison.after}</code>
        </span>
        <label>
          <input type="checkbox" checked={all} onChange={() => setAll(!all)} /> Show what stayed the
          same
        </label>
      </p>
      {comparison.changes.length > 0 ? cards : <Empty>Neither run has anything to compare.</Empty>}
    </div>
  );
}
