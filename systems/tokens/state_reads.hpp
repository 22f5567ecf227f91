// What formulas on single tokens read of the rest of the state. While that is unchanged, so are their values.
#pragma once

#include <clockrace/systems/expression/evaluate.hpp>

#include <vector>

namespace clockrace {

class StateReads {
 public:
  void note(const Formula& formula, State state, std::size_t row) {
    for (const Node& node : formula.nodes)
      if (node.op == Op::load && (node.uses & uses::changing)) noted_.push_back(leaf_value(node, state, row));
  }

  // Whether what has been noted since the last call differs from what had been before it.
  bool have_changed() {
    const bool differs = noted_ != last_;
    last_.swap(noted_);
    noted_.clear();
    return differs;
  }

 private:
  std::vector<double> noted_, last_;
};

}  // namespace clockrace
