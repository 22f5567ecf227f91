// Scores by differences. No one step suits every law: a relative one is lost in rounding for a location near 0, and
// overshoots for a probability near 1. So a score has a ladder of steps, and each spell takes the best of them.
#pragma once

#include <clockrace/runtime/context/indexed_context.hpp>

#include <cmath>

namespace clockrace::detail {

// The sets `up` and `up + 1` have the parameter raised and lowered by these amounts.
struct ScoreStep {
  std::size_t up = 0;
  double rise = 0, fall = 0;
};

// The sampled values, then the alternatives, then each score's usual step, and then the rest of the ladders.
class ParameterSets {
 public:
  // Throws InputError.
  explicit ParameterSets(const ContextSettings& settings);

  std::span<const double> operator[](std::size_t set) const { return values_[set]; }
  std::size_t size() const { return values_.size(); }
  // How many come before the scores' steps, and before the rest of the ladders.
  std::size_t given() const { return given_; }
  std::size_t usual() const { return given_ + 2 * scores(); }

  std::size_t scores() const { return ladders_.size(); }
  std::size_t usual_step(std::size_t score) const { return given_ + 2 * score; }
  // From the finest step to the widest.
  std::span<const ScoreStep> ladder(std::size_t score) const { return ladders_[score].steps; }
  double value(std::size_t score) const { return ladders_[score].value; }

 private:
  struct Ladder {
    double value;
    std::vector<ScoreStep> steps;
  };

  ScoreStep add_step(std::size_t index, double step);

  std::vector<std::vector<double>> values_;
  std::size_t given_ = 0;
  std::vector<Ladder> ladders_;
};

// One clock's variants, by set.
class Variants {
 public:
  // Evaluates the first `in_use` sets, or all if the usual step of a score will not do. Throws InputError.
  void evaluate(const ParameterSets& sets, std::size_t in_use, const VariantFunction& variant_at);

  const Variant& sampled() const { return all_[0]; }
  std::span<const Variant> all() const { return all_; }

 private:
  Variant stepped(std::span<const double> parameters, const VariantFunction& variant_at) const;
  bool usual_step_suits(const ParameterSets& sets, std::size_t score, const VariantFunction& variant_at);

  std::vector<Variant> all_;
  // The last two laws whose separation was measured, since most clocks are enabled with the same ones again.
  Law measured_, measured_up_;
  double separation_ = 0;
};

// Takes differences from the finest step to the widest. A wider one loses less to rounding, and is believed as long as
// it agrees with the last to within that one's rounding.
class LadderSlope {
 public:
  explicit LadderSlope(double parameter) : parameter_(parameter) {}

  void add(double above, double below, double width);
  // NaN if no difference was finite, as on an impossible path.
  double value() const { return slope_; }

 private:
  double parameter_, slope_ = NAN, rounding_ = never_time;
  bool curved_ = false;
};

}  // namespace clockrace::detail
