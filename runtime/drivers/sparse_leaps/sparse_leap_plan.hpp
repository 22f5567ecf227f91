// A sparse net laid out for exact leaps, family by family. Each thread makes its own, when it first leaps.
#pragma once

#include <clockrace/components/leap_columns.hpp>
#include <clockrace/components/sparse_plan.hpp>
#include <clockrace/runtime/drivers/rows/column_program.hpp>

namespace clockrace {

// Flows are the channels, in the order of their families and rows. Programs read slots and brackets, which lie as in
// a sparse replicate.
struct SparseLeapPlan {
  SparseLeapPlan(const Net& net, const SparsePlan& plan);

  struct Flows {
    std::uint32_t first;
    bool may_leap;
    ColumnProgram hazards, bounds;
  };
  struct Terms {
    const Derived* derived;
    ColumnProgram values, bounds;
  };

  std::vector<Flows> families;
  std::vector<Terms> derived;
  std::vector<ColumnProgram> alarms;  // whether `stop` may hold, or an immediate be enabled

  // Beside the flows.
  std::vector<Instance> instances;
  std::vector<std::uint32_t> channels;
  AmountLines changes;  // none for a flow that may not leap

  Adjacency changers;         // for each slot that has a bracket: the flows that change it in a leap
  double largest_change = 1;  // of any slot
  double counts = 0;          // that have brackets
};

}  // namespace clockrace
