#include <clockrace/systems/laws/kinds/kind.hpp>

#include <fmt/format.h>

#include <numeric>

namespace clockrace::kinds {
namespace {

std::string_view requirement(Range range) {
  switch (range) {
    case Range::positive: return "positive and finite";
    case Range::non_negative: return "finite and not negative";
    case Range::whole: return "a whole number from 1";
    case Range::location: return "finite and, in a delay, not negative";
    case Range::flag: return "0 or 1";
    default: return "finite";
  }
}

}  // namespace

Matrix Given::rows() const {
  Matrix matrix;
  for (std::size_t first = 0; first < values.size(); first += columns)
    matrix.emplace_back(values.data() + first, values.data() + first + columns);
  return matrix;
}

void refuse(std::string_view law, std::string_view cause) { throw InputError(fmt::format("{}: {}", law, cause)); }

void refuse(std::string_view law, const Parameter& parameter, double value) {
  refuse(law, fmt::format("{} must be {}, but is {}", parameter.name, requirement(parameter.range), value));
}

std::vector<double> normalised_weights(std::string_view law, std::vector<double> weights, std::size_t count) {
  if (weights.size() != count) refuse(law, fmt::format("weights has {} entries, but needs {}", weights.size(), count));
  for (const double weight : weights) check_range(law, {"weights", Range::non_negative}, weight);
  double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  if (std::isinf(total)) {
    const double greatest = *std::max_element(weights.begin(), weights.end());
    for (double& weight : weights) weight /= greatest;
    total = std::accumulate(weights.begin(), weights.end(), 0.0);
  }
  check_range(law, {"the sum of weights"}, total);
  for (double& weight : weights) weight /= total;
  return weights;
}

std::string list_text(std::span<const double> values) {
  constexpr std::size_t most_shown = 32;
  std::string text = "[";
  for (std::size_t i = 0; i < std::min(values.size(), most_shown); ++i)
    text += fmt::format("{}{}", i ? ", " : "", values[i]);
  if (values.size() > most_shown) text += fmt::format(", ... {} in all", values.size());
  return text + "]";
}

}  // namespace clockrace::kinds
