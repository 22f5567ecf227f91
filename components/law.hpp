// The law of a delay, as data. systems/laws/law.hpp makes and evaluates it.
#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

namespace clockrace {

// How a clock keeps the draw it has left: as a survival (Gibson and Bruck) or an integrated hazard (Anderson).
enum class Space : std::uint8_t { linear, log };

// Whatever does not fit in three numbers: a sample, a mixture's parts, matrices. Built once, then shared and constant.
struct LawTable;

// X = shift + (Y given lower <= Y <= upper), where Y follows the kind. The default is never().
// Laws with tables are equal only when one is a copy of the other.
struct Law {
  std::uint8_t kind = 0;
  bool truncated = false;
  std::array<double, 3> parameters{};
  double shift = 0;
  double lower = -std::numeric_limits<double>::infinity();
  double upper = std::numeric_limits<double>::infinity();
  std::shared_ptr<const LawTable> table;

  bool operator==(const Law&) const = default;
};

// A delay is never negative. A value, such as a drawn parameter, may be.
enum class LawUse { delay, value };

// Rows of numbers.
using Matrix = std::vector<std::vector<double>>;

namespace laws {

// Where an arrival process starts: at `alpha` if given, else time-stationary or just after an arrival.
struct Start {
  std::vector<double> alpha;
  bool stationary = false;
};

}  // namespace laws
}  // namespace clockrace
