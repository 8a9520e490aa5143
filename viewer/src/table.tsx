// A sortable table that shows its first rows. TanStack Table does the sorting.

import {
  createTable,
  functionalUpdate,
  getCoreRowModel,
  getSortedRowModel,
  type SortingState,
} from "@tanstack/table-core";
import type { ComponentChildren, JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import * as format from "./format";

export interface Column<Row> {
  title: string;
  value: (row: Row) => string | number | null;
  show?: (row: Row) => ComponentChildren;
  /** `name` takes the remaining width. By default a column holds right-aligned numbers. */
  kind?: "name" | "text";
}

export function numberColumn<Row>(
  title: string,
  value: (row: Row) => number | null,
  formatValue: (value: number | null) => string,
): Column<Row> {
  return { title, value, show: (row) => formatValue(value(row)) };
}

export function ProgressBar({ share }: { share: number }): JSX.Element {
  return (
    <span class="meter" aria-hidden="true">
      <span style={{ width: `${100 * share}%` }} />
    </span>
  );
}

/** A column that shows each row's share of the total. */
export function share<Row>(rows: Row[], value: (row: Row) => number | null): Column<Row> {
  const whole = format.sum(rows.map(value));
  const show = (row: Row): ComponentChildren => {
    const part = value(row);
    if (part === null || whole === 0) return format.percent(null);
    return (
      <span class="share">
        <ProgressBar share={part / whole} />
        {format.percent((100 * part) / whole)}
      </span>
    );
  };
  return { title: "Share", value, show };
}

interface Props<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  sortBy?: string;
  limit?: number;
  selected?: Row;
}

export function Table<Row>({
  label,
  rows,
  columns,
  sortBy,
  limit = 8,
  selected,
}: Props<Row>): JSX.Element {
  const [sorting, setSorting] = useState<SortingState>(sortBy ? [{ id: sortBy, desc: true }] : []);
  const [shown, setShown] = useState(limit + 1 >= rows.length ? limit + 1 : limit);
  const table = useMemo(() => {
    const made = createTable<Row>({
      data: rows,
      columns: columns.map(({ title, value, kind }) => ({
        id: title,
        accessorFn: (row) => value(row) ?? undefined,
        sortingFn: kind ? "alphanumeric" : "basic",
        sortDescFirst: !kind,
        sortUndefined: "last",
      })),
      state: {},
      enableSortingRemoval: false,
      onStateChange: () => undefined,
      onSortingChange: (update) => setSorting(functionalUpdate(update, sorting)),
      getCoreRowModel: getCoreRowModel(),
      getSortedRowModel: getSortedRowModel(),
      renderFallbackValue: null,
    });
    made.setOptions((options) => ({ ...options, state: { ...made.initialState, sorting } }));
    return made;
  }, [rows, sorting]);

  const heading = ({ title, kind }: Column<Row>): JSX.Element => {
    const column = table.getColumn(title);
    const order = column?.getIsSorted();
    return (
      <th
        class={kind}
        aria-sort={order ? (order === "asc" ? "ascending" : "descending") : undefined}
      >
        <button onClick={() => column?.toggleSorting()}>{title}</button>
      </th>
    );
  };
  const cell = (row: Row, { value, show, kind }: Column<Row>): JSX.Element => (
    <td class={kind} title={kind === "name" ? String(value(row)) : undefined}>
      {show ? show(row) : value(row)}
    </td>
  );
  return (
    <div class="table">
      <table aria-label={label}>
        <thead>
          <tr>{columns.map(heading)}</tr>
        </thead>
        <tbody>
          {table
            .getRowModel()
            .rows.slice(0, shown)
            .map(({ id, original }) => (
              <tr key={id} class={original === selected ? "selected" : undefined}>
                {columns.map((column) => cell(original, column))}
              </tr>
            ))}
        </tbody>
      </table>
      {shown < rows.length && (
        <button class="link more" onClick={() => setShown(shown + 200)}>
          Show more ({format.count(rows.length - shown)} left)
        </button>
      )}
    </div>
  );
}
