// Steps of a table in which some lanes leap.
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>

namespace clockrace {
namespace {

double share_of(LaneMask some, LaneMask all) { return std::popcount(some) / static_cast<double>(std::popcount(all)); }

}  // namespace

void LaneDriver::advance_with_leaps() {
  constexpr int most_steps = 16;
  constexpr double cost_of_leaps = 16;
  for (int step = 0; step < most_steps && !vacant_; ++step) {
    const LaneMask leaping = live_ & leaps_->leaping();
    has_leaping_ = leaping != 0;
    if (turns_.is_for_leaps() ? leaping == 0 : leaping == live_) turns_.change();
    if (!has_leaping_) return;
    if (!turns_.is_for_leaps()) return step_singles(leaping);
    turns_.note_step(cost_of_leaps, share_of(leaping, live_));
    step_all(leaping);
  }
}

void LaneDriver::step_singles(LaneMask leaping) {
  set_aside(leaping);
  constexpr int most_steps = 1024;
  for (int step = 0; step < most_steps && !turns_.is_for_leaps() && live_ && !vacant_; ++step) {
    turns_.note_step(1, share_of(live_, live_ | aside_));
    has_leaping_ = false;
    step_all();
    if (has_leaping_) set_aside(live_ & leaps_->leaping());
  }
  bring_back();
  has_leaping_ = true;
}

void LaneDriver::leap(LaneMask leaping) {
  const LaneMask unsure = leaps_->draw() & leaping;
  if (!plan_.peaks.empty()) {
    note_peaks(slot::time, plan_.leaps->end);
    leaps_->put_off_peaks(live_ & leaping & ~unsure, seats_);
  }
  for_each_live(unsure, [&](std::size_t lane) { leaps_->fire_in_order(lane, seats_[lane], log_.of(lane)); });
  if (log_.is_used() || plan_.leaps->dealing.is_needed())
    for_each_live(leaping & ~unsure, [&](std::size_t lane) { leaps_->deal(lane, seats_[lane], log_.of(lane)); });
  leaps_->post();
  for_each_live(leaping & ~leaps_->leaping(), [&](std::size_t lane) {
    leaps_->note_return(lane, seats_[lane]);
    bring_review_forward(lane);
  });
  window_is_new_ = true;
}

}  // namespace clockrace
