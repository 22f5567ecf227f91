#include <clockrace/io/report/figures.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

constexpr std::size_t most_panels = 60, most_elements = 24, most_times = 1001;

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
  std::vector<Quantity> quantities =
      text.names.empty() ? selection.usual_quantities(stops > 0) : selection.quantities();
  std::ranges::stable_partition(quantities, [&](const Quantity& quantity) {
    return is_fitted(quantity) || std::ranges::count(result.contents().data, quantity.name) > 0;
  });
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
  if (const std::string caution = convergence_sentence(reader, selection.scenarios); !caution.empty())
    all.push_back(caution);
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
    legend.emplace_back(Style{Style::Mark::line, palette[i]}, scenario_name(scenarios[i]));
  return legend;
}

bool Scene::is_fitted(const Quantity& quantity) const {
  return !reader.contents().fit.empty() && std::ranges::count(reader.contents().drawn, quantity.name) > 0;
}

std::vector<std::size_t> Scene::distinct_fits() const {
  std::vector<std::size_t> positions;
  std::set<double> seen;
  for (std::size_t i = 0; i < scenarios.size() && !reader.contents().fit.empty(); ++i)
    if (seen.insert(reader.read("fit/number", {scenarios[i], scenarios[i] + 1})[0]).second) positions.push_back(i);
  return positions;
}

std::vector<std::uint64_t> Scene::final_cells(const Subject& subject) const {
  return subject.cells(std::span(times).last(std::min<std::size_t>(times.size(), 1)));
}

std::string Scene::final_label(const Quantity& quantity) const {
  if (quantity.timed())
    return fmt::format("{} at time {}", quantity.whole ? "count" : "value", reader.contents().times[times.back()]);
  return quantity.kind == Quantity::Kind::stop_time ? "time" : "value";
}

}  // namespace clockrace
