#include <clockrace/systems/firing/schedule.hpp>

#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <functional>

namespace clockrace {

double Schedule::time_of(const Entry& entry, State state) const {
  const Family& family = net_->families[entry.instance.family];
  const double first = evaluate(family.at[entry.entry], state, entry.instance.row);
  if (!(first >= 0)) fail_value(*net_, entry.instance, "at", first, "at least 0");
  if (entry.fired == 0) return decimal_time(first);
  const double repeat = evaluate_or(infinity, family.repeat, state, entry.instance.row);
  if (!(repeat >= 1e-13 * net_->until()))
    fail_value(*net_, entry.instance, "repeat", repeat, "positive, and at least 1e-13 of the horizon");
  return decimal_time(first + entry.fired * repeat);
}

void Schedule::fill(State state, double after) {
  heap_.clear();
  due_.clear();
  for (std::uint32_t f = 0; f < net_->families.size(); ++f) {
    const Family& family = net_->families[f];
    for (std::uint32_t k = 0; k < family.at.size(); ++k) {
      for (std::uint32_t row = 0; row < family.rows; ++row) {
        Entry entry{0, {f, row}, k, 0};
        entry.time = time_of(entry, state);
        if (entry.time <= after)
          entry.fired = std::floor((after - entry.time) / evaluate_or(infinity, family.repeat, state, row)) - 1;
        while (entry.time <= after) {
          entry.fired = std::max(1.0, entry.fired + 1);
          entry.time = time_of(entry, state);
        }
        if (entry.time < infinity) heap_.push_back(entry);
      }
    }
  }
  std::ranges::make_heap(heap_, std::greater<>());
}

void Schedule::start(State state) { fill(state, -1); }

void Schedule::resume(State state, const std::vector<Instance>& due) {
  due_time_ = state[slot::time];
  fill(state, end_of_instant(due_time_));
  due_ = due;
}

void Schedule::save(double now, std::vector<Instance>& due) const {
  due.insert(due.end(), due_.begin(), due_.end());
  if (heap_.empty() || heap_.front().time > end_of_instant(now)) return;
  for (const Entry& entry : heap_)
    if (entry.time <= end_of_instant(now)) due.push_back(entry.instance);
}

std::optional<Instance> Schedule::pop(State state) {
  if (heap_.empty() || heap_.front().time > end_of_instant(state[slot::time])) return std::nullopt;
  std::ranges::pop_heap(heap_, std::greater<>());
  Entry& entry = heap_.back();
  const Instance instance = entry.instance;
  ++entry.fired;
  entry.time = time_of(entry, state);
  std::ranges::push_heap(heap_, std::greater<>());
  return instance;
}

void Schedule::enter(State state, TieBreak& ties, std::uint32_t first_id, Variates& variates) {
  due_time_ = state[slot::time];
  while (const std::optional<Instance> instance = pop(state)) due_.push_back(*instance);
  for (std::uint32_t k = 0; k < due_.size(); ++k) {
    if (!can_fire(*net_, due_[k], state)) continue;
    const TieRank rank = tie_rank(*net_, due_[k], state);
    ties.push(first_id + k, rank.priority, rank.weight, variates.exponential());
  }
}

Instance Schedule::take(std::uint32_t k) {
  const Instance instance = due_[k];
  due_[k] = due_.back();
  due_.pop_back();
  return instance;
}

}  // namespace clockrace
