// What `top` shows: each GPU's figures and their history, and its processes.
#pragma once

#include <deque>

#include "doctor/machine.h"
#include "telemetry/node.h"
#include "terminal/terminal.h"

namespace warpmeter::monitor {

class Dashboard {
 public:
  // Reads the GPUs once more.
  void update(telemetry::NvmlNode& node);

  // Lines that fit the terminal's width, and a `height`. Without one, there are no graphs.
  [[nodiscard]] std::vector<std::string> draw(const terminal::Terminal& out,
                                              std::optional<std::size_t> height) const;

 private:
  using History = std::deque<std::optional<double>>;  // percentages, the latest last

  struct Card {
    std::string title;
    std::string facts;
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
  std::vector<std::string> order_;  // the UUIDs of those that answered last
  std::map<std::string, Card> cards_;
  std::vector<Row> rows_;
};

}  // namespace warpmeter::monitor
