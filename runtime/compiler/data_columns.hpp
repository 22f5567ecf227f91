// Finds which columns of a data file hold which observations, and its times.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

struct DataColumns {
  struct Cell {
    std::size_t column;
    std::uint32_t element;  // unless there are keys
  };

  std::uint32_t file = 0;
  std::vector<std::size_t> keys;  // of a long table: the column of each index
  std::vector<Cell> values;
};

// Of each of the net's observations, whose elements are the domains. Throws InputError if one has none, or is unclear.
std::vector<DataColumns> find_data_columns(Compilation& c, const std::vector<Domain>& domains);

// The column that `time` names, or is headed "time" or "t", or else the only one that no observation takes.
std::size_t find_time_column(const Compilation& c, std::uint32_t file, const std::vector<DataColumns>& all);

}  // namespace clockrace
