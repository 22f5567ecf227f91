#pragma once

#include <clockrace/runtime/drivers/lanes/lane_clocks.hpp>
#include <clockrace/runtime/drivers/lanes/lane_step.hpp>

namespace clockrace {

// The clocks of a lone lane during a run of ordinary steps. It visits only the delays that a step touches, and looks
// for the earliest clock only if one has changed.
class LoneClocks {
 public:
  LoneClocks(const LanePlan& plan, LaneTable& table, LaneClocks& clocks, Variates& variates)
      : plan_(plan),
        delays_(plan.delays),
        kernels_(table.kernels()),
        rows_(table.rows()),
        clocks_(clocks),
        variates_(variates) {}

  // Runs the number of clocks that each delay wants.
  [[gnu::always_inline]] void review(const double* wanted, double now) {
    for (const LaneDelay& delay : delays_) {
      const double target = *wanted++, &running = rows_[delay.running.used];
      if (running == target) continue;
      changed_ = true;
      if (running > target) clocks_.suspend(delay, target, {rows_});
      while (running < target) clocks_.run_next(delay, now, {rows_}, variates_);
    }
    if (std::exchange(changed_, false)) find_earliest();
  }

  double earliest() const { return earliest_; }
  bool tied(double next_at) const {
    return plan_.clocks.second && std::min(second_, next_at) <= end_of_instant(earliest_);
  }
  std::size_t earliest_delay() const {
    std::size_t number = 0;
    for (const LaneDelay& delay : delays_.subspan(1)) number += delay.running.first <= row_;
    return number;
  }

  [[gnu::always_inline]] void follow_firing(std::size_t outcome, double now) {
    const LaneDelay* fired =
        outcome >= plan_.changes.first_forced ? &delays_[outcome - plan_.changes.first_forced] : nullptr;
    const Row own = fired ? row_ - fired->running.first : 0;
    if (fired && fired->has_likelihood) clocks_.end_spell(*fired, own, {rows_}, ClockLikelihood::fired);
    if (plan_.token_stream) draw_token_uniforms(plan_, kernels_, rows_);
    for (const ClockedPlace& place : plan_.clocked) {
      if (place.takings[outcome] == Taking::nothing) continue;
      remove_token(place, rows_[place.rank] = rank_taken(place, place.takings[outcome], own), fired);
    }
    if (!fired || !fired->keeps_token) return;
    rows_[plan_.clocks.position] = row_ - plan_.clocks.first;
    clocks_.start(*fired, own, now, {rows_}, variates_);
    changed_ = true;
  }

 private:
  [[gnu::always_inline]] void find_earliest() {
    const EarliestRows& at = plan_.clocks;
    if (at.count > 4) {
      kernels_.earliest(at, rows_);
      earliest_ = rows_[at.time];
      second_ = rows_[at.second];
      row_ = at.first + static_cast<int>(rows_[at.position]);
      return;
    }
    earliest_ = rows_[row_ = at.first];
    second_ = infinity;
    for (Row row = at.first + 1; row < at.first + at.count; ++row) {
      second_ = std::min(second_, std::max(earliest_, rows_[row]));
      row_ += (row - row_) * (rows_[row] < earliest_);
      earliest_ = std::min(earliest_, rows_[row]);
    }
  }

  // As plan_ranks_taken().
  double rank_taken(const ClockedPlace& place, Taking how, Row own) const {
    if (how == Taking::own) return own;
    if (how == Taking::random) return std::floor(rows_[place.uniform] * (rows_[place.slot] + 1));
    return how == Taking::oldest ? 0 : rows_[place.slot];
  }

  [[gnu::always_inline]] void remove_token(const ClockedPlace& place, double rank, const LaneDelay* fired) {
    for (const std::uint32_t number : place.delays) {
      const LaneDelay& delay = delays_[number];
      if (delay.has_likelihood && &delay != fired) clocks_.end_taken(delay, rank, {rows_});
      remove_alone(delay.running, rank, rows_);
      if (delay.memory.keeps_duration) remove_alone(delay.memories, rank, rows_);
    }
    changed_ = true;
  }

  const LanePlan& plan_;
  std::span<const LaneDelay> delays_;
  const LaneKernels& kernels_;
  double* rows_;
  LaneClocks& clocks_;
  Variates& variates_;
  bool changed_ = true;
  double earliest_ = infinity, second_ = infinity;
  Row row_ = 0;  // of the earliest
};

}  // namespace clockrace
