#include <clockrace/io/report/histogram.hpp>

#include <algorithm>
#include <array>
#include <set>

namespace clockrace {

namespace {

// Some of a cell's distinct values.
class Lattice {
 public:
  void add(double value) {
    constexpr std::size_t most_values = 4096;
    if (values_.size() < most_values && std::isfinite(value)) values_.insert(value);
  }

  // The greatest of which all the gaps are multiples, if that is not far below the least gap.
  std::optional<double> step() const {
    constexpr int most_divisions = 12;
    constexpr double tolerance = 1e-4;
    if (values_.size() < 2) return std::nullopt;
    const double first = *values_.begin(), span = *values_.rbegin() - first;
    double gap = span;
    for (auto value = values_.begin(), next = std::next(value); next != values_.end(); value = next++)
      if (*next - *value > 1e-9 * span) gap = std::min(gap, *next - *value);
    for (int divisions = 1; divisions <= most_divisions; ++divisions) {
      const double step = span / std::round(span * divisions / gap);
      const auto is_on_it = [&](double value) {
        return std::abs(std::remainder((value - first) / step, 1.0)) < tolerance;
      };
      if (std::ranges::all_of(values_, is_on_it)) return step;
    }
    return std::nullopt;
  }

 private:
  std::set<double> values_;
};

}  // namespace

Bins::Bins(double least, double greatest, std::optional<double> step, std::uint64_t values) {
  const double most = std::clamp(std::round(1.5 * std::sqrt(static_cast<double>(values))), 10.0, 40.0);
  if (!std::isfinite(greatest - least)) return;
  if (least == greatest) only_value = least;
  if (only_value || (step && *step > 1 && *step == std::floor(*step) && greatest - least < 3 * *step)) step = 1;
  if (!step) {
    first = least;
    width = (greatest - least) / most;
    count = static_cast<std::size_t>(most);
    return;
  }
  const double steps = std::round((greatest - least) / *step), in_a_bin = std::ceil((steps + 1) / most);
  first = least - *step / 2;
  width = in_a_bin * *step;
  count = static_cast<std::size_t>(steps / in_a_bin) + 1;
}

std::size_t Bins::of(double value) const {
  return static_cast<std::size_t>(std::min(std::max(0.0, (value - first) / width), static_cast<double>(count - 1)));
}

std::vector<Bins> common_bins(const std::vector<Sample>& samples) {
  std::vector<Lattice> lattices(samples[0].cells);
  std::vector<double> ends(2 * samples[0].cells, NAN);
  for (const Sample& sample : samples) {
    sample.scan([&](const Batch& batch) {
      constexpr std::size_t rows_of_a_batch = 8192;
      for (std::size_t i = 0; i < std::min(batch.rows, rows_of_a_batch) * batch.cells; ++i)
        lattices[i % batch.cells].add(batch.values[i]);
    });
    const std::vector<double> own = quantiles_of(sample, std::array{0.0, 1.0});
    for (std::size_t i = 0; i < ends.size(); ++i)
      ends[i] = i % 2 == 0 ? std::fmin(ends[i], own[i]) : std::fmax(ends[i], own[i]);
  }
  std::vector<Bins> bins;
  for (std::size_t cell = 0; cell < samples[0].cells; ++cell)
    bins.emplace_back(ends[2 * cell], ends[2 * cell + 1], lattices[cell].step(), samples[0].most_rows);
  return bins;
}

ChartSeries outline_of(const Bins& bins, const std::vector<double>& heights, Style style) {
  ChartSeries outline{style};
  for (std::size_t edge = 0; bins.count > 0 && edge <= bins.count; ++edge) {
    outline.x.insert(outline.x.end(), 2, bins.edge(edge));
    outline.y.push_back(edge > 0 ? heights[edge - 1] : 0);
    outline.y.push_back(edge < bins.count ? heights[edge] : 0);
  }
  return outline;
}

void add_histograms(const Sample& sample, const std::vector<Bins>& bins, std::string_view colour, bool filled,
                    std::span<Panel> panels) {
  std::vector<std::vector<double>> weights;
  for (const Bins& some : bins) weights.emplace_back(some.count);
  std::vector<double> totals(bins.size());
  sample.scan([&](const Batch& batch) {
    for (std::size_t row = 0; row < batch.rows; ++row) {
      for (std::size_t cell = 0; cell < batch.cells; ++cell)
        if (const double x = batch.values[row * batch.cells + cell]; bins[cell].count > 0 && !std::isnan(x)) {
          weights[cell][bins[cell].of(x)] += batch.weight(row);
          totals[cell] += batch.weight(row);
        }
    }
  });
  for (std::size_t cell = 0; cell < bins.size(); ++cell) {
    for (double& weight : weights[cell]) weight /= totals[cell];
    ChartSeries outline = outline_of(bins[cell], weights[cell], {Style::Mark::line, colour});
    if (filled)
      panels[cell].series.push_back(
          {{Style::Mark::band, colour, 0.3}, outline.x, std::vector<double>(outline.x.size()), outline.y});
    panels[cell].series.push_back(std::move(outline));
  }
}

}  // namespace clockrace
