#include <clockrace/io/report/figures.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace clockrace {
namespace {

using Mark = Style::Mark;

constexpr std::size_t sample_paths = 5;

constexpr Style outer_band{Mark::band, palette[0], 0.16}, inner_band{Mark::band, palette[0], 0.3};
constexpr Style median_line{Mark::line, palette[0]}, mean_line{Mark::dashed_line, palette[1]};
constexpr Style path_line{Mark::thin_line, "#555555", 0.55};
constexpr Style data_points{Mark::points, "#222222"}, held_out_points{Mark::points, palette[4]};

// One of every `stride` values, from `first`.
std::vector<double> strided(const std::vector<double>& values, std::size_t first, std::size_t stride,
                            std::size_t count) {
  std::vector<double> some(count);
  for (std::size_t i = 0; i < count; ++i) some[i] = values[first + i * stride];
  return some;
}

// A subject's estimates at these times, a group of cells at a time.
Estimates over_time(Scene& scene, const Subject& subject, std::uint64_t scenario, Cells times,
                    std::span<const double> levels) {
  Estimates all;
  const auto extend = [](auto& values, const auto& more) { values.insert(values.end(), more.begin(), more.end()); };
  for_each_cell_group(subject.quantity, times, subject.elements, scene.estimator.most_cells(), [&](Cells cells) {
    const Estimates some = scene.estimate(subject.quantity, scenario, cells, levels);
    extend(all.cells, some.cells);
    extend(all.quantiles, some.quantiles);
  });
  return all;
}

// The scene's times that are rows of the data, or go on from them at their usual gap. Between those, an observation of
// a change has only part of it. All of its times, if some row among them is no sample time.
std::vector<std::uint64_t> times_of_rows(const Scene& scene, const std::vector<double>& rows) {
  const std::vector<double>& times = scene.reader.contents().times;
  std::vector<double> gaps;
  for (std::size_t k = 1; k < rows.size(); ++k) gaps.push_back(rows[k] - rows[k - 1]);
  if (gaps.empty() || scene.times.empty()) return scene.times;
  std::ranges::sort(gaps);
  std::vector<std::uint64_t> chosen;
  std::ptrdiff_t matched = 0;
  for (const std::uint64_t time : scene.times) {
    const double turns = (times[time] - rows.back()) / gaps[(gaps.size() - 1) / 2];
    const bool is_row = std::ranges::binary_search(rows, times[time]);
    matched += is_row;
    if (is_row || (turns > 0 && std::abs(turns - std::round(turns)) < 1e-6)) chosen.push_back(time);
  }
  const auto is_in_range = [&](double row) { return row >= times[scene.times[0]] && row <= times[scene.times.back()]; };
  return matched > 1 && matched == std::ranges::count_if(rows, is_in_range) ? chosen : scene.times;
}

// Either of the observations that have data, or of the rest.
class PathsFigure {
 public:
  PathsFigure(Scene& scene, bool of_data) : scene_(scene), contents_(scene.reader.contents()), of_data_(of_data) {
    if (of_data) {
      rows_ = scene.reader.read("data/time", {0, scene.reader.shape("data/time").lengths[0]});
      figure_.title = contents_.fit.empty() ? "Data beside the model" : "Data, fit and forecast";
    }
    shown_ = of_data ? times_of_rows(scene, rows_) : scene.times;
    for (const std::uint64_t time : shown_) times_.push_back(contents_.times[time]);
  }

  Figure draw() {
    for (const Subject& subject : scene_.subjects) {
      const bool has_data = std::ranges::count(contents_.data, subject.quantity.name) > 0;
      if (!subject.quantity.timed() || has_data != of_data_) continue;
      const std::size_t first = figure_.panels.size();
      for (const std::uint64_t element : subject.elements)
        figure_.panels.push_back({.title = scene_.selection.title(subject.quantity, element),
                                  .x_label = contents_.start ? "date" : "time",
                                  .y_label = subject.quantity.whole ? "count" : "value",
                                  .start = contents_.start});
      const std::span<Panel> panels = std::span(figure_.panels).subspan(first);
      if (detailed()) add_sample_paths(subject, panels);
      for (std::size_t i = 0; i < scene_.scenarios.size(); ++i) add_scenario(subject, i, panels);
      if (of_data_) add_data(subject, panels);
    }
    for (Panel& panel : figure_.panels)
      std::stable_partition(panel.series.begin(), panel.series.end(),
                            [](const ChartSeries& s) { return s.style.mark == Mark::band; });
    describe();
    if (of_data_) describe_data();
    for (Panel& panel : figure_.panels) panel.constant = common_height(panel);
    if (!std::ranges::all_of(figure_.panels, [](const Panel& panel) { return panel.constant.has_value(); }))
      scene_.leave_out_constants(figure_);
    return std::move(figure_);
  }

 private:
  bool detailed() const { return scene_.scenarios.size() == 1 && contents_.replicates > 1 && !contents_.summary_only; }

  // Paths drawn from a proposal are not the model's.
  bool shows_paths() const { return detailed() && !of_data_ && !scene_.estimator.weighted(); }

  // Of those that the estimates take in.
  std::vector<std::uint64_t> first_paths() const {
    constexpr std::uint64_t most_searched = 1 << 16;
    const std::uint64_t first = scene_.scenarios[0] * contents_.replicates;
    const Range searched{first, first + std::min(contents_.replicates, most_searched)};
    const std::vector<double> status = scene_.reader.read("outcome/status", searched);
    const std::vector<bool> is_met = scene_.estimator.meets(searched);
    std::vector<std::uint64_t> paths;
    for (std::size_t k = 0; k < status.size() && paths.size() < sample_paths; ++k)
      if (is_met[k] && !failed(static_cast<Status>(status[k]))) paths.push_back(first + k);
    return paths;
  }

  void add_sample_paths(const Subject& subject, std::span<Panel> panels) {
    std::vector<double> values;
    for (const std::uint64_t path : shows_paths() ? first_paths() : std::vector<std::uint64_t>()) {
      scene_.estimator.read(subject.quantity.array, subject.quantity, {path, path + 1}, subject.cells(shown_), values);
      for (std::size_t e = 0; e < panels.size(); ++e)
        panels[e].series.push_back({path_line, times_, strided(values, e, panels.size(), times_.size())});
    }
  }

  void add_scenario(const Subject& subject, std::size_t shown, std::span<Panel> panels) {
    static constexpr std::array levels{0.025, 0.25, 0.5, 0.75, 0.975};
    const Estimates estimates = over_time(scene_, subject, scene_.scenarios[shown], shown_, levels);
    const Style line{Mark::line, palette[shown]}, band{Mark::band, palette[shown], 0.16};
    for (std::size_t e = 0; e < panels.size(); ++e) {
      const auto quantile = [&](std::size_t level) {
        return strided(estimates.quantiles, e * levels.size() + level, panels.size() * levels.size(), times_.size());
      };
      std::vector<double> mean(times_.size());
      for (std::size_t i = 0; i < mean.size(); ++i) mean[i] = estimates.cells[i * panels.size() + e].mean;
      std::vector<ChartSeries>& series = panels[e].series;
      if (detailed()) {
        series.insert(series.end(), {{outer_band, times_, quantile(0), quantile(4)},
                                     {inner_band, times_, quantile(1), quantile(3)},
                                     {median_line, times_, quantile(2)},
                                     {mean_line, times_, mean}});
      } else if (contents_.summary_only) {
        ChartSeries spread{band, times_, mean, mean};
        for (std::size_t i = 0; i < times_.size(); ++i) {
          spread.y[i] -= estimates.cells[i * panels.size() + e].sd;
          spread.y_high[i] += estimates.cells[i * panels.size() + e].sd;
        }
        series.insert(series.end(), {spread, {line, times_, mean}});
      } else {
        const std::size_t low = of_data_ ? 0 : 1;
        series.insert(series.end(), {{band, times_, quantile(low), quantile(4 - low)}, {line, times_, quantile(2)}});
      }
    }
  }

  void add_data(const Subject& subject, std::span<Panel> panels) {
    const std::vector<double> is_held_out = scene_.reader.read("data/held-out", {0, rows_.size()});
    std::vector<double> values;
    Quantity row = subject.quantity;
    row.kind = Quantity::Kind::stored;
    scene_.estimator.read("data/" + row.name, row, {0, rows_.size()}, subject.elements, values);
    for (std::size_t e = 0; e < panels.size(); ++e) {
      std::array<ChartSeries, 2> points{{{data_points}, {held_out_points}}};
      for (std::size_t k = 0; k < rows_.size(); ++k) {
        if (rows_[k] < contents_.times[scene_.times[0]] || rows_[k] > contents_.times[scene_.times.back()]) continue;
        ChartSeries& own = points[is_held_out[k] != 0];
        own.x.push_back(rows_[k]);
        own.y.push_back(values[k * panels.size() + e]);
      }
      has_held_out_ |= !points[1].x.empty();
      panels[e].series.insert(panels[e].series.end(), points.begin(), points.end());
    }
  }

  void describe_data() {
    figure_.legend.emplace_back(data_points, "data");
    if (has_held_out_) figure_.legend.emplace_back(held_out_points, "data left out of the fit");
    figure_.caption = contents_.fit.empty()
                          ? "What would be observed of the replicates, which were drawn without regard to the data."
                          : "Fresh observations of the fitted paths, and after the data of their forecasts. About 19 "
                            "points in 20 should lie within the middle 95%.";
  }

  void describe() {
    auto& legend = figure_.legend;
    const std::string replicates = scene_.selection.where.empty()
                                       ? counted(contents_.replicates, "replicate")
                                       : "the replicates that have " + scene_.selection.where;
    if (detailed()) {
      legend = {{median_line, "median"}, {inner_band, "middle 50%"}, {outer_band, "middle 95%"}, {mean_line, "mean"}};
      if (shows_paths()) legend.emplace_back(path_line, "single replicates");
      figure_.caption = fmt::format("The distribution of {} at each sample time.", replicates);
      return;
    }
    const char* centre = contents_.summary_only ? "mean" : "median";
    legend = scene_.scenario_legend();
    figure_.caption = "One replicate.";
    if (contents_.replicates == 1) return;
    if (legend.empty()) legend.emplace_back(median_line, centre);
    const char* spread = contents_.summary_only ? "mean ± one standard deviation"
                         : of_data_             ? "middle 95%, about the median"
                                                : "middle 50%, about the median";
    legend.emplace_back(Style{Mark::band, scene_.scenarios.size() > 1 ? "#555555" : palette[0], 0.16}, spread);
    figure_.caption = fmt::format("Each line is the {} of {}.", centre, replicates);
  }

  Scene& scene_;
  const ResultContents& contents_;
  bool of_data_, has_held_out_ = false;
  std::vector<std::uint64_t> shown_;  // samples
  std::vector<double> times_, rows_;  // theirs, and those of the data
  Figure figure_{"Paths"};
};

}  // namespace

Figure paths_figure(Scene& scene) { return PathsFigure(scene, false).draw(); }
Figure data_figure(Scene& scene) {
  return scene.reader.contents().data.empty() ? Figure() : PathsFigure(scene, true).draw();
}

}  // namespace clockrace
