#include <clockrace/io/report/figures.hpp>

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace clockrace {
namespace {

using Kind = Quantity::Kind;
using Mark = Style::Mark;

constexpr std::size_t most_panels = 60, most_elements = 24, most_times = 1001, sample_paths = 5, histogram_bins = 40;

constexpr Style outer_band{Mark::band, palette[0], 0.16}, inner_band{Mark::band, palette[0], 0.3};
constexpr Style median_line{Mark::line, palette[0]}, mean_line{Mark::dashed_line, palette[1]};
constexpr Style path_line{Mark::thin_line, "#555555", 0.55};

// One of every `stride` values, from `first`.
std::vector<double> strided(const std::vector<double>& values, std::size_t first, std::size_t stride,
                            std::size_t count) {
  std::vector<double> some(count);
  for (std::size_t i = 0; i < count; ++i) some[i] = values[first + i * stride];
  return some;
}

// A subject's estimates at every time shown, a group of cells at a time.
Estimates over_time(Scene& scene, const Subject& subject, std::uint64_t scenario, std::span<const double> levels) {
  Estimates all;
  const auto extend = [](auto& values, const auto& more) { values.insert(values.end(), more.begin(), more.end()); };
  for_each_cell_group(subject.quantity, scene.times, subject.elements, scene.estimator.most_cells(), [&](Cells cells) {
    const Estimates some = scene.estimate(subject.quantity, scenario, cells, levels);
    extend(all.cells, some.cells);
    extend(all.quantiles, some.quantiles);
  });
  return all;
}

class PathsFigure {
 public:
  explicit PathsFigure(Scene& scene) : scene_(scene), contents_(scene.reader.contents()) {
    for (const std::uint64_t time : scene.times) times_.push_back(contents_.times[time]);
  }

  Figure draw() {
    for (const Subject& subject : scene_.subjects) {
      if (!subject.quantity.timed()) continue;
      const std::size_t first = figure_.panels.size();
      for (const std::uint64_t element : subject.elements)
        figure_.panels.push_back(
            {scene_.selection.title(subject.quantity, element), "time", subject.quantity.whole ? "count" : "value"});
      const std::span<Panel> panels = std::span(figure_.panels).subspan(first);
      if (detailed()) add_sample_paths(subject, panels);
      for (std::size_t i = 0; i < scene_.scenarios.size(); ++i) add_scenario(subject, i, panels);
    }
    for (Panel& panel : figure_.panels)
      std::stable_partition(panel.series.begin(), panel.series.end(),
                            [](const ChartSeries& s) { return s.style.mark == Mark::band; });
    describe();
    return std::move(figure_);
  }

 private:
  bool detailed() const { return scene_.scenarios.size() == 1 && contents_.replicates > 1 && !contents_.summary_only; }

  // Paths drawn from a proposal are not the model's.
  bool shows_paths() const { return detailed() && !scene_.estimator.weighted(); }

  void add_sample_paths(const Subject& subject, std::span<Panel> panels) {
    std::vector<double> values;
    for (std::uint64_t replicate = 0;
         shows_paths() && replicate < std::min<std::uint64_t>(sample_paths, contents_.replicates); ++replicate) {
      const std::uint64_t path = scene_.scenarios[0] * contents_.replicates + replicate;
      if (failed(static_cast<Status>(scene_.reader.read("outcome/status", {path, path + 1})[0]))) continue;
      scene_.estimator.read(subject.quantity.array, subject.quantity, {path, path + 1}, subject.cells(scene_.times),
                            values);
      for (std::size_t e = 0; e < panels.size(); ++e)
        panels[e].series.push_back({path_line, times_, strided(values, e, panels.size(), times_.size())});
    }
  }

  void add_scenario(const Subject& subject, std::size_t shown, std::span<Panel> panels) {
    static constexpr std::array levels{0.025, 0.25, 0.5, 0.75, 0.975};
    const Estimates estimates = over_time(scene_, subject, scene_.scenarios[shown], levels);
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
        series.insert(series.end(), {{band, times_, quantile(1), quantile(3)}, {line, times_, quantile(2)}});
      }
    }
  }

  void describe() {
    auto& legend = figure_.legend;
    if (detailed()) {
      legend = {{median_line, "median"}, {inner_band, "middle 50%"}, {outer_band, "middle 95%"}, {mean_line, "mean"}};
      if (shows_paths()) legend.emplace_back(path_line, "single replicates");
      figure_.caption = fmt::format("The distribution of {} replicates at each sample time.", contents_.replicates);
      return;
    }
    const char* centre = contents_.summary_only ? "mean" : "median";
    legend = scene_.scenario_legend();
    figure_.caption = "One replicate.";
    if (contents_.replicates == 1) return;
    if (legend.empty()) legend.emplace_back(median_line, centre);
    const char* spread = contents_.summary_only ? "mean ± one standard deviation" : "middle 50%, about the median";
    legend.emplace_back(Style{Mark::band, scene_.scenarios.size() > 1 ? "#555555" : palette[0], 0.16}, spread);
    figure_.caption = fmt::format("Each line is the {} of {} replicates.", centre, contents_.replicates);
  }

  Scene& scene_;
  const ResultContents& contents_;
  std::vector<double> times_;
  Figure figure_{"Paths"};
};

// Equal bins from `least` to `greatest`. Those of counts each hold the same number of whole values.
struct Bins {
  Bins(double least, double greatest, bool whole) {
    if (!std::isfinite(greatest - least)) return;
    whole = whole || least == greatest ||
            (least == std::floor(least) && greatest == std::floor(greatest) && greatest > least + 1);
    width = whole ? std::ceil((greatest - least + 1) / histogram_bins) : (greatest - least) / histogram_bins;
    first = whole ? least - 0.5 : least;
    count = whole ? static_cast<std::size_t>((greatest - least) / width) + 1 : histogram_bins;
  }

  std::size_t of(double value) const {
    return static_cast<std::size_t>(std::min(std::max(0.0, (value - first) / width), static_cast<double>(count - 1)));
  }

  double first = 0, width = 1;
  std::size_t count = 0;
};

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
    ChartSeries outline{{Mark::line, colour}};
    for (std::size_t edge = 0; bins[cell].count > 0 && edge <= bins[cell].count; ++edge) {
      outline.x.insert(outline.x.end(), 2, bins[cell].first + static_cast<double>(edge) * bins[cell].width);
      outline.y.push_back(edge > 0 ? weights[cell][edge - 1] / totals[cell] : 0);
      outline.y.push_back(edge < bins[cell].count ? weights[cell][edge] / totals[cell] : 0);
    }
    if (filled)
      panels[cell].series.push_back(
          {{Mark::band, colour, 0.3}, outline.x, std::vector<double>(outline.x.size()), outline.y});
    panels[cell].series.push_back(std::move(outline));
  }
}

}  // namespace

std::vector<std::uint64_t> Subject::cells(std::span<const std::uint64_t> times) const {
  std::vector<std::uint64_t> all;
  for_each_cell_group(quantity, times, elements, SIZE_MAX,
                      [&](Cells cells) { all.assign(cells.begin(), cells.end()); });
  return all;
}

Scene::Scene(ResultReader& result, const SelectionText& text)
    : reader(result),
      selection(result, text),
      estimator(result),
      scenarios(result.contents().swept.size() > 1 ? selection.scenarios.sample(std::size(palette))
                                                   : selection.scenarios.list(std::size(palette))),
      times(selection.times.list(most_times)) {
  const auto [failures, stops] = estimator.failed_and_stopped(selection.scenarios);
  failed = failures;
  const std::vector<Quantity> quantities =
      text.names.empty() ? selection.usual_quantities(stops > 0) : selection.quantities();
  const std::size_t each = std::clamp<std::size_t>(most_panels / quantities.size(), 3, most_elements);
  std::size_t panels = 0;
  for (const Quantity& quantity : quantities) {
    std::vector<std::uint64_t> elements = selection.elements(quantity);
    const std::size_t room = std::min(each, most_panels - panels);
    if (room == 0) {
      omissions.push_back(fmt::format("Only the first {} of {} quantities are shown; name the ones that you want.",
                                      subjects.size(), quantities.size()));
      break;
    }
    if (elements.size() > room) {
      omissions.push_back(fmt::format("Only the first {} of the {} elements of {} are shown; choose with --index.",
                                      room, elements.size(), quantity.name));
      elements.resize(room);
    }
    panels += elements.size();
    subjects.push_back({quantity, std::move(elements)});
  }
  if (scenarios.size() < selection.scenarios.size())
    omissions.push_back(fmt::format("Paths and histograms show {} of {} scenarios; choose with --scenario.",
                                    scenarios.size(), selection.scenarios.size()));
  if (times.size() < selection.times.size())
    omissions.push_back(
        fmt::format("Paths show {} of {} sample times; choose with --time.", times.size(), selection.times.size()));
}

Estimates Scene::estimate(const Quantity& quantity, std::uint64_t scenario, Cells cells,
                          std::span<const double> levels) {
  Estimates estimates = estimator.estimate(quantity, scenario, cells, levels);
  for (const Estimate& cell : estimates.cells) notes.add(quantity, cell);
  return estimates;
}

std::vector<std::string> Scene::remarks() {
  std::vector<std::string> all = level_sentences(reader, selection.scenarios);
  if (estimator.weighted()) all.push_back(weights_sentence(reader, selection.scenarios));
  for (const std::string& sentence : notes.sentences()) all.push_back(sentence);
  return all;
}

std::string Scene::scenario_name(std::uint64_t scenario) const {
  const std::vector<double> values = swept_values(reader, scenario);
  std::string name;
  for (std::size_t i = 0; i < values.size(); ++i)
    name += fmt::format("{}{} = {:.4g}", i > 0 ? ", " : "", reader.contents().swept[i], values[i]);
  return values.empty() || values.size() > 3 ? fmt::format("scenario {}", scenario) : name;
}

std::vector<std::pair<Style, std::string>> Scene::scenario_legend() const {
  std::vector<std::pair<Style, std::string>> legend;
  for (std::size_t i = 0; scenarios.size() > 1 && i < scenarios.size(); ++i)
    legend.emplace_back(Style{Mark::line, palette[i]}, scenario_name(scenarios[i]));
  return legend;
}

std::vector<std::uint64_t> Scene::final_cells(const Subject& subject) const {
  return subject.cells(std::span(times).last(std::min<std::size_t>(times.size(), 1)));
}

std::string Scene::final_label(const Quantity& quantity) const {
  if (quantity.timed())
    return fmt::format("{} at time {}", quantity.whole ? "count" : "value", reader.contents().times[times.back()]);
  return quantity.kind == Kind::stop_time ? "time" : "value";
}

Figure paths_figure(Scene& scene) { return PathsFigure(scene).draw(); }

Figure histograms_figure(Scene& scene) {
  Figure figure{"Final values", "The share of replicates in each bin. Stop times are of the replicates that stopped."};
  for (const Subject& subject : scene.subjects) {
    const Quantity& quantity = subject.quantity;
    if (quantity.kind == Kind::tally) continue;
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
