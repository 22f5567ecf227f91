#include <clockrace/io/report/figures.hpp>

#include <clockrace/runtime/model/dates.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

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
      estimator(result, selection),
      times(selection.times.list(most_times)),
      counts(estimator.count(selection.scenarios)),
      has_names(!text.names.empty()),
      has_indices(result.contents().sobol_points > 0 && text.scenarios.empty()) {
  if (!selection.where.empty()) condition = condition_sentence(result, selection, counts.kept);
  // The other blocks of points only repeat or mix these.
  if (has_indices) selection.scenarios = Positions({0, result.contents().sobol_points});
  scenarios = result.contents().swept.size() > 1 ? selection.scenarios.sample(std::size(palette))
                                                 : selection.scenarios.list(std::size(palette));
  std::vector<Quantity> quantities =
      text.names.empty() ? selection.usual_quantities(counts.stopped > 0) : selection.quantities();
  std::stable_partition(quantities.begin(), quantities.end(), [&](const Quantity& quantity) {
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
    Subject& subject = subjects.emplace_back(Subject{quantity, std::move(elements)});
    if (has_indices) subject.indices = sobol_indices(estimator, result.contents(), quantity, final_cells(subject));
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

std::vector<std::string> Scene::notices() {
  std::vector<std::string> all = remarks();
  for (const std::string& caution : {convergence_sentence(reader, selection.scenarios), condition})
    if (!caution.empty()) all.insert(all.begin(), caution);
  if (counts.failed > 0) all.insert(all.begin(), failures_sentence(counts.failed));
  all.insert(all.end(), omissions.begin(), omissions.end());
  return all;
}

void Scene::leave_out_constants(Figure& figure) const {
  const auto is_constant = [](const Panel& panel) { return panel.constant.has_value(); };
  if (has_names) return;
  std::vector<std::string> constants;
  for (const Panel& panel : figure.panels)
    if (panel.constant) constants.push_back(fmt::format("{} is {:.6g}", panel.title, *panel.constant));
  constants.erase(std::unique(constants.begin(), constants.end()), constants.end());
  if (!constants.empty())
    figure.caption += fmt::format(" Not drawn, as they never vary: {}.", fmt::join(constants, "; "));
  std::erase_if(figure.panels, is_constant);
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
    return fmt::format("{} at {}", quantity.whole ? "count" : "value",
                       time_text(reader.contents().start, reader.contents().times[times.back()]));
  return quantity.kind == Quantity::Kind::stop_time ? "time" : "value";
}

}  // namespace clockrace
