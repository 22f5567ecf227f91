// What the lane kernels work on. Memory is a table of rows, each with one double for every lane. The first rows are
// the net's slots.
#pragma once

#include <clockrace/components/formula.hpp>

namespace clockrace {

using Row = std::uint32_t;
using LaneMask = std::uint64_t;  // bit i is lane i

constexpr std::size_t most_lanes = 64;

// Op::load copies row a.
struct LaneInstruction {
  Op op = Op::load;
  bool exact = true;  // an elementary function must give just what it gives for one replicate
  Row out = 0, a = 0, b = 0, c = 0;
  const Series* series = nullptr;
  std::vector<std::pair<Row, double>> terms;  // if there are any, Op::add adds each row times its weight, in place of b
};

constexpr bool has_vector_form(Op op) {
  return op == Op::exp || op == Op::log || op == Op::sin || op == Op::cos || op == Op::power;
}

using LaneProgram = std::vector<LaneInstruction>;

// A hazard of the form rate * a * b, with `order` of the factors a and b. It is 0 if they are, whatever the rate.
struct Channel {
  std::uint8_t order = 0;
  bool constant = true;
  Row a = 0, b = 0, rate_row = 0;
  double rate = 0;
};

// Channels whose running sums lie in the rows after `sums`. The first whose sum passes the target fires.
struct Selection {
  Row sums = 0, target = 0;
  std::uint32_t first = 0, count = 0;  // their numbers as outcomes

  Row total() const { return sums + count; }
};

// What the outcomes do to some rows, packed into the 52 bits of one word for each outcome. The bits under a field's
// mask, in the mantissa of `unit`, make a double that is `zero` plus the change.
struct ChangeWord {
  struct Field {
    Row row = 0;
    bool replaces = false;  // the row is set to the value, instead of changed by it
    std::uint64_t mask = 0;
    double unit = 0, zero = 0;
  };

  std::vector<Field> fields;
  std::vector<std::uint64_t> outcomes;  // outcome 0 changes nothing
};

// One step's outcome is the winner of a selection, or else the number in the row `forced`, from first_forced on.
struct Changes {
  std::vector<Selection> selections;
  Row forced = 0;
  std::uint32_t first_forced = 0;
  std::vector<ChangeWord> words;
};

// A number for each of a place's oldest tokens, oldest first. The rows past those in use hold infinity.
struct ClockRows {
  Row first = 0, count = 0;
  Row used = 0;    // holds how many are in use
  Row beside = 0;  // if not 0, the first of as many rows again, with a second number for each token
};

}  // namespace clockrace
