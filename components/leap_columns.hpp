// What the leaping kernels work on, in a table of lane rows.
#pragma once

#include <clockrace/components/lane_columns.hpp>

#include <span>

namespace clockrace {

// Rows that hold means, and then the firings drawn for them.
struct FiringRows {
  static constexpr Row multiple = 16;  // `count` is a multiple of this; the spare rows hold 0
  static constexpr Row padded(Row count) { return (count + multiple - 1) / multiple * multiple; }

  Row first = 0, count = 0;
  Row rooms =
      0;  // if not 0, the first of as many rows: the fewest firings that a count which the flow changes is worth
  Row chances = 0;  // where the rows hold binomial trials rather than means, the first of as many rows
  Row pairs = 0;    // if not 0, only so many rows at the start of each half are in use
  Row hazards = 0;  // if not 0, the first of as many rows with -log(1 - chance), which is then not computed
};

struct Amount {
  Row row = 0;
  double amount = 0;
};

// A sparse matrix by lines. Line i is the entries from offsets[i] up to offsets[i + 1].
struct AmountLines {
  std::vector<std::uint32_t> offsets{0};
  std::vector<Amount> entries;

  void add_line(const std::vector<Amount>& line) {
    entries.insert(entries.end(), line.begin(), line.end());
    offsets.push_back(static_cast<std::uint32_t>(entries.size()));
  }
  std::span<const Amount> operator[](std::size_t i) const {
    return std::span(entries).subspan(offsets[i], offsets[i + 1] - offsets[i]);
  }
};

// The stoichiometry, both ways round.
struct Stoichiometry {
  std::vector<Row> places;    // the rows that firings change, in rising order
  std::vector<bool> may_owe;  // whether a place is a count of firings, rather than of tokens
  AmountLines by_place;       // the rows of firings, and what each firing adds
  Row first_firing = 0;
  AmountLines by_firing;  // the same, from first_firing on; its rows index `places`
  bool whole = true;
};

// The lanes in which a place has left the range of a count.
struct Overdraft {
  std::uint32_t place;
  LaneMask lanes;
};

}  // namespace clockrace
