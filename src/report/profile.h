// One or more reports, read as one. What events refer to is held in memory; events are streamed.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "report/schema.h"
#include "report/spool.h"

namespace warpmeter::report {

// A report. One that was made from another tool's file has its events in the spool.
struct ReportSource {
  Database database;
  Spool spool;
};

// Ids are renumbered so that those of two reports never meet, and times count from the start of the
// earliest run. Equal texts in two reports keep different ids.
class Profile {
 public:
  // One of the reports.
  struct Part : ReportSource {
    std::uint32_t id_base = 0;
    Duration shift{};       // what is added to its times
    Duration correction{};  // how much of that `correct_clock` added
    std::optional<Interval> window;
    mutable std::map<std::string_view, std::optional<std::string>> selects;  // by table
  };

  explicit Profile(std::vector<ReportSource> reports);
  explicit Profile(ReportSource report);

  // Calls `visit` with each row of a table.
  template <class Row>
  void each(const std::function<void(const Row&)>& visit) const;

  template <class Row>
  [[nodiscard]] std::vector<Row> all() const {
    std::vector<Row> rows;
    each<Row>([&](const Row& row) { rows.push_back(row); });
    return rows;
  }

  // Calls `visit` with each kernel, copy, memset and graph that was traced as a whole.
  void for_each_work(auto&& visit) const {
    each<Kernel>(visit);
    each<Copy>(visit);
    each<Memset>(visit);
    each<GraphRun>(visit);
  }

  // The row with this id, or an empty one.
  template <class Row>
  const Row& operator[](Id<Row> id) const {
    static const Row absent{};
    const auto& rows = std::get<ById<Row>>(rows_);
    const auto found = rows.find(id);
    return found == rows.end() ? absent : found->second;
  }

  [[nodiscard]] std::string_view text(StringId id) const { return (*this)[id].value; }
  // Called just "GPU" if the process never described it.
  [[nodiscard]] Device device_of(const Stream& stream) const;

  // When time 0 was, since 1970. Zero if no report says.
  [[nodiscard]] Duration started() const { return started_; }

  [[nodiscard]] const std::vector<Part>& parts() const { return parts_; }
  [[nodiscard]] std::size_t part_of(ProcessId process) const;
  void correct_clock(std::size_t part, Duration by);
  // Has kernels go by another of their names, where they have it. Doing it again undoes it.
  void swap_kernel_names(StringId Shape::* other);
  // From now on, only those of its events that overlap the window are read.
  void limit(std::size_t part, Interval window) { parts_.at(part).window = window; }

 private:
  template <class Row>
  using ById = std::unordered_map<Id<Row>, Row>;

  template <class Row>
  static void read(const Part& part, const std::function<void(const Row&)>& visit);
  template <class Row>
  std::uint32_t load(const Part& part, ById<Row>& rows);
  void align_starts();

  std::vector<Part> parts_;
  Duration started_{};
  std::tuple<ById<String>, ById<Process>, ById<Thread>, ById<Stream>, ById<Shape>,
             ById<CountedLaunch>, ById<MeasuredLaunch>, ById<Series>, ById<SourceLocation>>
      rows_;
  std::unordered_map<ProcessId, std::vector<Device>> devices_;
};

}  // namespace warpmeter::report
