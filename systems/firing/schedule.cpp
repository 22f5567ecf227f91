#include <clockrace/systems/firing/schedule.hpp>

#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

namespace clockrace {
namespace {

Indices rows_in_order(const Formula& at, std::uint32_t count) {
  const auto time = [&](std::uint32_t row) { return evaluate(at, {}, row); };
  std::vector<std::uint32_t> rows(count);
  std::iota(rows.begin(), rows.end(), 0);
  if (!std::ranges::all_of(rows, [&](std::uint32_t row) { return time(row) >= 0; })) return nullptr;
  if (!std::ranges::is_sorted(rows, {}, time)) std::ranges::stable_sort(rows, {}, time);
  return std::make_shared<const std::vector<std::uint32_t>>(std::move(rows));
}

}  // namespace

void sort_scheduled_rows(Family& family) {
  for (const Formula& at : family.at) {
    const bool known = family.repeat.empty() && !(at.uses() & ~uses::row);
    family.rows_by_time.push_back(known && family.rows > 1 ? rows_in_order(at, family.rows) : nullptr);
  }
}

std::size_t most_due_together(const Net& net) {
  std::vector<double> slots = net.initial, times;
  for (const Family& family : net.families) {
    for (const Formula& at : family.at) {
      for (std::uint32_t row = 0; row < family.rows; ++row) {
        const double time = evaluate(at, {slots.data()}, row);
        times.push_back(std::isnan(time) ? 0 : time);
      }
    }
  }
  std::ranges::sort(times);
  std::size_t most = 0;
  for (std::size_t first = 0, k = 0; k < times.size(); ++k) {
    if (times[k] != times[first]) first = k;
    most = std::max(most, k + 1 - first);
  }
  return most;
}

const std::vector<std::uint32_t>* Schedule::sorted_rows(const Entry& entry) const {
  const std::vector<Indices>& sorted = net_->families[entry.instance.family].rows_by_time;
  return sorted.empty() ? nullptr : sorted[entry.entry].get();
}

double Schedule::time_of(const Entry& entry, State state) const {
  const Family& family = net_->families[entry.instance.family];
  const double first = evaluate(family.at[entry.entry], state, entry.instance.row);
  if (!(first >= 0)) fail_value(*net_, entry.instance, "at", first, "at least 0");
  if (entry.fired == 0 || sorted_rows(entry)) return decimal_time(first);
  const double repeat = evaluate_or(infinity, family.repeat, state, entry.instance.row);
  if (!(repeat >= 1e-13 * net_->until()))
    fail_value(*net_, entry.instance, "repeat", repeat, "positive, and at least 1e-13 of the horizon");
  return decimal_time(first + entry.fired * repeat);
}

// Moves on to the next of the sorted rows, if that has the same time.
bool Schedule::advance_within_time(Entry& entry) const {
  const std::vector<std::uint32_t>* rows = sorted_rows(entry);
  const std::size_t next = static_cast<std::size_t>(entry.fired) + 1;
  if (!rows || next == rows->size()) return false;
  const Formula& at = net_->families[entry.instance.family].at[entry.entry];
  if (evaluate(at, {}, (*rows)[next]) != evaluate(at, {}, entry.instance.row)) return false;
  entry.instance.row = (*rows)[next];
  ++entry.fired;
  return true;
}

void Schedule::advance(Entry& entry, State state) const {
  const auto position = static_cast<std::size_t>(++entry.fired);
  const std::vector<std::uint32_t>* rows = sorted_rows(entry);
  if (rows && position < rows->size()) entry.instance.row = (*rows)[position];
  entry.time = rows && position == rows->size() ? infinity : time_of(entry, state);
}

void Schedule::add_rows(std::uint32_t id, std::uint32_t k, State state, double after) {
  const Family& family = net_->families[id];
  for (std::uint32_t row = 0; row < family.rows; ++row) {
    Entry entry{0, {id, row}, k, 0};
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

void Schedule::add_sorted_rows(std::uint32_t id, std::uint32_t k, double after) {
  const std::vector<std::uint32_t>& rows = *net_->families[id].rows_by_time[k];
  const auto time = [&](std::uint32_t row) { return time_of({0, {id, row}, k, 0}, {}); };
  const auto next = std::ranges::upper_bound(rows, after, {}, time);
  if (next != rows.end()) heap_.push_back({time(*next), {id, *next}, k, static_cast<double>(next - rows.begin())});
}

void Schedule::fill(State state, double after) {
  heap_.clear();
  due_.clear();
  for (std::uint32_t id = 0; id < net_->families.size(); ++id) {
    for (std::uint32_t k = 0; k < net_->families[id].at.size(); ++k) {
      if (sorted_rows({0, {id, 0}, k, 0})) {
        add_sorted_rows(id, k, after);
      } else {
        add_rows(id, k, state, after);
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
  for (Entry entry : heap_) {
    for (; entry.time <= end_of_instant(now); advance(entry, {})) {
      due.push_back(entry.instance);
      if (!sorted_rows(entry)) break;
    }
  }
}

std::optional<Instance> Schedule::pop(State state) {
  if (heap_.empty() || heap_.front().time > end_of_instant(state[slot::time])) return std::nullopt;
  const Instance instance = heap_.front().instance;
  if (advance_within_time(heap_.front())) return instance;
  std::ranges::pop_heap(heap_, std::greater<>());
  advance(heap_.back(), state);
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
