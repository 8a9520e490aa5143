// One or more reports, read as one. What events refer to is held in memory; events are streamed.
#pragma once

#include <deque>
#include <functional>
#include <unordered_map>

#include "report/schema.h"

namespace warpmeter::report {

// Ids are renumbered so that those of two reports never meet, and times count from the start of the
// earliest run. Equal texts in two reports keep different ids.
class Profile {
 public:
  explicit Profile(std::vector<Database> reports);

  // Calls `visit` with each row of a table.
  template <class Row>
  void each(const std::function<void(const Row&)>& visit) const;

  template <class Row>
  [[nodiscard]] std::vector<Row> all() const {
    std::vector<Row> rows;
    each<Row>([&](const Row& row) { rows.push_back(row); });
    return rows;
  }

  // Calls `visit` with each kernel, copy and memset.
  void each_work(auto&& visit) const {
    each<Kernel>(visit);
    each<Copy>(visit);
    each<Memset>(visit);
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

 private:
  template <class Row>
  using ById = std::unordered_map<Id<Row>, Row>;

  struct Part {
    Database database;
    std::uint32_t id_base = 0;
    Nanos shift{};
  };

  template <class Row>
  static void read(const Part& part, const std::function<void(const Row&)>& visit);
  template <class Row>
  std::uint32_t load(const Part& part, ById<Row>& rows);
  void align_clocks();

  std::vector<Part> parts_;
  std::tuple<ById<String>, ById<Process>, ById<Thread>, ById<Stream>, ById<Shape>,
             ById<CountedLaunch>>
      rows_;
  std::unordered_map<ProcessId, std::vector<Device>> devices_;
};

}  // namespace warpmeter::report
