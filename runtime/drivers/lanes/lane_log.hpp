#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/components/result_block.hpp>
#include <clockrace/systems/lanes/lane_table.hpp>

#include <array>
#include <memory>

namespace clockrace {

// Logs the firings of lanes. A step only copies its rows, and many steps are then dealt out to each lane's log at once.
class LaneLog {
 public:
  // No lane has a log. Nothing may be waiting for flush().
  void clear() {
    logs_.fill(nullptr);
    is_used_ = false;
  }
  bool is_used() const { return is_used_; }

  // The lane's firings from now on go to this log, if it is not null.
  void attach(std::size_t lane, EventLog* log) {
    flush();
    logs_[lane] = log;
    is_used_ |= log != nullptr;
  }

  // A firing without a token for each of these lanes. Its position in `outcomes` is in the row `outcome`.
  void add(LaneTable& table, LaneMask lanes, Row outcome, const Instance* outcomes);

  // The lane's log, up to date, to add any other firing to; or null.
  EventLog* of(std::size_t lane) {
    flush();
    return logs_[lane];
  }

  // The logs are whole only after it.
  void flush() {
    if (steps_ > 0) deal_out();
  }

 private:
  static constexpr std::size_t most_steps = 32;

  struct Step {
    LaneMask fired;
    std::array<double, most_lanes> times, outcomes;
  };

  void deal_out();
  void deal_out(std::size_t lane, EventLog& log) const;

  std::array<EventLog*, most_lanes> logs_{};
  bool is_used_ = false;
  const Instance* outcomes_ = nullptr;
  std::unique_ptr<Step[]> held_;
  std::size_t steps_ = 0;
};

}  // namespace clockrace
