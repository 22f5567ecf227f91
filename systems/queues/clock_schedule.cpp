#include <clockrace/systems/queues/clock_schedule.hpp>

#include <clockrace/systems/queues/dice.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace {

void ClockSchedule::clear(std::uint64_t seed) {
  seed_ = seed;
  queue_.clear();
  imminent_.clear();
  later_.clear();
  instants_.clear();
  race_.clear();
  stale_ = 0;
}

// Equal times are put in a random order, by a wait that is too small to matter to anything else.
void ClockSchedule::add_imminent(std::uint32_t clock, const FineTime& due) {
  Dice dice(seed_ ^ std::bit_cast<std::uint64_t>(due.time), clock);
  imminent_.push({due + 0x1p-960 * dice.uniform(), clock, stamps_[clock]});
}

DueClock ClockSchedule::first_by_fine_time() {
  while (!queue_.empty() && (imminent_.empty() || queue_.top().time <= imminent_.top().due.time)) {
    add_imminent(queue_.top().id, {queue_.top().time});
    queue_.pop();
    drop_stale();
  }
  return {imminent_.top().due.time, imminent_.top().id};
}

std::optional<FineTime> ClockSchedule::fine_time_of(DueClock first) const {
  if (imminent_.empty() || imminent_.top().id != first.clock) return std::nullopt;
  return imminent_.top().due;
}

bool ClockSchedule::goes_after(const Ranked& a, const Ranked& b) {
  if (a.time != b.time) return a.time > b.time;
  if (a.rank.priority != b.rank.priority) return a.rank.priority < b.rank.priority;
  return a.exponential / a.rank.weight > b.exponential / b.rank.weight;
}

double ClockSchedule::instant_of(double time, double now) {
  if (time <= end_of_instant(now)) return now;
  if (instants_.size() > 2 * later_.size() + 16) {
    instants_.clear();
    for (const Ranked& entry : later_) instants_.insert(entry.time);
  }
  const auto after = instants_.lower_bound(time);
  if (after != instants_.end() && *after <= end_of_instant(time)) return *after;
  if (after != instants_.begin() && time <= end_of_instant(*std::prev(after))) return *std::prev(after);
  return *instants_.insert(after, time);
}

void ClockSchedule::add_ranked(std::uint32_t clock, double time, Rank rank, double exponential, double now) {
  if (time <= now) {
    race_time_ = now;
    return race_.push(clock, rank.priority, rank.weight, exponential, stamps_[clock]);
  }
  later_.push_back({time, rank, exponential, clock, stamps_[clock]});
  std::push_heap(later_.begin(), later_.end(), goes_after);
}

void ClockSchedule::pop_later() {
  std::pop_heap(later_.begin(), later_.end(), goes_after);
  later_.pop_back();
}

void ClockSchedule::start_race(double now) {
  race_time_ = now;
  for (; !later_.empty() && later_.front().time <= now; pop_later()) {
    const Ranked& due = later_.front();
    race_.push(due.clock, due.rank.priority, due.rank.weight, due.exponential, due.stamp);
  }
  drop_stale();
}

void ClockSchedule::cancel(std::uint32_t clock) {
  ++stamps_[clock];
  ++stale_;
  drop_stale();
  if (stale_ < 16 || 2 * stale_ < queue_.size() + imminent_.size() + later_.size() + race_.size()) return;
  const auto stale = [&](const auto& entry) { return entry.stamp != stamps_[entry.id]; };
  queue_.erase_if(stale);
  imminent_.erase_if(stale);
  race_.erase_if(stale);
  std::erase_if(later_, [&](const Ranked& entry) { return entry.stamp != stamps_[entry.clock]; });
  std::make_heap(later_.begin(), later_.end(), goes_after);
  stale_ = 0;
}

void ClockSchedule::drop_stale() {
  for (; !queue_.empty() && queue_.top().stamp != stamps_[queue_.top().id]; --stale_) queue_.pop();
  for (; !imminent_.empty() && imminent_.top().stamp != stamps_[imminent_.top().id]; --stale_) imminent_.pop();
  for (; !race_.empty() && race_.top().stamp != stamps_[race_.top().id]; --stale_) race_.pop();
  for (; !later_.empty() && later_.front().stamp != stamps_[later_.front().clock]; --stale_) pop_later();
}

}  // namespace clockrace
