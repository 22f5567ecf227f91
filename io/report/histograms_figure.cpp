#include <clockrace/io/report/figures.hpp>
#include <clockrace/io/report/histogram.hpp>

namespace clockrace {

Figure histograms_figure(Scene& scene) {
  Figure figure{"Final values", "The share of replicates in each bin. Stop times are of the replicates that stopped."};
  for (const Subject& subject : scene.subjects) {
    const Quantity& quantity = subject.quantity;
    if (quantity.kind == Quantity::Kind::tally || scene.is_fitted(quantity)) continue;
    if (scene.reader.contents().replicates == 1 || !scene.estimator.has_values(quantity) || quantity.is_probability())
      continue;
    const std::vector<std::uint64_t> cells = scene.final_cells(subject);
    std::vector<Sample> samples;
    for (const std::uint64_t scenario : scene.scenarios)
      samples.push_back(scene.estimator.sample(quantity, scenario, cells));
    for (const std::uint64_t element : subject.elements)
      figure.panels.push_back(
          {scene.selection.title(quantity, element), scene.final_label(quantity), "share of replicates"});
    const std::vector<Bins> bins = common_bins(samples, quantity.whole);
    for (std::size_t i = 0; i < samples.size(); ++i)
      add_histograms(samples[i], bins, palette[i], samples.size() == 1, std::span(figure.panels).last(cells.size()));
  }
  figure.legend = scene.scenario_legend();
  return figure;
}

}  // namespace clockrace
