// The phases of the clocks whose laws are arrival processes.
#pragma once

#include <clockrace/systems/laws/arrivals.hpp>

namespace clockrace::detail {

// A phase outlives its clock, so that the next gap is correlated with the last. It starts again only when it is
// forgotten, or under a process of another order.
class PhaseColumn {
 public:
  bool holds(std::size_t i) const { return i < rows_.size() && !rows_[i].phase.empty(); }
  // Whether the clock's present law is a gap of its process.
  bool in_gap(std::size_t i) const { return i < rows_.size() && rows_[i].in_gap; }

  // The law of the process's next gap.
  Law enter_gap(std::size_t i, const Law& process) {
    if (i >= rows_.size()) rows_.resize(i + 1);
    Row& row = rows_[i];
    if (row.phase.size() != phase_size(process)) {
      row.phase.resize(phase_size(process));
      start_phase(process, row.phase);
    }
    row.process = process;
    row.in_gap = true;
    return gap_law(process, row.phase);
  }

  void leave_gap(std::size_t i) {
    if (i < rows_.size()) rows_[i].in_gap = false;
  }

  int marks(std::size_t i) const { return in_gap(i) ? mark_count(rows_[i].process) : 1; }

  int arrive(std::size_t i, double gap, Variates& variates) {
    return clockrace::arrive(rows_[i].process, rows_[i].phase, gap, variates);
  }

  // Returns the log of the mark's probability.
  double observe(std::size_t i, double gap, int mark) {
    return observe_arrival(rows_[i].process, rows_[i].phase, gap, mark);
  }

  void forget(std::size_t i) {
    if (i < rows_.size()) rows_[i] = {};
  }
  void clear() { rows_.clear(); }

 private:
  struct Row {
    Law process;
    std::vector<double> phase;
    bool in_gap = false;
  };
  std::vector<Row> rows_;
};

}  // namespace clockrace::detail
