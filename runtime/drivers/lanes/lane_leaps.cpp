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

// The lanes that leap are put aside. As empty lanes do, they go on computing, and then they get their rows back.
void LaneDriver::step_singles(LaneMask leaping) {
  const Row rows = plan_.leaps->first_row;
  aside_.resize(std::size_t{rows} * width_);
  LaneMask put_aside = 0;
  const auto put = [&](LaneMask lanes) {
    for_each_lane(lanes, [&](std::size_t lane) {
      for (Row row = 0; row < rows; ++row) aside_[lane * rows + row] = at(row, lane);
      park_single_steps(lane);
    });
    put_aside |= lanes;
    live_ &= ~lanes;
  };
  put(leaping);
  constexpr int most_steps = 1024;
  for (int step = 0; step < most_steps && !turns_.is_for_leaps() && live_ && !vacant_; ++step) {
    turns_.note_step(1, share_of(live_, live_ | put_aside));
    has_leaping_ = false;
    step_all();
    if (has_leaping_) put(live_ & leaps_->leaping());
  }
  for_each_lane(put_aside, [&](std::size_t lane) {
    for (Row row = 0; row < rows; ++row) at(row, lane) = aside_[lane * rows + row];
  });
  live_ |= put_aside;
  has_leaping_ = window_is_new_ = true;
}

void LaneDriver::leap(LaneMask leaping) {
  const LaneMask unsure = leaps_->draw() & leaping;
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
