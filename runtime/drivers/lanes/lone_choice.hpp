#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>

namespace clockrace {

// Chooses how a lone lane takes its steps, by how many steps each way has yielded for an evaluation of the hazards. The
// choice changes the cost of a path and nothing else.
class LoneChoice {
 public:
  explicit LoneChoice(const LanePlan& plan) : plan_(plan), forecasts_(plan.lone.forecasts) {}

  bool forecasts() const { return forecasts_; }
  std::size_t lanes() const { return lanes_; }  // of a forecast
  int rehearsals() const { return rehearsals_; }

  void count(std::size_t steps, std::size_t evaluations) {
    steps_ += steps;
    evaluations_ += evaluations;
    if (evaluations_ >= (forecasts_ ? 16 : 128)) review();
  }

 private:
  void review();

  const LanePlan& plan_;
  bool forecasts_;
  std::size_t lanes_ = 16;
  int rehearsals_ = 0;
  std::size_t steps_ = 0, evaluations_ = 0;
  double forecast_yield_ = 0;
  std::size_t reviews_to_wait_ = 0, patience_ = 32;  // before the cache gets another trial
};

}  // namespace clockrace
