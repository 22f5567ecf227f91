// The firings that `at` schedules.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/queues/tie_break.hpp>

#include <tuple>

namespace clockrace {

inline bool has_schedule(const Net& net) {
  return std::ranges::any_of(net.families, [](const Family& family) { return !family.at.empty() && family.rows > 0; });
}

// Gives a family its `rows_by_time`.
void sort_scheduled_rows(Family& family);

// About how many `at` firings may be due together. Times that vary are taken as they are before the setups.
std::size_t most_due_together(const Net& net);

// When each entry of `at` is next due, in one replicate. A firing stays due throughout its instant. Every function may
// throw PathFailure.
class Schedule {
 public:
  explicit Schedule(const Net& net) : net_(&net) {}

  void start(State state);
  // With the times that come after the state's instant, and these that are due within it.
  void resume(State state, const std::vector<Instance>& due = {});
  // Appends those of this instant that have not had their turn.
  void save(double now, std::vector<Instance>& due) const;

  // The time of the earliest; infinity if there is none.
  double next() const { return !due_.empty() ? due_time_ : heap_.empty() ? infinity : heap_.front().time; }

  // Takes one that comes within the state's instant, if there is any, for a caller that keeps its own list of the due.
  std::optional<Instance> pop(State state);

  // Enters those that are due and enabled into the tie, with ids from `first_id`. Derived values must be up to date.
  void enter(State state, TieBreak& ties, std::uint32_t first_id, Variates& variates);
  // The one that was entered as first_id + k is about to fire.
  Instance take(std::uint32_t k);
  // None is enabled, so the rest have missed their turn.
  void end_instant() { due_.clear(); }

 private:
  // The times of one instance, or those of all a family's rows by time, which then share an entry.
  struct Entry {
    double time;
    Instance instance;
    std::uint32_t entry;
    double fired;  // how many of its times came before this one

    // Rows that share an entry and a time come one after another, without a change to the heap.
    bool operator>(const Entry& other) const {
      return std::tie(time, instance.family, entry, instance.row) >
             std::tie(other.time, other.instance.family, other.entry, other.instance.row);
    }
  };

  void fill(State state, double after);
  // For entry k of a family's `at`.
  void add_rows(std::uint32_t id, std::uint32_t k, State state, double after);
  void add_sorted_rows(std::uint32_t id, std::uint32_t k, double after);
  const std::vector<std::uint32_t>* sorted_rows(const Entry& entry) const;
  double time_of(const Entry& entry, State state) const;
  bool advance_within_time(Entry& entry) const;
  void advance(Entry& entry, State state) const;

  const Net* net_;
  std::vector<Entry> heap_;
  std::vector<Instance> due_;
  double due_time_ = 0;
};

}  // namespace clockrace
