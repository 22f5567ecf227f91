#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>
#include <clockrace/runtime/drivers/lanes/lone_draws.hpp>

namespace clockrace {

// Runs the coming steps of a lone replicate side by side, one in each lane. Each lane starts from the marking that
// guesses at the earlier outcomes give it. So it takes the true step if those guesses prove right, and the first lane
// always does. What the lanes find are the next guesses. They are mostly right where one firing barely moves the
// hazards.
class Forecast {
 public:
  explicit Forecast(const LanePlan& plan) : plan_(plan), table_(plan.layout) {}

  std::size_t width() const { return table_.width(); }
  void resize(std::size_t lanes) { table_.reset(lanes); }

  // Takes from the lone lane's rows what no reaction changes. That is needed after anything but a reaction.
  void follow(const double* lone);

  // Returns how many lanes have taken true steps. Only the last of them may have a `do` or fire nothing, and none needs
  // attention. The caller is to take them all.
  // Each rehearsal improves the guesses first.
  std::size_t run(double* lone, LoneDraws& draws, int rehearsals);

  // Of the last run.
  std::size_t outcome(std::size_t lane) const { return found_[lane]; }
  const double* row(Row row) { return table_.row(row); }
  // Gives the lone lane this lane's marking before its firing, and the rest of its step up to there.
  void adopt(std::size_t lane, double* lone);

 private:
  const LanePlan& plan_;
  LaneTable table_;
  std::array<std::uint64_t, 2 * most_lanes> found_{};
  std::size_t taken_ = 0;
};

}  // namespace clockrace
