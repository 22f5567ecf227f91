#include <clockrace/io/report/figures.hpp>
#include <clockrace/io/report/histogram.hpp>

namespace clockrace {
namespace {

void add_panels(Scene& scene, const Subject& subject, Figure& figure) {
  const Quantity& quantity = subject.quantity;
  const std::vector<std::uint64_t> cells = scene.final_cells(subject);
  std::vector<Sample> samples;
  for (const std::uint64_t scenario : scene.scenarios)
    samples.push_back(scene.estimator.sample(quantity, scenario, cells));
  const std::vector<Bins> bins = common_bins(samples);
  for (std::size_t i = 0; i < cells.size(); ++i)
    figure.panels.push_back({.title = scene.selection.title(quantity, subject.elements[i]),
                             .x_label = scene.final_label(quantity),
                             .y_label = "share of replicates",
                             .constant = bins[i].only_value});
  for (std::size_t i = 0; i < samples.size(); ++i)
    add_histograms(samples[i], bins, palette[i], samples.size() == 1, std::span(figure.panels).last(cells.size()));
}

Figure histograms(Scene& scene, Figure figure, bool of_answers) {
  for (const Subject& subject : scene.subjects) {
    const Quantity& quantity = subject.quantity;
    if (quantity.kind == Quantity::Kind::tally || scene.is_fitted(quantity) || quantity.is_answer() != of_answers)
      continue;
    if (scene.reader.contents().replicates == 1 || !scene.estimator.has_values(quantity) || quantity.is_probability())
      continue;
    if (quantity.kind == Quantity::Kind::stop_time) figure.caption += " Stop times are of the replicates that stopped.";
    add_panels(scene, subject, figure);
  }
  figure.legend = scene.scenario_legend();
  scene.leave_out_constants(figure);
  return figure;
}

}  // namespace

Figure outcomes_figure(Scene& scene) {
  return histograms(
      scene, {"How the outcomes vary", "The share of replicates in each bin, of those that have a value."}, true);
}

Figure final_values_figure(Scene& scene) {
  return histograms(scene, {"Final values", "The share of replicates in each bin."}, false);
}

}  // namespace clockrace
