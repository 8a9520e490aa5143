// What `top` shows: each GPU's metrics with their history, and its processes.
#pragma once

#include <deque>

#include "doctor/machine.h"
#include "telemetry/node.h"
#include "terminal/terminal.h"

namespace warpmeter::monitor {

class Dashboard {
 public:
  // Reads the GPUs, and appends the values to their histories.
  void update(telemetry::NvmlNode& node);

  // Returns lines that fit the terminal's width and `height`. Without a height, it draws no graphs.
  [[nodiscard]] std::vector<std::string> draw(const terminal::Terminal& out,
                                              std::optional<std::size_t> height) const;

 private:
  using History = std::deque<std::optional<double>>;  // percentages, oldest first

  struct Card {
    std::string title;
    std::string status;
    std::map<std::string_view, History> histories;  // by field
  };

  struct Row {
    std::string gpu;
    doctor::CounterHolder process;
    std::optional<double> bytes;
  };

  void add_card(telemetry::NvmlNode& node, const telemetry::Gpu& gpu);
  [[nodiscard]] std::vector<std::string> draw_processes(const terminal::Terminal& out) const;

  std::string heading_;
  std::vector<std::string> order_;  // the UUIDs of the GPUs that responded in the last update
  std::map<std::string, Card> cards_;
  std::vector<Row> rows_;
};

}  // namespace warpmeter::monitor
