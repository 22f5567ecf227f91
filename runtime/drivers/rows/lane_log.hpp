#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/systems/lanes/lane_table.hpp>
#include <clockrace/systems/messages/failure.hpp>

#include <array>
#include <memory>

namespace clockrace {

// Where a lane is in the block.
struct LaneCursor {
  std::size_t sample = 0;        // the next
  std::size_t first_sample = 0;  // path * times
  std::size_t path = 0;
  std::size_t seat = 0;  // it stays the same when the lane moves
};

// Logs the firings of lanes. A step only copies its rows, and many steps are then dealt out to each lane's log at once.
class LaneLog {
 public:
  void begin(ResultBlock& block) {
    logs_ = block.logs.data();
    steps_ = 0;
  }

  // A firing without a token for each of these lanes. Its position in `outcomes` is in the row `outcome`.
  void add(LaneTable& table, LaneMask lanes, const LaneCursor* cursors, Row outcome, const Instance* outcomes);

  // The lane's log, up to date, to add any other firing to.
  EventLog& of(const LaneCursor& cursor) {
    flush();
    return logs_[cursor.path];
  }

  // Call it before a cursor's path changes. The logs are whole only after it.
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

  EventLog* logs_ = nullptr;
  const LaneCursor* cursors_ = nullptr;
  const Instance* outcomes_ = nullptr;
  std::unique_ptr<Step[]> held_;
  std::size_t steps_ = 0;
};

}  // namespace clockrace
