// Distribution functions, which show an atom, such as the waits of 0, beside the rest and need no choice of bins.
#include <clockrace/io/report/figures.hpp>

#include <algorithm>
#include <numeric>

namespace clockrace {
namespace {

// Rises that are too small to see are put off until they add up, so a long tail does not take the whole axis.
ChartSeries distribution_function(const TallyHistogram& histogram, std::string_view colour) {
  constexpr double least_rise = 1.0 / 500;
  ChartSeries steps{{Style::Mark::line, colour}};
  const double total = std::accumulate(histogram.counts.begin(), histogram.counts.end(), 0.0);
  double so_far = 0, drawn = 0;
  for (std::size_t bin = 0; bin < histogram.values.size(); ++bin) {
    so_far += histogram.counts[bin];
    const double share = so_far / total;
    if (bin > 0 && share - drawn < least_rise) continue;
    steps.x.insert(steps.x.end(), 2, histogram.values[bin]);
    steps.y.insert(steps.y.end(), {drawn, share});
    drawn = share;
  }
  return steps;
}

// The table has all there is to say of a share.
bool is_of_a_share(const ChartSeries& steps) {
  return std::ranges::all_of(steps.x, [](double x) { return x == 0 || x == 1; });
}

// Whether the values are positive, and the greatest would crowd half of them against the axis.
bool needs_log_scale(const std::vector<ChartSeries>& all) {
  bool crowded = false;
  for (const ChartSeries& steps : all) {
    if (steps.x.empty()) continue;
    if (steps.x[0] <= 0) return false;
    const double median = steps.x[std::ranges::lower_bound(steps.y, 0.5) - steps.y.begin()];
    crowded |= steps.x.back() > 100 * median;
  }
  return crowded;
}

}  // namespace

Figure tallies_figure(Scene& scene) {
  Figure figure{"Tallies", "The share of all the replicates' values that are at most each value, up to 99.8% or more."};
  for (const Subject& subject : scene.subjects) {
    if (subject.quantity.kind != Quantity::Kind::tally) continue;
    if (!scene.selection.where.empty()) {
      scene.omissions.emplace_back(
          "The tallies' distributions are not drawn, as they are stored only for all the replicates together.");
      break;
    }
    for (const std::uint64_t element : subject.elements) {
      Panel panel{scene.selection.title(subject.quantity, element), "value", "cumulative share"};
      for (std::size_t i = 0; i < scene.scenarios.size(); ++i)
        panel.series.push_back(distribution_function(
            read_histogram(scene.reader, subject.quantity, scene.scenarios[i], element), palette[i]));
      panel.log_x = needs_log_scale(panel.series);
      if (scene.has_names || !std::ranges::all_of(panel.series, is_of_a_share))
        figure.panels.push_back(std::move(panel));
    }
  }
  figure.legend = scene.scenario_legend();
  return figure;
}

}  // namespace clockrace
