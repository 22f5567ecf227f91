#include <clockrace/runtime/drivers/exact_leaps/firing_order.hpp>

#include <clockrace/systems/laws/counts.hpp>
#include <clockrace/systems/random.hpp>

#include <numeric>

namespace clockrace {
namespace {

using detail::SplitMix;

constexpr double long_stretch = 4096, short_stretch = 16;  // in firings
constexpr std::size_t most_drawn_singly = 48;

Stream stream_of(SplitMix& words) { return {words.bits(), words.bits(), words.bits(), words.bits()}; }

double heads_in(std::size_t tosses, SplitMix& words) {
  int heads = 0;
  for (; tosses >= 64; tosses -= 64) heads += std::popcount(words.bits());
  return heads + std::popcount(words.bits() & ((std::uint64_t{1} << tosses) - 1));
}

}  // namespace

double sum_of(std::span<const double> values) {
  constexpr std::size_t side_by_side = 16;
  const std::size_t whole = values.size() / side_by_side * side_by_side;
  const double rest = std::accumulate(values.begin() + static_cast<std::ptrdiff_t>(whole), values.end(), 0.0);
  if (whole == 0) return rest;
  std::array<double, side_by_side> sums{};
  for (std::size_t first = 0; first < whole; first += side_by_side)
#pragma GCC unroll 16
    for (std::size_t k = 0; k < side_by_side; ++k) sums[k] += values[first + k];
  return std::reduce(sums.begin(), sums.end(), rest);
}

// The search for a peak wants short stretches. Whatever needs every firing is quicker with long ones. The choice must
// not depend on what is recorded or logged.
FiringOrder::FiringOrder(const Net& net)
    : most_at_once_(net.has(Derived::Kind::maximum) && !net.has(Derived::Kind::integral) ? short_stretch
                                                                                         : long_stretch) {}

bool FiringOrder::is_short(std::span<const double> firings) const { return sum_of(firings) <= most_at_once_; }

std::pair<Stretch, Stretch> FiringOrder::halve(const Stretch& stretch, std::span<double> firings,
                                               std::span<double> early) {
  SplitMix words(stretch.key, 0);
  for (std::size_t j = 0; j < firings.size(); ++j) {
    if (firings[j] > long_stretch) variates_.seed(stream_of(words));
    early[j] = firings[j] > long_stretch ? draw_binomial(firings[j], 0.5, variates_)
                                         : heads_in(static_cast<std::size_t>(firings[j]), words);
    firings[j] -= early[j];
  }
  const double middle = time_at(0.5, stretch.from, stretch.to);
  return {{stretch.from, middle, words.bits()}, {middle, stretch.to, words.bits()}};
}

std::span<const double> FiringOrder::shares(const Stretch& stretch, std::span<const double> firings) {
  const auto count = static_cast<std::size_t>(sum_of(firings));
  const std::size_t drawn = (count + Variates::batch - 1) / Variates::batch * Variates::batch;
  if (shares_.size() < drawn) shares_.resize(drawn);
  SplitMix words(stretch.key, 0);
  if (count <= most_drawn_singly) {
    for (std::size_t k = 0; k < count; ++k) shares_[k] = words.uniform();
  } else {
    variates_.seed(stream_of(words));
    variates_.uniforms({shares_.data(), drawn});
  }
  return {shares_.data(), count};
}

std::span<const DealtFiring> FiringOrder::sorted(std::span<const double> shares, std::span<const double> firings) {
  const auto list = [&](const auto& add) {
    const double* share = shares.data();
    for (std::uint32_t flow = 0; flow < firings.size(); ++flow)
      for (const double* end = share + static_cast<std::size_t>(firings[flow]); share < end; ++share)
        add({*share, flow});
  };
  sorter_.sort(shares.size(), list, order_);
  order_.push_back({1, static_cast<std::uint32_t>(firings.size())});
  return order_;
}

}  // namespace clockrace
