#include <clockrace/io/report/figures.hpp>
#include <clockrace/io/report/fit_table.hpp>
#include <clockrace/io/report/histogram.hpp>

#include <fmt/format.h>

#include <numeric>

namespace clockrace {
namespace {

using Mark = Style::Mark;

constexpr Style prior_line{Mark::dashed_line, "#555555"};

bool has_posterior(const Scene& scene) {
  const ResultContents& contents = scene.reader.contents();
  return !contents.fit.empty() && !is_maximum(contents) && contents.replicates > 1;
}

// In rising order.
std::vector<double> prior_draws(ResultReader& reader, std::uint64_t scenario, const Quantity& quantity,
                                std::uint64_t element) {
  std::uint64_t position = element;
  for (const std::string& name : reader.contents().drawn) {
    if (name == quantity.name) break;
    const std::vector<std::uint64_t>& lengths = reader.shape(name).lengths;
    position += std::accumulate(lengths.begin() + 2, lengths.end(), std::uint64_t{1}, std::multiplies());
  }
  const Slice slice{{"scenario", {scenario, scenario + 1}}, {"parameter", {position, position + 1}}};
  std::vector<double> draws(reader.shape("fit/prior").lengths[1]);
  reader.read("fit/prior", reader.positions("fit/prior", slice), draws.data());
  std::erase_if(draws, [](double value) { return !std::isfinite(value); });
  std::ranges::sort(draws);
  return draws;
}

// The draws stand for quantiles, and between two that differ the law is taken as even.
double share_below(const std::vector<double>& draws, double value, bool is_discrete) {
  const auto above = std::ranges::upper_bound(draws, value);
  auto rank = static_cast<double>(above - draws.begin());
  if (!is_discrete && above != draws.begin() && above != draws.end())
    rank += (value - above[-1]) / (above[0] - above[-1]) - 0.5;
  return rank / static_cast<double>(draws.size());
}

void add_prior(const std::vector<double>& draws, const Bins& bins, Panel& panel) {
  if (draws.empty()) return;
  const bool is_discrete = std::ranges::adjacent_find(draws) != draws.end();
  ChartSeries line{prior_line};
  for (std::size_t k = 0; k < bins.count; ++k) {
    line.x.push_back(bins.edge(k) + bins.width / 2);
    line.y.push_back(share_below(draws, bins.edge(k + 1), is_discrete) - share_below(draws, bins.edge(k), is_discrete));
  }
  panel.series.push_back(std::move(line));
  panel.x_label =
      fmt::format("prior 95%: {:.3g} to {:.3g}", draws[draws.size() / 40], draws.rbegin()[std::ssize(draws) / 40]);
}

}  // namespace

Figure posteriors_figure(Scene& scene) {
  Figure figure{"Posteriors",
                "The share of draws in each bin, over the range of the posterior. A posterior that is like "
                "its prior has learnt little from the data."};
  if (!has_posterior(scene)) return figure;
  const std::vector<std::size_t> fits = scene.distinct_fits();
  for (const Subject& subject : scene.subjects) {
    if (!scene.is_fitted(subject.quantity)) continue;
    std::vector<Sample> samples;
    for (const std::size_t shown : fits)
      samples.push_back(scene.estimator.sample(subject.quantity, scene.scenarios[shown], subject.elements));
    for (const std::uint64_t element : subject.elements)
      figure.panels.push_back({scene.selection.title(subject.quantity, element), "value", "share of draws"});
    const std::span<Panel> panels = std::span(figure.panels).last(subject.elements.size());
    const std::vector<Bins> bins = common_bins(samples);
    for (std::size_t i = 0; i < fits.size(); ++i)
      add_histograms(samples[i], bins, palette[fits[i]], fits.size() == 1, panels);
    for (std::size_t e = 0; e < panels.size(); ++e)
      add_prior(prior_draws(scene.reader, scene.scenarios[0], subject.quantity, subject.elements[e]), bins[e],
                panels[e]);
  }
  for (const std::size_t shown : fits)
    figure.legend.emplace_back(Style{Mark::line, palette[shown]},
                               fits.size() > 1 ? scene.scenario_name(scene.scenarios[shown]) : "posterior");
  figure.legend.emplace_back(prior_line, fits.size() > 1 ? "prior of the first" : "prior");
  return figure;
}

Figure pairs_figure(Scene& scene) {
  constexpr std::size_t most_parameters = 6, most_draws = 1000;
  Figure figure{"Pairs of parameters"};
  if (!has_posterior(scene)) return figure;
  const std::uint64_t replicates = scene.reader.contents().replicates, first = scene.scenarios[0] * replicates;
  std::vector<std::pair<std::string, std::vector<double>>> parameters;
  for (const Subject& subject : scene.subjects) {
    for (const std::uint64_t element : subject.elements) {
      if (!scene.is_fitted(subject.quantity) || parameters.size() == most_parameters) break;
      std::vector<Range> positions;
      for (const std::uint64_t replicate : Positions({0, replicates}).sample(most_draws)) {
        const std::uint64_t position = (first + replicate) * subject.quantity.elements + element;
        positions.push_back({position, position + 1});
      }
      parameters.emplace_back(scene.selection.title(subject.quantity, element), positions.size());
      scene.reader.read(subject.quantity.array, positions, parameters.back().second.data());
    }
  }
  for (std::size_t y = 1; y < parameters.size(); ++y)
    for (std::size_t x = 0; x < y; ++x)
      figure.panels.push_back({parameters[y].first + " and " + parameters[x].first,
                               parameters[x].first,
                               parameters[y].first,
                               {{{Mark::points, palette[0], 0.5}, parameters[x].second, parameters[y].second}}});
  figure.caption = fmt::format(
      "Up to {} draws of up to {} parameters{}. Along a narrow ridge the data cannot tell two apart.", most_draws,
      most_parameters, scene.distinct_fits().size() > 1 ? ", for " + scene.scenario_name(scene.scenarios[0]) : "");
  return figure;
}

}  // namespace clockrace
