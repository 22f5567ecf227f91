#pragma once

#include <algorithm>

namespace clockrace::ode {

// Once explicit steps that look stiff have used up a budget, stiff steps get a trial. They stay until they have wasted
// as much, compared with the explicit ones' last pace. Then the budget grows, so trials cost little in all. Costs are
// counted and not timed, so a solution can be reproduced.
class StepperChoice {
 public:
  explicit StepperChoice(double budget = 0) : budget_(budget) {}

  bool stiff() const { return stiff_; }

  // `covered` is the time that the step would cover if only its error limited it.
  void after_explicit(double cost, double covered, bool looks_stiff, double time_left) {
    spent_ += looks_stiff ? cost : share_of_other_steps * cost;
    recent_cost_ = memory * recent_cost_ + cost;
    recent_time_ = memory * recent_time_ + covered;
    const bool near_the_end = time_left * recent_cost_ < trial_in_budgets * budget_ * recent_time_;
    if (spent_ > budget_ && recent_time_ > 0 && !near_the_end) turn();
  }

  void after_stiff(double cost, double covered) {
    if (++steps_ <= steps_to_gain_speed) return;
    spent_ = std::max(-trial_in_budgets * budget_, spent_ + cost - covered * recent_cost_ / recent_time_);
    if (spent_ < budget_) return;
    budget_ *= 4;
    turn();
  }

  // After a stiff step has failed, as it may at a jump in a flux. A few explicit ones cross that.
  void interrupt_stiff() {
    turn();
    spent_ = 0.9 * budget_;
  }

 private:
  static constexpr double memory = 0.9;
  static constexpr double share_of_other_steps = 0.03;  // in case stiffness goes unnoticed
  static constexpr double trial_in_budgets = 5;         // about what a trial costs
  static constexpr int steps_to_gain_speed = 60;        // the formulas start at order 1, with short steps

  void turn() {
    stiff_ = !stiff_;
    spent_ = 0;
    steps_ = 0;
  }

  bool stiff_ = false;
  long steps_ = 0;
  double budget_, spent_ = 0, recent_cost_ = 0, recent_time_ = 0;
};

}  // namespace clockrace::ode
