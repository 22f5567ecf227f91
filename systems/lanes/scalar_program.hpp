#pragma once

#include <clockrace/components/lane_columns.hpp>

namespace clockrace {

// A lane program for a table of one lane, where no other lanes share the cost of decoding. It is packed small, and
// neighbouring instructions of one kind are decoded once.
class ScalarProgram {
 public:
  ScalarProgram() = default;
  explicit ScalarProgram(const LaneProgram& program);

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
  };

  std::vector<Run> runs_;
  std::vector<Operands> operands_;
  std::vector<std::pair<Row, double>> terms_;
};

}  // namespace clockrace
