#include <clockrace/runtime/drivers/sparse_leaps/leap_order.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/laws/counts.hpp>

#include <numeric>

namespace clockrace {

void LeapOrder::deal(const std::vector<LeapSpell>& spells, double from, double to, const Follow& follow) {
  poll_interrupt();
  double total = 0;
  for (const LeapSpell& spell : spells) total += spell.count;
  const double most_at_once = 4096 + 64 * static_cast<double>(spells.size()), middle = time_at(0.5, from, to);
  if (total > most_at_once && from < middle && middle < to) return deal_in_halves(spells, from, to, follow);
  drawn_.resize(static_cast<std::size_t>(total));
  Firing* next = drawn_.data();
  for (const LeapSpell& spell : spells)
    for (const Firing* end = next + static_cast<std::size_t>(spell.count); next < end; ++next)
      *next = {time_at(variates.uniform(), spell.from, spell.to), spell.channel};
  sort(from, to);
  follow(sorted_);
}

void LeapOrder::deal_in_halves(const std::vector<LeapSpell>& spells, double from, double to, const Follow& follow) {
  const double middle = time_at(0.5, from, to);
  std::vector<LeapSpell> early, late;
  for (const LeapSpell& spell : spells) {
    if (spell.to <= middle || spell.from >= middle) {
      (spell.to <= middle ? early : late).push_back(spell);
      continue;
    }
    const double count = draw_binomial(spell.count, (middle - spell.from) / (spell.to - spell.from), variates);
    early.push_back({spell.channel, count, spell.from, middle});
    late.push_back({spell.channel, spell.count - count, middle, spell.to});
  }
  deal(early, from, middle, follow);
  deal(late, middle, to, follow);
}

// By bins, which leaves little for an insertion sort.
void LeapOrder::sort(double from, double to) {
  const std::size_t bins = 4 * drawn_.size();
  const double width = std::max(to - from, std::numeric_limits<double>::min());
  const auto bin_of = [&](const Firing& x) {
    return static_cast<std::int64_t>((x.time - from) / width * static_cast<double>(bins));
  };
  bins_.assign(bins + 2, 0);
  for (const Firing& firing : drawn_) ++bins_[bin_of(firing) + 1];
  std::partial_sum(bins_.begin(), bins_.end(), bins_.begin());
  sorted_.resize(drawn_.size());
  for (const Firing& firing : drawn_) sorted_[bins_[bin_of(firing)]++] = firing;
  for (std::size_t k = 1; k < sorted_.size(); ++k)
    for (std::size_t at = k; at > 0 && sorted_[at].time < sorted_[at - 1].time; --at)
      std::swap(sorted_[at], sorted_[at - 1]);
}

}  // namespace clockrace
