#include <clockrace/io/report/tally_values.hpp>

#include <algorithm>
#include <numeric>

namespace clockrace {

void TallyTotals::add(const std::array<double, tally_statistics.size()>& statistics) {
  const auto [own_count, own_sum, own_least, own_greatest, own_squares] = statistics;
  if (std::isnan(own_count)) return;
  ++replicates;
  if (own_count == 0) return;
  ++contributors;
  const double shift = count > 0 ? own_sum / own_count - sum / count : 0;
  squares += own_squares + shift * shift * count * own_count / (count + own_count);
  count += own_count;
  sum += own_sum;
  least = std::min(least, own_least);
  greatest = std::max(greatest, own_greatest);
}

double TallyTotals::mean() const { return least == greatest ? least : sum / count; }

double TallyTotals::sd() const {
  if (count < 2) return NAN;
  if (least == greatest) return 0;
  const double variance = squares / (count - 1);
  return std::isnormal(variance) ? std::sqrt(variance) : NAN;  // or else the squares have left the range of doubles
}

TallyHistogram read_histogram(ResultReader& reader, const Quantity& tally, std::uint64_t scenario,
                              std::uint64_t element) {
  const auto bins_before = [&](std::uint64_t cell) {
    if (cell == 0) return std::uint64_t{0};
    return static_cast<std::uint64_t>(reader.read(tally_array(tally.name, "bin_end"), {cell - 1, cell})[0]);
  };
  std::map<double, double> pooled;
  for (const std::uint64_t part : tally.parts ? (*tally.parts)[element] : std::vector{element}) {
    const std::uint64_t cell = scenario * tally.stored_elements + part;
    const Range bins{bins_before(cell), bins_before(cell + 1)};
    if (bins.empty()) continue;
    const std::string array = tally_array(tally.name, "bin_value");
    if (bins.end > reader.shape(array).lengths.at(0)) throw InputError({reader.file()}, "/" + array + " ends early");
    const std::vector<double> values = reader.read(array, bins),
                              counts = reader.read(tally_array(tally.name, "bin_count"), bins);
    for (std::size_t bin = 0; bin < values.size(); ++bin) pooled[values[bin]] += counts[bin];
  }
  TallyHistogram histogram;
  for (const auto& [value, count] : pooled) {
    histogram.values.push_back(value);
    histogram.counts.push_back(count);
  }
  return histogram;
}

double quantile_of(const TallyHistogram& histogram, const TallyTotals& totals, double level) {
  if (totals.count == 0 || histogram.values.empty()) return NAN;
  std::vector<double> so_far(histogram.counts.size());
  std::partial_sum(histogram.counts.begin(), histogram.counts.end(), so_far.begin());
  const auto at_rank = [&](double rank) {
    if (rank == 0) return totals.least;
    if (rank >= so_far.back() - 1) return totals.greatest;
    const double value = histogram.values[std::ranges::upper_bound(so_far, rank) - so_far.begin()];
    return std::clamp(value, totals.least, totals.greatest);
  };
  const double rank = level * (so_far.back() - 1), below = std::floor(rank);
  return std::lerp(at_rank(below), at_rank(below + 1), rank - below);
}

}  // namespace clockrace
