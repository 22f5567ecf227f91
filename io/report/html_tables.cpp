#include <clockrace/io/report/html_tables.hpp>

#include <clockrace/io/report/fit_table.hpp>
#include <clockrace/runtime/model/dates.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <array>

namespace clockrace {
namespace {

using TextRows = std::vector<std::vector<std::string>>;  // the first has the headings

std::string number_text(double value) {
  if (std::isnan(value)) return "";
  return std::abs(value) >= 1e5 && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value) : fmt::format("{:.5g}", value);
}

std::string span_text(double low, double high) {
  return std::isnan(low + high) ? "" : number_text(low) + " to " + number_text(high);
}

// Columns with no entry are left out. Those from `numbers.first` up to its end are set to the right.
std::string table_of(const TextRows& rows, std::string_view attribute, Range numbers) {
  std::string html = fmt::format("<div class=\"wide\"><table {}>\n", attribute);
  std::vector<bool> is_used(rows[0].size());
  for (const std::vector<std::string>& row : std::span(rows).subspan(1))
    for (std::size_t k = 0; k < row.size(); ++k) is_used[k] = is_used[k] || !row[k].empty();
  for (const std::vector<std::string>& row : rows) {
    const bool is_head = &row == rows.data();
    html += is_head ? "<thead><tr>" : "<tr>";
    for (std::size_t k = 0; k < row.size(); ++k)
      if (is_used[k])
        html += fmt::format("<{0}{1}>{2}</{0}>", is_head ? "th" : "td",
                            k >= numbers.first && k < numbers.end ? " class=\"number\"" : "", escaped(row[k]));
    html += is_head ? "</tr></thead>\n" : "</tr>\n";
  }
  return html + "</table></div>\n";
}

void add_estimates(Scene& scene, const Subject& subject, TextRows& rows) {
  constexpr std::array levels{0.025, 0.5, 0.975};
  const ResultContents& contents = scene.reader.contents();
  const std::vector<std::uint64_t> cells = scene.final_cells(subject);
  std::string when;
  if (subject.quantity.timed()) {
    const double time = contents.times[scene.times.back()];
    when = contents.start ? date_text(*contents.start + time) : number_text(time);
  }
  std::vector<Estimates> by_scenario;
  for (const std::uint64_t scenario : scene.scenarios)
    by_scenario.push_back(scene.estimator.estimate(subject.quantity, scenario, cells, levels));
  for (std::size_t i = 0; i < cells.size(); ++i) {
    for (std::size_t s = 0; s < by_scenario.size(); ++s) {
      const Estimate& estimate = by_scenario[s].cells[i];
      const double* quantiles = &by_scenario[s].quantiles[i * levels.size()];
      const bool has_spread = estimate.count > 1 && !subject.quantity.share;
      rows.push_back({scene.selection.title(subject.quantity, subject.elements[i]),
                      contents.scenarios > 1 ? scene.scenario_name(scene.scenarios[s]) : "", when,
                      number_text(estimate.mean), span_text(estimate.low, estimate.high), number_text(estimate.sd),
                      has_spread ? number_text(quantiles[1]) : "",
                      has_spread ? span_text(quantiles[0], quantiles[2]) : "", with_commas(estimate.count),
                      scene.notes.add(subject.quantity, estimate)});
    }
  }
}

}  // namespace

EstimateTable estimate_table(Scene& scene, bool of_answers) {
  TextRows rows{{"name", "scenario", scene.reader.contents().start ? "date" : "time", "mean", "95% confidence interval",
                 "sd", "median", "middle 95%", "n", "note"}};
  for (const Subject& subject : scene.subjects) {
    const Quantity& quantity = subject.quantity;
    const bool is_answer =
        quantity.is_answer() || quantity.is_probability() || quantity.kind == Quantity::Kind::stop_time;
    if (is_answer == of_answers) add_estimates(scene, subject, rows);
  }
  if (rows.size() == 1) return {};
  const std::string table =
      table_of(rows, of_answers ? "id=\"outcomes\"" : "id=\"estimates\"", {2, rows[0].size() - 1});
  const std::uint64_t scenarios = scene.selection.scenarios.size();
  const std::string rest = scene.scenarios.size() < scenarios
                               ? fmt::format("<p class=\"note\">These are {} of the {}.</p>\n", scene.scenarios.size(),
                                             counted(scenarios, "scenario"))
                               : "";
  return {fmt::format("<h2>{}</h2>\n{}{}", of_answers ? "Outcomes" : "Estimates", table, rest), rows.size() - 1};
}

std::string fit_section(Scene& scene) {
  const std::vector<std::size_t> fits = scene.distinct_fits();
  const bool maximum = is_maximum(scene.reader.contents());
  std::string html = fits.empty() ? "" : "<h2>Fit</h2>\n";
  for (const std::size_t shown : fits) {
    const FitSummary fit = read_fit(scene.reader, scene.scenarios[shown]);
    const std::string owner = fits.size() > 1 ? "For " + scene.scenario_name(scene.scenarios[shown]) + ". " : "";
    html += "<p>" + escaped(owner + describe_fit(fit, maximum)) + "</p>\n";
    if (!fit.parameters.empty()) html += table_of(fit_table(fit, maximum), "class=\"fit\"", {1, UINT64_MAX});
  }
  return html;
}

std::string indices_table(Scene& scene) {
  const std::vector<std::string>& swept = scene.reader.contents().swept;
  const auto share = [](double value) { return std::isnan(value) ? "" : fmt::format("{:.3f}", value); };
  const auto interval = [&](const Estimate& x) {
    return std::isnan(x.low) ? "" : share(x.low) + " to " + share(x.high);
  };
  TextRows rows{
      {"name", "parameter", "first-order", "95% confidence interval", "total", "95% confidence interval", "note"}};
  for (const Subject& subject : scene.subjects) {
    for (std::size_t k = 0; k < subject.indices.size(); ++k) {
      const auto& [first_order, total] = subject.indices[k];
      rows.push_back({scene.selection.title(subject.quantity, subject.elements[k / swept.size()]),
                      swept[k % swept.size()], share(first_order.mean), interval(first_order), share(total.mean),
                      interval(total), scene.notes.add(subject.quantity, total)});
    }
  }
  return table_of(rows, "id=\"indices\"", {2, 6});
}

}  // namespace clockrace
