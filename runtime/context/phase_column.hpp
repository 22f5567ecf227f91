// The phases of the clocks whose laws are arrival processes.
#pragma once

#include <clockrace/systems/laws/arrivals.hpp>

namespace clockrace::detail {

// A phase outlives its clock, so that the next gap is correlated with the last. It starts again only when it is
// forgotten, or under a process of another order.
class PhaseColumn {
 public:
  bool holds(std::size_t i) const { return i < entries_.size() && !entries_[i].phase.empty(); }
  // Whether the clock's present law is a gap of its process.
  bool in_gap(std::size_t i) const { return i < entries_.size() && entries_[i].in_gap; }

  // The law of the process's next gap.
  Law enter_gap(std::size_t i, const Law& process) {
    if (i >= entries_.size()) entries_.resize(i + 1);
    Entry& entry = entries_[i];
    if (entry.phase.size() != phase_size(process)) {
      entry.phase.resize(phase_size(process));
      start_phase(process, entry.phase);
    }
    entry.process = process;
    entry.in_gap = true;
    return gap_law(process, entry.phase);
  }

  void leave_gap(std::size_t i) {
    if (i < entries_.size()) entries_[i].in_gap = false;
  }

  int marks(std::size_t i) const { return in_gap(i) ? mark_count(entries_[i].process) : 1; }

  int arrive(std::size_t i, double gap, Variates& variates) {
    return clockrace::arrive(entries_[i].process, entries_[i].phase, gap, variates);
  }

  // Returns the log of the mark's probability.
  double observe(std::size_t i, double gap, int mark) {
    return observe_arrival(entries_[i].process, entries_[i].phase, gap, mark);
  }

  void forget(std::size_t i) {
    if (i < entries_.size()) entries_[i] = {};
  }
  void clear() { entries_.clear(); }

 private:
  struct Entry {
    Law process;
    std::vector<double> phase;
    bool in_gap = false;
  };
  std::vector<Entry> entries_;
};

}  // namespace clockrace::detail
