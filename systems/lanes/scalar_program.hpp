#pragma once

#include <clockrace/components/lane_columns.hpp>

namespace clockrace {

// A lane program for a table of one lane, where no other lanes share the cost of decoding. It is packed small, and
// neighbouring instructions of one kind are decoded once.
class ScalarProgram {
 public:
  ScalarProgram() = default;
  // `as_lanes` gives just what a lane would, where a function has a vector form.
  explicit ScalarProgram(const LaneProgram& program, bool as_lanes = false);

  std::size_t operations() const { return operands_.size() + terms_.size(); }
  void run(double* rows) const;

 private:
  struct Operands {
    Row out, a, b, c;
  };
  // Instructions of one kind. Those of a run of sums have their terms from number b up to c.
  struct Run {
    Node node;
    bool of_sums;
    std::uint32_t count;
    LaneProgram for_kernels;  // instead, if there is any
  };

  std::vector<Run> runs_;
  std::vector<Operands> operands_;
  std::vector<std::pair<Row, double>> terms_;
};

}  // namespace clockrace
