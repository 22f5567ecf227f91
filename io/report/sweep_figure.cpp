#include <clockrace/io/report/figures.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <set>

namespace clockrace {
namespace {

using Mark = Style::Mark;

constexpr std::size_t most_points = 10000, most_scattered = 2000, most_sweep_panels = 60, most_whiskers = 60;

// A swept parameter that varies over the points shown.
struct Factor {
  std::string name;
  std::vector<double> values;  // [point]
  std::vector<double> levels;  // distinct and ascending

  std::size_t level(std::size_t point) const {
    return static_cast<std::size_t>(std::lower_bound(levels.begin(), levels.end(), values[point]) - levels.begin());
  }

  // Whether the levels span two powers of ten, and crowd towards the least.
  bool is_geometric() const {
    return levels.size() > 2 && levels[0] > 0 && levels.back() >= 100 * levels[0] &&
           levels[(levels.size() - 1) / 2] < levels.back() / 5;
  }
};

struct Response {
  std::string title, label;
  std::vector<double> mean, low, high;  // [point]
};

class SweepFigure {
 public:
  explicit SweepFigure(Scene& scene) : scene_(scene) {
    choose_points(most_points);
    if (!is_grid()) choose_points(most_scattered);
  }

  Figure draw() {
    if (factors_.empty()) return figure_;
    std::vector<Response> responses;
    for (const Subject& subject : scene_.subjects) add_responses(subject, responses);
    if (!is_grid())
      draw_scatter(responses);
    else if (factors_.size() == 1 || factors_[1].levels.size() <= 4)
      draw_curves(responses);
    else
      draw_heat_maps(responses);
    for (Panel& panel : figure_.panels) panel.constant = common_height(panel);
    scene_.leave_out_constants(figure_);
    if (points_.size() < scene_.selection.scenarios.size())
      scene_.omissions.push_back(
          fmt::format("The sweep shows {} of {} scenarios.", points_.size(), scene_.selection.scenarios.size()));
    return std::move(figure_);
  }

 private:
  // The factor with the most levels comes first.
  void choose_points(std::size_t most) {
    points_ = scene_.selection.scenarios.sample(most);
    std::vector<Range> positions;
    for (const std::uint64_t scenario : points_) positions.push_back({scenario, scenario + 1});
    factors_.clear();
    for (const std::string& name : scene_.reader.contents().swept) {
      Factor factor{name, std::vector<double>(points_.size())};
      scene_.reader.read(name, positions, factor.values.data());
      const std::set<double> distinct(factor.values.begin(), factor.values.end());
      factor.levels.assign(distinct.begin(), distinct.end());
      if (distinct.size() > 1) factors_.push_back(std::move(factor));
    }
    std::stable_sort(factors_.begin(), factors_.end(),
                     [](const Factor& a, const Factor& b) { return a.levels.size() > b.levels.size(); });
  }

  // Whether the points are each combination of one or two factors' levels, once.
  bool is_grid() const {
    if (factors_.size() != 2) return factors_.size() == 1 && factors_[0].levels.size() == points_.size();
    std::set<std::size_t> places;
    for (std::size_t point = 0; point < points_.size(); ++point) places.insert(place(point));
    return places.size() == points_.size() && places.size() == factors_[0].levels.size() * factors_[1].levels.size();
  }

  // In a grid whose rows are the second factor's levels.
  std::size_t place(std::size_t point) const {
    return factors_[0].level(point) + (factors_.size() > 1 ? factors_[1].level(point) * factors_[0].levels.size() : 0);
  }

  std::vector<double> in_grid_order(const std::vector<double>& values) const {
    std::vector<double> ordered(values.size());
    for (std::size_t point = 0; point < values.size(); ++point) ordered[place(point)] = values[point];
    return ordered;
  }

  void add_responses(const Subject& subject, std::vector<Response>& responses) {
    const Quantity& quantity = subject.quantity;
    const std::size_t first = responses.size();
    const std::string label = quantity.is_probability() ? "probability" : "mean " + scene_.final_label(quantity);
    for (const std::uint64_t element : subject.elements)
      responses.push_back({scene_.selection.title(quantity, element), label});
    const std::vector<std::uint64_t> cells = scene_.final_cells(subject);
    for (const std::uint64_t scenario : points_) {
      const Estimates estimates = scene_.estimate(quantity, scenario, cells, {});
      for (std::size_t cell = 0; cell < cells.size(); ++cell) {
        responses[first + cell].mean.push_back(estimates.cells[cell].mean);
        responses[first + cell].low.push_back(estimates.cells[cell].low);
        responses[first + cell].high.push_back(estimates.cells[cell].high);
      }
    }
  }

  void draw_curves(const std::vector<Response>& responses) {
    const Factor& across = factors_[0];
    const std::size_t length = across.levels.size(), curves = points_.size() / length;
    const Mark interval_mark = length <= most_whiskers ? Mark::whiskers : Mark::band;
    const double interval_opacity = length <= most_whiskers ? 1 : 0.25;
    for (const Response& response : responses) {
      Panel& panel = figure_.panels.emplace_back(
          Panel{response.title, across.name, response.label, {}, {}, across.is_geometric()});
      const std::vector<double> mean = in_grid_order(response.mean), low = in_grid_order(response.low),
                                high = in_grid_order(response.high);
      for (std::size_t curve = 0; curve < curves; ++curve) {
        ChartSeries line{{Mark::line, palette[curve]}, across.levels},
            interval{{interval_mark, palette[curve], interval_opacity}, across.levels};
        for (std::size_t i = curve * length; i < (curve + 1) * length; ++i) {
          line.y.push_back(mean[i]);
          interval.y.push_back(low[i]);
          interval.y_high.push_back(high[i]);
        }
        panel.series.insert(panel.series.end(), {interval, line});
        if (length <= most_whiskers) panel.series.push_back({{Mark::points, palette[curve]}, line.x, line.y});
      }
    }
    for (std::size_t curve = 0; curve < curves; ++curve)
      figure_.legend.emplace_back(
          Style{Mark::line, palette[curve]},
          curves == 1 ? "mean" : fmt::format("{} = {:.4g}", factors_[1].name, factors_[1].levels[curve]));
    if (scene_.reader.contents().replicates > 1)
      figure_.legend.emplace_back(Style{interval_mark, curves == 1 ? palette[0] : "#555555", interval_opacity},
                                  "95% confidence interval");
    figure_.caption = "The mean of each scenario.";
  }

  void draw_heat_maps(const std::vector<Response>& responses) {
    for (const Response& response : responses)
      figure_.panels.push_back({response.title + ": " + response.label,
                                factors_[0].name,
                                factors_[1].name,
                                {},
                                HeatMap{factors_[0].levels, factors_[1].levels, in_grid_order(response.mean)}});
    figure_.caption = "The mean of each scenario. Cells are of equal size, however the values are spaced.";
  }

  void draw_scatter(const std::vector<Response>& responses) {
    const Style dots{Mark::points, palette[0], 0.7};
    for (const Response& response : responses)
      for (const Factor& factor : factors_)
        if (figure_.panels.size() < most_sweep_panels)
          figure_.panels.push_back({response.title,
                                    factor.name,
                                    response.label,
                                    {{dots, factor.values, response.mean}},
                                    {},
                                    factor.is_geometric()});
    if (responses.size() * factors_.size() > most_sweep_panels)
      scene_.omissions.push_back(fmt::format(
          "The sweep shows only its first {} panels; name the quantities that you want.", most_sweep_panels));
    figure_.legend = {{dots, "one scenario"}};
    figure_.caption = "The mean of each scenario against each swept parameter, while the others vary too.";
  }

  Scene& scene_;
  std::vector<std::uint64_t> points_;
  std::vector<Factor> factors_;
  Figure figure_{"Sweep"};
};

}  // namespace

Figure sweep_figure(Scene& scene) { return SweepFigure(scene).draw(); }

}  // namespace clockrace
