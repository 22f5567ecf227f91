#include <clockrace/runtime/drivers/sparse_leaps/leap_order.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/laws/counts.hpp>

namespace clockrace {

void LeapOrder::deal(const std::vector<FiringBatch>& batches, double from, double to, const Follow& follow) {
  poll_interrupt();
  double total = 0;
  for (const FiringBatch& batch : batches) total += batch.count;
  const double most_at_once = 4096 + 64 * static_cast<double>(batches.size()), middle = time_at(0.5, from, to);
  if (total > most_at_once && from < middle && middle < to) return deal_in_halves(batches, from, to, follow);
  drawn_.resize(static_cast<std::size_t>(total));
  DealtFiring* next = drawn_.data();
  const auto share_of = [&](double time) { return to > from ? (time - from) / (to - from) : 0; };
  for (const FiringBatch& batch : batches) {
    const double first = share_of(batch.from), last = share_of(batch.to);
    for (const DealtFiring* end = next + static_cast<std::size_t>(batch.count); next < end; ++next)
      *next = {time_at(variates.uniform(), first, last), batch.channel};
  }
  sorter_.sort(
      drawn_.size(), [&](const auto& add) { std::ranges::for_each(drawn_, add); }, sorted_);
  for (const auto [share, channel] : sorted_) follow(channel, share < 1 ? time_at(share, from, to) : to);
}

void LeapOrder::deal_in_halves(const std::vector<FiringBatch>& batches, double from, double to, const Follow& follow) {
  const double middle = time_at(0.5, from, to);
  std::vector<FiringBatch> early, late;
  for (const FiringBatch& batch : batches) {
    if (batch.to <= middle || batch.from >= middle) {
      (batch.to <= middle ? early : late).push_back(batch);
      continue;
    }
    const double count = draw_binomial(batch.count, (middle - batch.from) / (batch.to - batch.from), variates);
    early.push_back({batch.channel, count, batch.from, middle});
    late.push_back({batch.channel, batch.count - count, middle, batch.to});
  }
  deal(early, from, middle, follow);
  deal(late, middle, to, follow);
}

}  // namespace clockrace
