#include <clockrace/io/report/cells.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace clockrace {

StoredCells::StoredCells(const Quantity& quantity, Cells wanted) {
  std::vector<std::pair<std::uint64_t, std::size_t>> all;
  for (std::size_t owner = 0; owner < wanted.size(); ++owner) {
    const std::uint64_t step = wanted[owner] / quantity.elements, element = wanted[owner] % quantity.elements;
    for (const std::uint64_t part : quantity.parts ? Cells((*quantity.parts)[element]) : Cells(&element, 1))
      all.emplace_back(step * quantity.stored_elements + part, owner);
  }
  std::ranges::sort(all);
  for (const auto& [cell, owner] : all) {
    cells.push_back(cell);
    owners.push_back(owner);
  }
}

void read_stored(ResultReader& reader, const std::string& array, std::uint64_t row_values, Range rows, Cells cells,
                 std::vector<double>& out) {
  Positions in_row;
  for (const std::uint64_t cell : cells) in_row.add(cell);
  std::vector<Range> runs;
  if (in_row.size() == row_values) {
    runs.push_back({rows.first * row_values, rows.end * row_values});
  } else {
    runs.reserve(rows.size() * in_row.ranges().size());
    for (std::uint64_t row = rows.first; row < rows.end; ++row)
      for (const Range run : in_row.ranges())
        runs.push_back({row * row_values + run.first, row * row_values + run.end});
  }
  out.resize(rows.size() * cells.size());
  reader.read(array, runs, out.data());
}

void read_cells(ResultReader& reader, const std::string& array, const Quantity& quantity, std::uint64_t steps,
                Range rows, Cells cells, std::vector<double>& out) {
  constexpr std::uint64_t values_at_once = 1 << 20;
  if (!quantity.parts) {
    read_stored(reader, array, steps * quantity.elements, rows, cells, out);
    return;
  }
  const StoredCells stored(quantity, cells);
  const std::uint64_t stride = divide_up(values_at_once, std::max<std::size_t>(stored.cells.size(), 1));
  out.assign(rows.size() * cells.size(), 0);
  std::vector<double> parts;
  for (std::uint64_t first = rows.first; first < rows.end; first += stride) {
    const Range some{first, std::min(first + stride, rows.end)};
    read_stored(reader, array, steps * quantity.stored_elements, some, stored.cells, parts);
    const double* part = parts.data();
    for (std::uint64_t row = some.first; row < some.end; ++row)
      for (const std::size_t owner : stored.owners) out[(row - rows.first) * cells.size() + owner] += *part++;
  }
}

void read_values(ResultReader& reader, const Quantity& quantity, Range paths, Cells cells, std::vector<double>& out) {
  using Kind = Quantity::Kind;
  read_cells(reader, quantity.array, quantity, quantity.timed() ? reader.contents().times.size() : 1, paths, cells,
             out);
  if (quantity.kind != Kind::stopped && quantity.kind != Kind::stop_time) return;
  const std::vector<double> status = reader.read("outcome/status", paths);
  for (std::size_t row = 0; row < out.size(); ++row) {
    const bool has_stopped = status[row] == static_cast<double>(Status::stopped);
    if (quantity.kind == Kind::stopped) out[row] = has_stopped;
    if (quantity.kind == Kind::stop_time && !has_stopped) out[row] = NAN;
  }
}

void for_each_cell_group(const Quantity& quantity, std::span<const std::uint64_t> times,
                         std::span<const std::uint64_t> elements, std::size_t most,
                         const std::function<void(Cells)>& visit) {
  constexpr std::uint64_t only_time = 0;
  std::vector<std::uint64_t> cells;
  for (const std::uint64_t time : quantity.timed() ? times : std::span(&only_time, 1))
    for (const std::uint64_t element : elements) {
      cells.push_back(time * quantity.elements + element);
      if (cells.size() < most) continue;
      visit(cells);
      cells.clear();
    }
  if (!cells.empty()) visit(cells);
}

}  // namespace clockrace
