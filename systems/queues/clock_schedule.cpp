#include <clockrace/systems/queues/clock_schedule.hpp>

#include <clockrace/systems/random.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace::detail {

void ClockSchedule::clear(std::uint64_t seed) {
  seed_ = seed;
  queue_.clear();
  imminent_.clear();
  instants_.clear();
  stale_ = ranked_ = 0;
}

DueClock ClockSchedule::first_of_all() {
  const auto may_tie = [&] {
    return imminent_.empty() ? queue_.top_may_tie() : !queue_.empty() && queue_.top().time <= imminent_.top().due.time;
  };
  while (may_tie()) {
    add_fine(queue_.top().id, {queue_.top().time});
    queue_.pop();
    drop_stale();
  }
  const DueClock untied = imminent_.empty() ? first_queued() : DueClock{imminent_.top().due.time, imminent_.top().id};
  if (instants_.empty()) return untied;
  const auto& [instant, tie] = *instants_.begin();
  // Only a clock that falls short of its law's last age goes before the atoms of its instant.
  const bool falls_short = !imminent_.empty() && imminent_.top().beyond < 0;
  return untied.time < instant || (untied.time == instant && falls_short) ? untied : DueClock{instant, tie.top().id};
}

// Equal times are put in a random order, by a wait that is too small to matter to anything else.
void ClockSchedule::add_fine(std::uint32_t clock, const FineTime& due, double beyond) {
  SplitMix variates(seed_ ^ std::bit_cast<std::uint64_t>(due.time), clock);
  imminent_.push({due, clock, stamps_[clock], beyond + std::copysign(0x1p-960 * variates.uniform(), beyond)});
}

ClockSchedule::Instants::iterator ClockSchedule::instant_at(double time) {
  const auto after = instants_.lower_bound(time);
  if (after != instants_.end() && is_within_instant(after->first - time, time)) return after;
  if (after != instants_.begin() && is_within_instant(time - std::prev(after)->first, time)) return std::prev(after);
  return instants_.try_emplace(after, time);
}

double ClockSchedule::add_ranked(std::uint32_t clock, double time, Rank rank, double exponential, double now) {
  const bool is_due = time <= now || is_within_instant(time - now, now);
  const auto instant = is_due ? instants_.try_emplace(now).first : instant_at(time);
  instant->second.push(clock, rank.priority, rank.weight, exponential, stamps_[clock]);
  ++ranked_;
  return instant->first;
}

void ClockSchedule::cancel(std::uint32_t clock) {
  ++stamps_[clock];
  ++stale_;
  drop_stale();
  if (stale_ < 16 || 2 * stale_ < queue_.size() + imminent_.size() + ranked_) return;
  const auto is_stale = [&](const auto& entry) { return entry.stamp != stamps_[entry.id]; };
  queue_.erase_if(is_stale);
  imminent_.erase_if(is_stale);
  stale_ = ranked_ = 0;
  for (auto& [time, tie] : instants_) {
    tie.erase_if(is_stale);
    ranked_ += tie.size();
  }
  std::erase_if(instants_, [](const auto& instant) { return instant.second.empty(); });
}

void ClockSchedule::drop_stale() {
  const auto top_is_stale = [&](const auto& queue) {
    return !queue.empty() && queue.top().stamp != stamps_[queue.top().id];
  };
  for (; top_is_stale(queue_); --stale_) queue_.pop();
  for (; top_is_stale(imminent_); --stale_) imminent_.pop();
  while (!instants_.empty()) {
    TieBreak& tie = instants_.begin()->second;
    for (; top_is_stale(tie); --stale_, --ranked_) tie.pop();
    if (!tie.empty()) return;
    instants_.erase(instants_.begin());
  }
}

}  // namespace clockrace::detail
