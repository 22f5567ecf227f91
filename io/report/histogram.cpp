#include <clockrace/io/report/histogram.hpp>

#include <algorithm>
#include <array>

namespace clockrace {

Bins::Bins(double least, double greatest, bool whole) {
  constexpr std::size_t histogram_bins = 40;
    if (!std::isfinite(greatest - least)) return;
    whole = whole || least == greatest ||
            (least == std::floor(least) && greatest == std::floor(greatest) && greatest > least + 1);
    width = whole ? std::ceil((greatest - least + 1) / histogram_bins) : (greatest - least) / histogram_bins;
    first = whole ? least - 0.5 : least;
    count = whole ? static_cast<std::size_t>((greatest - least) / width) + 1 : histogram_bins;
  }

std::size_t Bins::of(double value) const {
  return static_cast<std::size_t>(std::min(std::max(0.0, (value - first) / width), static_cast<double>(count - 1)));
}

std::vector<Bins> common_bins(const std::vector<Sample>& samples, bool whole) {
  std::vector<double> ends(2 * samples[0].cells, NAN);
  for (const Sample& sample : samples) {
    const std::vector<double> own = quantiles_of(sample, std::array{0.0, 1.0});
    for (std::size_t i = 0; i < ends.size(); ++i)
      ends[i] = i % 2 == 0 ? std::fmin(ends[i], own[i]) : std::fmax(ends[i], own[i]);
  }
  std::vector<Bins> bins;
  for (std::size_t cell = 0; cell < samples[0].cells; ++cell)
    bins.emplace_back(ends[2 * cell], ends[2 * cell + 1], whole);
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
