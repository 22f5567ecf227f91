#include <clockrace/systems/observations/resampling.hpp>

#include <clockrace/systems/variates.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {

double Resampler::weigh(std::span<const double> log_weights) {
  constexpr double negligible = -600;
  count_ = log_weights.size();
  double greatest = -HUGE_VAL;
  for (const double log_weight : log_weights) greatest = log_weight > greatest ? log_weight : greatest;
  if (greatest == -HUGE_VAL) return greatest;
  weights_.resize((count_ + Variates::batch - 1) / Variates::batch * Variates::batch);
  for (std::size_t k = 0; k < count_; ++k) weights_[k] = std::max(negligible, log_weights[k] - greatest);
  std::fill(weights_.begin() + static_cast<std::ptrdiff_t>(count_), weights_.end(), 0);
  exp_in_place(weights_, 1, 0);
  // They become running sums. Those that were negligible are 0.
  const double least = std::exp(negligible + 1);
  double total = 0;
  for (std::size_t k = 0; k < count_; ++k) weights_[k] = total += weights_[k] > least ? weights_[k] : 0;
  total_ = total;
  return greatest + std::log(total / static_cast<double>(count_));
}

// Each particle writes its number where its children begin, over those before it that have none.
void Resampler::choose(double uniform, std::span<std::uint32_t> parents) {
  const auto children = static_cast<double>(parents.size());
  const double scale = children / total_ * (1 + 0x1p-50);
  firsts_.assign(parents.size() + 1, 0);
  for (std::uint32_t k = 1; k < count_; ++k)
    firsts_[static_cast<std::uint32_t>(std::min(children, weights_[k - 1] * scale + uniform))] = k;
  std::uint32_t parent = 0;
  for (std::size_t child = 0; child < parents.size(); ++child)
    parents[child] = parent = std::max(parent, firsts_[child]);
}

}  // namespace clockrace
