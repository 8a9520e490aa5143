// The Overview view: where the time went, what to fix, and any warnings.

import type { JSX } from "preact";
import { CostTables, StepsCard } from "./attribution";
import type { Data, Gpu, Kernel, Range, Rank, Total, Transfer } from "./data";
import { FailedCalls, FailureCard } from "./failures";
import * as format from "./format";
import { MemoryCard } from "./memory-use";
import { Card, Empty, Findings } from "./parts";
import { limiterColumns } from "./speed-of-light";
import { type Column, numberColumn, ProgressBar, share, Table } from "./table";

const named = (title: string): Column<{ name: string }> => ({
  title,
  kind: "name",
  value: (row) => row.name,
});
const total = numberColumn<Total>("Total", (row) => row.total, format.time);
const count = numberColumn<Total>("Count", (row) => row.count, format.count);
const median = numberColumn<Total>("Median", (row) => row.median, format.time);

function countAndTime(rows: Total[], singular: string, plural?: string): string {
  const number = format.pluralize(format.sum(rows.map((row) => row.count)), singular, plural);
  const timed = rows.some((row) => row.total !== null);
  return timed ? `${number}, ${format.time(format.sum(rows.map((row) => row.total)))}` : number;
}

function GpuTile({ gpu }: { gpu: Gpu }): JSX.Element {
  const span = gpu.busy + gpu.idle;
  return (
    <section class="card gpu">
      <h2>
        GPU {gpu.ordinal} <small>{gpu.name}</small>
      </h2>
      {span > 0 ? (
        <>
          <p>
            <strong>
              {gpu.estimated && "about "}
              {format.percent((100 * gpu.busy) / span)}
            </strong>{" "}
            busy, in the {format.time(span)} from its first operation to its last
          </p>
          <ProgressBar share={gpu.busy / span} />
        </>
      ) : (
        <p>The busy time is not known.</p>
      )}
    </section>
  );
}

function Gpus({ gpus }: { gpus: Gpu[] }): JSX.Element {
  if (gpus.length <= 8) {
    return (
      <div class="tiles">
        {gpus.map((gpu) => (
          <GpuTile gpu={gpu} />
        ))}
      </div>
    );
  }
  const columns = [
    named("GPU"),
    numberColumn<Gpu>("Ordinal", (gpu) => gpu.ordinal, format.count),
    numberColumn<Gpu>("Busy", (gpu) => gpu.busy, format.time),
    numberColumn<Gpu>("Idle", (gpu) => gpu.idle, format.time),
  ];
  return (
    <Card title="GPUs" note={format.count(gpus.length)}>
      <Table label="GPUs" rows={gpus} columns={columns} sortBy="Idle" />
    </Card>
  );
}

function Ranks({ ranks }: { ranks: Rank[] }): JSX.Element {
  const straggler = ranks.find((rank) => rank.straggler);
  const columns = [
    named("Rank"),
    numberColumn<Rank>("Compute", (rank) => rank.compute, format.time),
    numberColumn<Rank>("NCCL", (rank) => rank.communication, format.time),
    numberColumn<Rank>("Copies", (rank) => rank.transfers, format.time),
  ];
  return (
    <Card
      title="Ranks"
      note={straggler ? `the straggler is ${straggler.name}` : "there is no straggler"}
    >
      <Table label="Ranks" rows={ranks} columns={columns} sortBy="Compute" selected={straggler} />
    </Card>
  );
}

interface Props {
  data: Data;
  showKernel: (name: string) => void;
}

function Totals({ data: { overview, attribution, kernels }, showKernel }: Props): JSX.Element {
  const { ranks, transfers, calls, ranges, rangeNames, failed, failedCalls, memory } = overview;
  const kernel: Column<Kernel> = {
    ...named("Kernel"),
    show: (row) => (
      <button class="link" onClick={() => showKernel(row.name)}>
        {row.label}
      </button>
    ),
  };
  return (
    <div class="stack">
      {failedCalls.length > 0 && <FailedCalls calls={failedCalls} />}
      {ranks.length > 0 && <Ranks ranks={ranks} />}
      {!failed && <CostTables attribution={attribution} />}
      {memory && <MemoryCard memory={memory} />}
      <Card title="Kernels" note={countAndTime(kernels, "launch", "launches")}>
        {kernels.length > 0 ? (
          <Table
            label="Kernels"
            rows={kernels}
            sortBy="Total"
            columns={[
              kernel,

              share<Kernel>(kernels, (row) => row.total),
              total,
              count,
              median,
              ...limiterColumns(kernels),
            ]}
          />
        ) : (
          <Empty>No kernel was recorded.</Empty>
        )}
      </Card>
      {transfers.length > 0 && (
        <Card title="Copies and memsets" note={countAndTime(transfers, "operation")}>
          <Table
            label="Copies and memsets"
            rows={transfers}
            sortBy="Total"
            columns={[
              named("Operation"),
              total,
              count,
              numberColumn<Transfer>("Size", (row) => row.bytes, format.bytes),
              numberColumn<Transfer>("Bandwidth", (row) => row.rate, format.rate),
            ]}
          />
        </Card>
      )}
      {ranges.length > 0 && (
        <Card
          title="Ranges"
          note={
            rangeNames > ranges.length
              ? `the longest ${format.count(ranges.length)} of ${format.count(rangeNames)} names`
              : undefined
          }
        >
          <Table
            label="Ranges"
            rows={ranges}
            sortBy="On host"
            columns={[
              named("Range"),
              { ...total, title: "On host" },
              count,
              median,
              numberColumn<Range>("On GPU", (row) => row.work, format.time),
            ]}
          />
        </Card>
      )}
      {calls.length > 0 && (
        <Card title="CUDA calls" note={countAndTime(calls, "call")}>
          <Table
            label="CUDA calls"
            rows={calls}
            sortBy="Total"
            limit={5}
            columns={[named("Call"), share(calls, (row) => row.total), total, count, median]}
          />
        </Card>
      )}
    </div>
  );
}

export function OverviewView(props: Props): JSX.Element {
  const { gpus, warnings, findings, phases, judged, failures, failed } = props.data.overview;
  const { steps } = props.data.attribution;
  return (
    <div class="page stack">
      {failures.map((failure) => (
        <FailureCard failure={failure} />
      ))}
      {warnings.map(({ cause, lines }) => (
        <section class="card warning" role="note">
          <h2>
            Warning <code>{cause}</code>
          </h2>
          {lines.map((line) => (
            <p>{line}</p>
          ))}
        </section>
      ))}
      {!failed && steps && <StepsCard steps={steps} />}
      {!failed && gpus.length > 0 && <Gpus gpus={gpus} />}
      <div class="split">
        <Totals {...props} />
        <Card title="What to fix first">
          <p class="faint">{phases}</p>
          {findings.length > 0 ? (
            <Findings findings={findings} />
          ) : (
            judged && <Empty>Nothing was found that would save 2% of the time.</Empty>
          )}
        </Card>
      </div>
    </div>
  );
}
