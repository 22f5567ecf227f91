#include <clockrace/runtime/context/score_steps.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/systems/laws/arrivals.hpp>
#include <clockrace/systems/laws/tangent.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace clockrace::detail {
namespace {

// Central differences with this relative step are good to about ten digits, where it suits the law.
double usual_width(double value) { return 1e-5 * (value == 0 ? 1 : std::abs(value)); }

// They are some 10,000 times apart, from a few hundred roundings of the value up to a tenth of it, or of 1.
std::vector<double> other_widths(double value) {
  constexpr double ratio = 1e4, finest_from_zero = 1e-25;
  const double usual = usual_width(value), widest = 0.1 * std::max(1.0, std::abs(value));
  std::vector<double> widths{widest};
  for (int finer = value == 0 ? 5 : 2; finer > 0; --finer) widths.push_back(usual / std::pow(ratio, finer));
  double wider = std::max(usual * ratio, finest_from_zero);
  for (; wider < widest / 10; wider *= ratio) widths.push_back(wider);
  return widths;
}

}  // namespace

ParameterSets::ParameterSets(const ContextSettings& settings) : values_{settings.parameters} {
  const std::size_t count = settings.parameters.size();
  for (const std::vector<double>& alternative : settings.alternatives) {
    if (alternative.size() != count)
      throw InputError(fmt::format("alternative {} has {} values, but there are {} parameters", values_.size() - 1,
                                   alternative.size(), count));
    values_.push_back(alternative);
  }
  given_ = values_.size();
  for (const std::size_t index : settings.scores) {
    if (index >= count)
      throw InputError(fmt::format("a score is asked for parameter {}, but there are {} parameters", index, count));
    const double value = settings.parameters[index];
    if (!std::isfinite(value))
      throw InputError(fmt::format("a score is asked for parameter {}, which is {}", index, value));
    ladders_.push_back({value, {add_step(index, usual_width(value))}});
  }
  for (std::size_t score = 0; score < scores(); ++score) {
    auto& [value, steps] = ladders_[score];
    for (const double width : other_widths(value)) steps.push_back(add_step(settings.scores[score], width));
    std::sort(steps.begin(), steps.end(), [](const ScoreStep& a, const ScoreStep& b) { return a.rise < b.rise; });
  }
}

ScoreStep ParameterSets::add_step(std::size_t index, double step) {
  const std::vector<double> sampled = values_[0];
  const double value = sampled[index], raised = value + step, lowered = value - step;
  for (const double moved : {raised, lowered}) values_.emplace_back(sampled)[index] = moved;
  return {values_.size() - 2, raised - value, value - lowered};
}

void Variants::evaluate(const ParameterSets& sets, std::size_t in_use, const VariantFunction& variant_at) {
  all_.resize(in_use);
  for (std::size_t set = 0; set < in_use; ++set)
    all_[set] = set < sets.given() ? variant_at(sets[set]) : stepped(sets[set], variant_at);
  for (std::size_t score = 0; score < sets.scores(); ++score) {
    if (all_.size() < sets.size() && usual_step_suits(sets, score, variant_at)) continue;
    while (all_.size() < sets.size()) all_.push_back(stepped(sets[all_.size()], variant_at));
    const auto has_a_side = [&](const ScoreStep& step) { return all_[step.up].in_range || all_[step.up + 1].in_range; };
    if (std::ranges::none_of(sets.ladder(score), has_a_side))
      throw InputError(fmt::format("its law has no score: it is out of range on both sides of {}", sets.value(score)));
  }
}

Variant Variants::stepped(std::span<const double> parameters, const VariantFunction& variant_at) const {
  const auto is_amount = [](double x) { return x >= 0 && x < never_time; };
  const auto out_of_range = [&] { return Variant{sampled().law, sampled().pace, false}; };
  try {
    Variant variant = variant_at(parameters);
    if (!is_amount(variant.pace.speed) || !is_amount(variant.pace.hazard_ratio)) return out_of_range();
    return variant;
  } catch (const InputError&) {
    return out_of_range();
  }
}

// A table may hide a part that the step overshoots, and a speed or a phase bears on all later spells.
bool Variants::usual_step_suits(const ParameterSets& sets, std::size_t score, const VariantFunction& variant_at) {
  const auto& [law, pace, in_range] = sampled();
  const Variant &up = all_[sets.usual_step(score)], &down = all_[sets.usual_step(score) + 1];
  if (!up.in_range || !down.in_range || up.pace.speed != pace.speed || (law.table && phase_size(law) > 0)) return false;
  if (up.law == law && up.pace == pace) {
    const Variant far = stepped(sets[sets.ladder(score).back().up], variant_at);
    return far.in_range && far.law == law && far.pace == pace;
  }
  if (law.table && up.law != law) return false;
  if (law != measured_ || up.law != measured_up_) {
    separation_ = up.law == law ? 0 : separation(law, up.law);
    measured_ = law;
    measured_up_ = up.law;
  }
  const double apart = separation_ + (up.pace == pace ? 0 : std::abs(up.pace.hazard_ratio / pace.hazard_ratio - 1));
  return apart >= least_separation && apart <= most_separation;
}

// The first part of the rounding is that of the law's functions, with room to spare, and the second that of its
// numbers.
void LadderSlope::add(double above, double below, double width) {
  const double slope = (above - below) / width;
  if (curved_ || !std::isfinite(slope)) return;
  curved_ = std::abs(slope - slope_) > rounding_;
  if (curved_) return;
  slope_ = slope;
  rounding_ = (1e-12 * std::max(1.0, std::abs(above)) + 1e-15 * std::abs(parameter_ * slope)) / width;
}

}  // namespace clockrace::detail
