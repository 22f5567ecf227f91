#include <clockrace/runtime/drivers/sparse_leaps/leap_order.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/laws/counts.hpp>

namespace clockrace {

void LeapOrder::deal(const std::vector<LeapSpell>& spells, double from, double to, const Follow& follow) {
  poll_interrupt();
  double total = 0;
  for (const LeapSpell& spell : spells) total += spell.count;
  const double most_at_once = 4096 + 64 * static_cast<double>(spells.size()), middle = time_at(0.5, from, to);
  if (total > most_at_once && from < middle && middle < to) return deal_in_halves(spells, from, to, follow);
  drawn_.resize(static_cast<std::size_t>(total));
  DealtFiring* next = drawn_.data();
  const auto share_of = [&](double time) { return to > from ? (time - from) / (to - from) : 0; };
  for (const LeapSpell& spell : spells) {
    const double first = share_of(spell.from), last = share_of(spell.to);
    for (const DealtFiring* end = next + static_cast<std::size_t>(spell.count); next < end; ++next)
      *next = {time_at(variates.uniform(), first, last), spell.channel};
  }
  sorter_.sort(
      drawn_.size(), [&](const auto& add) { std::ranges::for_each(drawn_, add); }, sorted_);
  for (const auto [share, channel] : sorted_) follow(channel, share < 1 ? time_at(share, from, to) : to);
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

}  // namespace clockrace
