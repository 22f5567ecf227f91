// The time, and the last updates of clocks, where a double does not tell them apart.
#pragma once

#include <clockrace/systems/time/fine_time.hpp>

#include <vector>

namespace clockrace {

// It holds nothing until a brief wait has ended.
class FinePresent {
 public:
  void clear() { *this = {}; }

  bool is_fine(double now) const { return reached_.time == now; }
  FineTime at(double now) const { return is_fine(now) ? reached_ : FineTime{now}; }
  void reach(const FineTime& time) { reached_ = time; }

  void note_update(std::uint32_t clock, const Clock& state) {
    if (!is_fine(state.update_time) || state.can_tie) return;
    if (clock >= updated_.size()) updated_.resize(2 * std::size_t{clock} + 1);
    updated_[clock] = reached_;
  }

  // The clock as of the present, if its last update is so recent that the rounded times would lose its age.
  Clock caught_up(std::uint32_t clock, Clock state, double now) const {
    if (state.can_tie || state.update_time > now || !is_brief(now - state.update_time, now)) return state;
    const bool noted = clock < updated_.size() && updated_[clock].time == state.update_time;
    catch_up(state, noted ? updated_[clock] : FineTime{state.update_time}, at(now));
    // Only a clock with no wait left is due.
    const double wait = wait_of(state);
    state.firing_time = wait > 0 ? std::max(now + wait, std::nextafter(now, never_time)) : now;
    return state;
  }

 private:
  FineTime reached_{never_time};
  std::vector<FineTime> updated_;
};

}  // namespace clockrace
