#include <clockrace/systems/ode/tolerances.hpp>

namespace clockrace::ode {
namespace {

// Below this, a floor would underflow.
constexpr double least_scale = 1e-250;

}  // namespace

void Tolerances::start(std::span<const double> y) {
  distrusts_borrowed = relaxed = false;
  borrowed_ = 1;
  for (const double value : y)
    if (value != 0) borrowed_ = std::min(borrowed_, std::max(std::abs(value), least_scale));
  peaks_.resize(y.size());
  guesses_.resize(y.size());
  for (std::size_t k = 0; k < y.size(); ++k) {
    peaks_[k] = y[k] == 0 ? 0 : std::max(std::abs(y[k]), least_scale);
    guesses_[k] = y[k] == 0 ? borrowed_ : 0;
  }
}

void Tolerances::note_slopes(std::span<const double> slopes, double time_left) {
  for (std::size_t k = 0; k < slopes.size(); ++k)
    if (const double reach = std::abs(slopes[k]) * time_left; peaks_[k] == 0 && reach > least_scale)
      guesses_[k] = std::min(guesses_[k], reach);
}

void Tolerances::note_values(std::span<const double> y) {
  for (std::size_t k = 0; k < y.size(); ++k) peaks_[k] = std::max(peaks_[k], std::abs(y[k]));
}

}  // namespace clockrace::ode
