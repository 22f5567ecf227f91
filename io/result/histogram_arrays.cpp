#include <clockrace/io/result/histogram_arrays.hpp>

#include <clockrace/systems/tallies/bins.hpp>

#include <algorithm>

namespace clockrace {
namespace {

// One tally's bins, by scenario and then by element.
struct FlatBins {
  std::vector<double> values;
  std::vector<std::int64_t> counts, ends;
};

FlatBins flatten(const Histograms& histograms, std::uint64_t scenarios, Range cells) {
  FlatBins flat;
  for (std::uint64_t scenario = 0; scenario < scenarios; ++scenario) {
    const auto own = histograms.find(scenario);
    const std::span<const Bin> bins = own == histograms.end() ? std::span<const Bin>() : own->second;
    for (std::uint64_t cell = cells.first; cell < cells.end; ++cell) {
      for (const Bin& bin : bins_of_cell(bins, static_cast<std::uint32_t>(cell))) {
        flat.values.push_back(bin_value(bin.key));
        flat.counts.push_back(static_cast<std::int64_t>(bin.count));
      }
      flat.ends.push_back(std::ssize(flat.values));
    }
  }
  return flat;
}

// With the axes of a tally's counts, but for the replicate.
Column ends_column(const std::string& tally, const ResultColumns& columns) {
  const Column& counts = *std::ranges::find(columns.all(), tally_array(tally, "count"), &Column::name);
  std::vector<std::string> dimensions = counts.dimensions;
  std::vector<std::uint64_t> shape = counts.shape;
  dimensions.erase(dimensions.begin() + 1);
  shape.erase(shape.begin() + 1);
  return {tally_array(tally, "bin_end"), Type::int64, std::move(dimensions), std::move(shape)};
}

}  // namespace

void for_each_histogram_array(const ResultLayout& layout, const ResultColumns& columns, const Histograms& histograms,
                              const std::function<void(Column, const Values&)>& visit) {
  constexpr std::uint64_t chunk_bins = 1 << 12;  // a reader wants a few hundred at a time
  Range cells;
  for (const Variable& tally : layout.tallies) {
    cells = {cells.end, cells.end + tally.elements};
    const FlatBins flat = flatten(histograms, layout.scenarios, cells);
    const std::size_t bins = flat.values.size();
    const auto by_bin = [&](const char* part, Type type) {
      return Column(tally_array(tally.name, part), type, {tally_array(tally.name, "bin")}, {bins}, chunk_bins);
    };
    visit(ends_column(tally.name, columns), {flat.ends.data(), flat.ends.size()});
    visit(by_bin("bin_value", Type::float64), {flat.values.data(), bins});
    visit(by_bin("bin_count", Type::int64), {flat.counts.data(), bins});
  }
}

}  // namespace clockrace
