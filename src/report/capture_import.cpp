#include "report/capture_import.h"

#include "base/error.h"
#include "base/units.h"

namespace warpmeter::report {
namespace {

template <class Row, class... Any>
constexpr bool is_any_of = (std::is_same_v<Row, Any> || ...);

template <class Row>
std::uint64_t key_of(Id<Row> id) {
  return (std::uint64_t{table_index<Row>} << 32U) | id.value;
}

}  // namespace

template <class Row>
Id<Row> CaptureImport::add_with_new_id(const Row& row) {
  if constexpr (std::is_same_v<Row, String>) {
    return writer_.string(row.value);
  } else if constexpr (std::is_same_v<Row, Shape>) {
    return writer_.shape(row);
  } else if constexpr (std::is_same_v<Row, StackFrame>) {
    return writer_.frame(row);
  } else {
    Row numbered = row;
    numbered.id = writer_.new_id<Row>();
    if constexpr (std::is_same_v<Row, Process>) process_ = numbered.id;
    writer_.add(numbered);
    return numbered.id;
  }
}

// Replaces a capture's id with the report's. If the record that defined the id was in a corrupt
// chunk, a placeholder is added, so that the events that refer to it are kept.
template <class Row>
void CaptureImport::remap_id(Id<Row>& id) {
  if (!id) return;
  std::uint32_t& known = ids_[key_of(id)];
  // A stack whose frames were all left out, or lost, is no stack.
  if (known == 0 && !std::is_same_v<Row, StackFrame>) {
    constexpr std::string_view lost = "(name lost)";
    Row row;
    if constexpr (std::is_same_v<Row, String>) row.value = lost;
    if constexpr (std::is_same_v<Row, Process>) row.name = lost;
    if constexpr (std::is_same_v<Row, Shape>) row.mangled_name = writer_.string(lost);
    if constexpr (is_any_of<Row, Thread, Stream>) remap_id(row.process = capture::own_process);
    if constexpr (requires { row.problem; }) row.problem = "its record was damaged";
    known = add_with_new_id(row).value;
  }
  id.value = known;
}

template <class Row>
void CaptureImport::import(Row& row) {
  Row::fields(row, [&]<class Field>(std::string_view name, Field& field) {
    if constexpr (is_id<Field>) {
      if (name != "id") remap_id(field);
    }
  });
  if constexpr (HasId<Row>) {
    ids_[key_of(row.id)] = add_with_new_id(row).value;
  } else if constexpr (is_any_of<Row, NativeFrame, AutogradFrame>) {
    ids_[key_of(row.id)] = frames_.add(row).value;
  } else if constexpr (IsGpuWork<Row>) {
    work_.add_work(row, chunk_.written);
  } else if constexpr (std::is_same_v<Row, RangeBegin>) {
    if (const auto end = early_ends_.extract(row.range)) {
      close_range(row.annotation, end.mapped());
    } else {
      open_ranges_.emplace(row.range, row.annotation);
    }
  } else if constexpr (std::is_same_v<Row, RangeEnd>) {
    if (const auto range = open_ranges_.extract(row.range)) {
      close_range(range.mapped(), row);
    } else {
      early_ends_.emplace(row.range, row);
    }
  } else if constexpr (requires { modeller_.add(row); }) {
    modeller_.add(row);
  } else if constexpr (HasTable<Row>) {
    writer_.add(row);
  }

  if constexpr (std::is_same_v<Row, ApiCall>) work_.add_call(row);
  if constexpr (std::is_same_v<Row, ProcessEnd>) exited_cleanly_ = true;
  if constexpr (std::is_same_v<Row, CudaUse>) run_state_.cuda_used = used_cuda_ = true;
  if constexpr (std::is_same_v<Row, WindowEdge>) {
    run_state_.window_opened = true;
    run_state_.open_windows += row.opened ? 1 : -1;
  }
  if constexpr (std::is_same_v<Row, Run>) run_state_.window = row.window;
}

void CaptureImport::close_range(NvtxEvent range, const RangeEnd& end) {
  range.end = end.time;
  if (end.thread != range.thread) range.end_thread = end.thread;
  writer_.add(range);
}

bool CaptureImport::read_chunk(capture::Reader::Mode mode) {
  if (!reader_.next(chunk_, mode)) return false;
  for (capture::Record& record : chunk_.records) {
    std::visit([this](auto& row) { import(row); }, record);
  }
  return true;
}

bool CaptureImport::import_chunk() { return read_chunk(capture::Reader::Mode::growing); }

std::vector<Notice> CaptureImport::loss_notices() {
  const Instant last = chunk_.written;
  std::vector<Notice> notices =
      work_.finish(exited_cleanly_ ? latest_instant : last - std::chrono::seconds(1));
  const std::string name = file().path().filename();
  const std::uint64_t lost = reader_.lost_bytes();
  if (const int code = reader_.write_error()) {
    notices.push_back(make_notice(
        cause::disk_full,
        sformat("Recording stopped {} into the run: {}.", format_time(last), error_text(code))));
  } else if (process_ && !exited_cleanly_ && file().locked_by_another()) {
    notices.push_back(make_notice(cause::still_running, ""));
  } else if (lost > 0 || file().size() == 0) {
    notices.push_back(
        make_notice(cause::capture_damaged,
                    lost > 0 ? sformat("{} of {} could not be read.", pluralize(lost, "byte"), name)
                             : sformat("{} is empty.", name),
                    lost));
  } else if (process_ && !exited_cleanly_ && used_cuda_) {
    // A process with only NVTX is usually a forked worker, for which _exit is the normal end.
    notices.push_back(make_notice(cause::killed_before_flush, ""));
  }
  return notices;
}

void CaptureImport::finish() {
  while (read_chunk(capture::Reader::Mode::final)) {
  }
  for (const auto& [id, range] : open_ranges_) writer_.add(range);
  for (Notice& notice : loss_notices()) {
    notice.process = process_;
    writer_.add(notice);
  }
}

}  // namespace warpmeter::report
