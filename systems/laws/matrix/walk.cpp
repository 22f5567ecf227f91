#include <clockrace/systems/laws/matrix/walk.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace clockrace::matrix {
namespace {

constexpr int uniform_bits = 52, mark_shift = 32;

}  // namespace

Walk::Walk(const std::vector<Matrix>& D) {
  const std::size_t order = D[0].size();
  std::vector<std::vector<Jump>> jumps(order);
  for (std::size_t i = 0; i < order; ++i) {
    for (std::size_t mark = 0; mark < D.size(); ++mark)
      for (std::size_t j = 0; j < order; ++j)
        if (D[mark][i][j] > 0) jumps[i].push_back({D[mark][i][j], j, mark});
    // A cell holds two outcomes, so two jumps need only one.
    if (jumps[i].size() > 2) cell_bits_ = std::max(cell_bits_, static_cast<int>(std::bit_width(jumps[i].size() - 1)));
  }
  for (const auto& from_phase : jumps) add_phase(from_phase);
}

// Vose's construction (1991): each cell holds a short outcome's whole mass, and is topped up from a long one.
void Walk::add_phase(const std::vector<Jump>& jumps) {
  const std::size_t count = std::size_t{1} << cell_bits_;
  double total = 0;
  for (const Jump& jump : jumps) total += jump.rate;
  const auto outcome = [&](std::size_t j) -> Outcome {
    const Jump& jump = jumps[std::min(j, jumps.size() - 1)];
    return jump.mark << mark_shift | row_of(jump.phase);
  };
  std::vector<double> mass(count);
  std::vector<std::size_t> alias(count, jumps.size() - 1), shorter, longer;
  for (std::size_t j = 0; j < count; ++j) {
    if (j < jumps.size()) mass[j] = jumps[j].rate / total * static_cast<double>(count);
    (mass[j] < 1 ? shorter : longer).push_back(j);
  }
  while (!shorter.empty() && !longer.empty()) {
    const std::size_t small = shorter.back(), large = longer.back();
    shorter.pop_back();
    alias[small] = large;
    mass[large] = (mass[large] + mass[small]) - 1;
    if (mass[large] >= 1) continue;
    longer.pop_back();
    shorter.push_back(large);
  }
  const int spare_bits = uniform_bits - cell_bits_;
  for (std::size_t j = 0; j < count; ++j) {
    const auto share = static_cast<std::uint64_t>(std::round(std::ldexp(std::min(mass[j], 1.0), spare_bits)));
    cells_.push_back({(j << spare_bits) + share, outcome(j), outcome(alias[j]), 1 / total});
  }
}

inline Walk::Outcome Walk::jump(std::uint32_t row, double uniform, double exponential, double& time) const {
  const std::uint64_t bits = static_cast<std::int64_t>(uniform * 0x1p52);
  const auto* column = reinterpret_cast<const std::byte*>(&cells_[bits >> (uniform_bits - cell_bits_)]);
  const Cell& cell = *reinterpret_cast<const Cell*>(column + row);
  const Outcome first = cell.first, second = cell.second;
  time += cell.mean_stay * exponential;
  return bits < cell.threshold ? first : second;
}

Walk::Gap Walk::gap(std::size_t phase, Variates& variates) const {
  Gap gap{.next_phase = phase};
  while (gap.mark == 0) {
    gap.last_phase = gap.next_phase;
    const double uniform = variates.uniform();
    const Outcome outcome = jump(row_of(gap.last_phase), uniform, variates.exponential(), gap.time);
    gap.next_phase = phase_of(outcome);
    gap.mark = static_cast<int>(outcome >> mark_shift);
  }
  return gap;
}

// Every jump writes the running gap to the current slot, and only an arrival moves on to the next: no branch depends
// on the path until the last gap.
template <bool marked>
std::size_t Walk::bulk(std::size_t phase, Variates& variates, std::span<double> gaps, int* marks) const {
  constexpr std::size_t most_jumps = 256;
  static constexpr double kept[] = {1, 0};
  alignas(64) std::array<double, most_jumps> choices, stays;
  std::uint32_t row = row_of(phase);
  double time = 0;
  for (std::size_t done = 0;;) {
    const std::size_t wanted = gaps.size() - done + Variates::batch - 1;
    const std::size_t jumps = std::min(most_jumps, wanted - wanted % Variates::batch);
    variates.uniforms({choices.data(), jumps});
    variates.exponentials({stays.data(), jumps});
    for (std::size_t k = 0; k < jumps; ++k) {
      const Outcome outcome = jump(row, choices[k], stays[k], time);
      const bool arrived = outcome >> mark_shift != 0;
      gaps[done] = time;
      if constexpr (marked) marks[done] = static_cast<int>(outcome >> mark_shift);
      time *= kept[arrived];
      row = static_cast<std::uint32_t>(outcome);
      if ((done += arrived) == gaps.size()) return phase_of(row);
    }
  }
}

std::size_t Walk::gaps(std::size_t phase, Variates& variates, std::span<double> gaps, std::span<int> marks) const {
  if (gaps.size() >= Variates::batch / 2)
    return marks.empty() ? bulk<false>(phase, variates, gaps, nullptr)
                         : bulk<true>(phase, variates, gaps, marks.data());
  for (std::size_t i = 0; i < gaps.size(); ++i) {
    const Gap next = gap(phase, variates);
    gaps[i] = next.time;
    if (!marks.empty()) marks[i] = next.mark;
    phase = next.next_phase;
  }
  return phase;
}

}  // namespace clockrace::matrix
