#include <clockrace/runtime/study/simulator.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {

void shape_block(ResultBlock& block, const ResultLayout& layout, std::uint64_t first, std::size_t count,
                 bool log_events, bool in_runs) {
  const auto shape = [](auto& columns, const std::vector<Variable>& variables, std::size_t rows) {
    columns.resize(variables.size());
    for (std::size_t v = 0; v < variables.size(); ++v) columns[v].resize(rows * variables[v].elements);
  };
  block.first = first;
  block.count = count;
  block.in_runs = in_runs;
  block.run_ends.clear();
  if (in_runs)
    block.paths.resize(layout.paths.size());
  else
    shape(block.paths, layout.paths, count * layout.times.size());
  shape(block.extras, layout.extras, count);
  // A replicate that fails as it is set up has none.
  for (std::vector<double>& column : block.extras) std::fill(column.begin(), column.end(), NAN);
  block.tallies.resize(layout.tallies.size() * tally_statistics.size());
  for (std::size_t c = 0; c < block.tallies.size(); ++c)
    block.tallies[c].assign(count * layout.tallies[c / tally_statistics.size()].elements, NAN);
  block.histograms.clear();
  block.status.resize(count);
  block.end_time.resize(count);
  block.events.resize(count);
  block.logs.resize(log_events ? count : 0);
  const EventLog empty;
  std::fill(block.logs.begin(), block.logs.end(), empty);
  block.failures.clear();
}

}  // namespace clockrace
