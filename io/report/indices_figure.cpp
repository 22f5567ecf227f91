#include <clockrace/io/report/figures.hpp>

namespace clockrace {
namespace {

using Mark = Style::Mark;

void add_bars(std::span<const SobolIndex> indices, Estimate SobolIndex::*kind, double offset, std::string_view colour,
              Panel& panel) {
  constexpr double half_width = 0.17;
  ChartSeries intervals{{Mark::whiskers, "#222222"}};
  for (std::size_t k = 0; k < indices.size(); ++k) {
    const Estimate& index = indices[k].*kind;
    const double x = static_cast<double>(k) + offset;
    panel.series.push_back(
        {{Mark::band, colour, 0.75}, {x - half_width, x + half_width}, {0, 0}, {index.mean, index.mean}});
    intervals.x.push_back(x);
    intervals.y.push_back(index.low);
    intervals.y_high.push_back(index.high);
  }
  panel.series.push_back(std::move(intervals));
}

}  // namespace

Figure indices_figure(Scene& scene) {
  Figure figure{"Sobol indices",
                "The share of the variance of each mean, over the parameters' ranges, that is due to a parameter alone "
                "(first-order), and with all its interactions (total)."};
  const std::vector<std::string>& swept = scene.reader.contents().swept;
  for (const Subject& subject : scene.subjects) {
    for (std::size_t e = 0; e < subject.elements.size() && scene.has_indices; ++e) {
      const auto own = std::span(subject.indices).subspan(e * swept.size(), swept.size());
      if (std::isnan(own[0].total.mean)) continue;
      Panel panel{.title = scene.selection.title(subject.quantity, subject.elements[e]),
                  .y_label = "share of the variance",
                  .categories = swept};
      if (subject.quantity.timed()) panel.x_label = scene.final_label(subject.quantity);
      add_bars(own, &SobolIndex::first_order, -0.19, palette[0], panel);
      add_bars(own, &SobolIndex::total, 0.19, palette[4], panel);
      figure.panels.push_back(std::move(panel));
    }
  }
  figure.legend = {{{Mark::band, palette[0], 0.75}, "first-order"},
                   {{Mark::band, palette[4], 0.75}, "total"},
                   {{Mark::whiskers, "#222222"}, "95% confidence interval"}};
  return figure;
}

}  // namespace clockrace
