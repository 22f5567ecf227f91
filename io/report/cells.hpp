// Reads some cells of a quantity. A cell is step * elements + element, where a step is a sample time or a batch.
#pragma once

#include <clockrace/io/report/selection.hpp>

#include <functional>

namespace clockrace {

// They ascend.
using Cells = std::span<const std::uint64_t>;

// The stored cells behind some of a quantity's, each with the position among those of the one that it is part of.
struct StoredCells {
  StoredCells(const Quantity& quantity, Cells wanted);

  std::vector<std::uint64_t> cells;
  std::vector<std::size_t> owners;
};

// As [row, cell], for consecutive rows of an array whose rows are paths or scenarios, and have so many values.
void read_stored(ResultReader& reader, const std::string& array, std::uint64_t row_values, Range rows, Cells cells,
                 std::vector<double>& out);
// The same for an array that has the quantity's elements at each of some steps. Totals are added up.
void read_cells(ResultReader& reader, const std::string& array, const Quantity& quantity, std::uint64_t steps,
                Range rows, Cells cells, std::vector<double>& out);
// The same for the quantity's own values in some paths. Those of a tally are its sums.
void read_values(ResultReader& reader, const Quantity& quantity, Range paths, Cells cells, std::vector<double>& out);

// The cells of a quantity at the given times and elements, in groups of at most `most`.
void for_each_cell_group(const Quantity& quantity, std::span<const std::uint64_t> times,
                         std::span<const std::uint64_t> elements, std::size_t most,
                         const std::function<void(Cells)>& visit);

}  // namespace clockrace
