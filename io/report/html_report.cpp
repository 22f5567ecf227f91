#include <clockrace/io/report/figures.hpp>
#include <clockrace/io/report/fit_table.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace clockrace {
namespace {

constexpr std::size_t longest_listing = 50000;

constexpr std::string_view head = R"(<!DOCTYPE html>
<html lang="en">
<head>
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<style>
body { font: 15px/1.5 Helvetica, Arial, sans-serif; color: #222; background: #fff; max-width: 1050px; margin: 2em auto;
       padding: 0 1em; overflow-wrap: anywhere }
h1 { font-size: 1.6em; margin-bottom: 0 }
h2 { font-size: 1.2em; margin-top: 2em; border-bottom: 1px solid #ccc }
figure { margin: 0; break-inside: avoid }
figcaption, .note { color: #555 }
.warning { border-left: 4px solid #D55E00; padding-left: 0.7em }
svg { max-width: 100%; height: auto }
.wide { overflow-x: auto }
table { border-collapse: collapse; font-variant-numeric: tabular-nums }
th, td { padding: 0.2em 1.4em 0.2em 0; text-align: left; vertical-align: top }
th, .number { white-space: nowrap }
.number { text-align: right }
thead { border-bottom: 1px solid #888 }
pre { background: #f5f5f5; padding: 1em; overflow-x: auto; font-size: 13px }
</style>
)";

std::string number_text(double value) {
  if (std::isnan(value)) return "";
  return std::abs(value) >= 1e5 && std::abs(value) < 1e15 ? fmt::format("{:.0f}", value) : fmt::format("{:.5g}", value);
}

std::string number_cell(const std::string& text) { return "<td class=\"number\">" + text + "</td>"; }

std::string span_cell(double low, double high) {
  return number_cell(std::isnan(low + high) ? "" : number_text(low) + " to " + number_text(high));
}

std::string figure_section(const Figure& figure) {
  if (figure.panels.empty()) return "";
  return fmt::format("<h2>{}</h2>\n<figure>\n{}<figcaption>{}</figcaption>\n</figure>\n", escaped(figure.title),
                     to_svg(figure), escaped(figure.caption));
}

std::string estimates_section(Scene& scene) {
  constexpr std::array levels{0.025, 0.5, 0.975};
  const bool swept = scene.reader.contents().scenarios > 1;
  std::string html =
      fmt::format("<h2>Estimates</h2>\n<div class=\"wide\"><table id=\"estimates\">\n<thead><tr><th>name</th>{}",
                  swept ? "<th>scenario</th>" : "");
  for (const char* heading : {"time", "n", "mean", "95% confidence interval", "sd", "median", "middle 95%"})
    html += fmt::format("<th class=\"number\">{}</th>", heading);
  html += "<th>note</th></tr></thead>\n";
  for (const Subject& subject : scene.subjects) {
    const std::vector<std::uint64_t> cells = scene.final_cells(subject);
    for (const std::uint64_t scenario : scene.scenarios) {
      const Estimates estimates = scene.estimator.estimate(subject.quantity, scenario, cells, levels);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        const Estimate& estimate = estimates.cells[i];
        const double* quantiles = &estimates.quantiles[i * levels.size()];
        html += "<tr><td>" + escaped(scene.selection.title(subject.quantity, subject.elements[i])) + "</td>";
        if (swept) html += "<td>" + escaped(scene.scenario_name(scenario)) + "</td>";
        html += number_cell(subject.quantity.timed() ? number_text(scene.reader.contents().times[scene.times.back()])
                                                     : "") +
                number_cell(std::to_string(estimate.count)) + number_cell(number_text(estimate.mean)) +
                span_cell(estimate.low, estimate.high) + number_cell(number_text(estimate.sd)) +
                number_cell(number_text(quantiles[1])) + span_cell(quantiles[0], quantiles[2]);
        html += "<td>" + escaped(scene.notes.add(subject.quantity, estimate)) + "</td></tr>\n";
      }
    }
  }
  return html + "</table></div>\n";
}

std::string fit_section(Scene& scene) {
  const std::vector<std::size_t> fits = scene.distinct_fits();
  const bool maximum = is_maximum(scene.reader.contents());
  std::string html = fits.empty() ? "" : "<h2>Fit</h2>\n";
  for (const std::size_t shown : fits) {
    const FitSummary fit = read_fit(scene.reader, scene.scenarios[shown]);
    const std::string owner = fits.size() > 1 ? "For " + scene.scenario_name(scene.scenarios[shown]) + ". " : "";
    html += "<p>" + escaped(owner + describe_fit(fit, maximum)) + "</p>\n";
    if (fit.parameters.empty()) continue;
    html += "<div class=\"wide\"><table class=\"fit\">\n";
    const char* tag = "th";
    for (const std::vector<std::string>& row : fit_table(fit, maximum)) {
      html += "<tr>";
      for (const std::string& cell : row) html += fmt::format("<{0}>{1}</{0}>", tag, escaped(cell));
      html += "</tr>\n";
      tag = "td";
    }
    html += "</table></div>\n";
  }
  return html;
}

std::string provenance_section(const ResultContents& contents, const Provenance& provenance) {
  std::string html = "<h2>How it was run</h2>\n<table id=\"provenance\">\n";
  const auto row = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) html += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", name, escaped(value));
  };
  row("Command", contents.command);
  row("Method", contents.method + (contents.approximate ? " (approximate)" : " (exact)"));
  row("Fit", contents.fit);
  row("Seed", std::to_string(contents.seed));
  row("Program", fmt::format("clockrace {} on {}", contents.version, contents.instruction_set));
  for (const auto& [name, value] : provenance.overrides.parameters) row("Parameter set", name + " = " + value);
  for (const auto& [name, value] : provenance.overrides.run) row("Run key set", name + " = " + value);
  html += "</table>\n";
  for (const auto& [name, text] : provenance.files.contents) {
    const std::size_t cut = text.size() <= longest_listing ? text.size() : text.rfind('\n', longest_listing) + 1;
    html += fmt::format("<details{}><summary>{}</summary><pre>{}{}</pre></details>\n",
                        name == provenance.files.main && name.ends_with(".toml") ? " open" : "", escaped(name),
                        escaped(std::string_view(text).substr(0, cut)),
                        cut < text.size() ? fmt::format("… and {} more bytes", text.size() - cut) : "");
  }
  return html;
}

}  // namespace

std::string html_report(Scene& scene) {
  const ResultContents& contents = scene.reader.contents();
  std::string sections = fit_section(scene);
  for (const auto draw : {data_figure, posteriors_figure, pairs_figure, paths_figure, histograms_figure, tallies_figure, sweep_figure})
    sections += figure_section(draw(scene));
  sections += estimates_section(scene);

  const std::string title = escaped(std::filesystem::path(scene.reader.file()).filename().string());
  std::string html = fmt::format("{0}<title>{1}</title>\n</head>\n<body>\n<h1>{1}</h1>\n<p>{2}", head, title,
                                 counted(contents.replicates, "replicate"));
  if (contents.scenarios > 1) html += " in each of " + counted(contents.scenarios, "scenario");
  if (contents.scenarios > 1 && scene.scenarios.size() == 1)
    html += ", shown for " + escaped(scene.scenario_name(scene.scenarios[0]));
  html += fmt::format(", by the {} method “{}”.</p>\n", contents.approximate ? "approximate" : "exact",
                      escaped(contents.method));
  if (scene.failed > 0)
    html += fmt::format("<p class=\"warning\">{} failed. Leaving them out may bias the rest.</p>\n",
                        counted(scene.failed, "replicate"));
  for (const std::string& remark : scene.remarks()) html += "<p class=\"note\">Note: " + escaped(remark) + ".</p>\n";
  for (const std::string& omission : scene.omissions) html += "<p class=\"note\">" + escaped(omission) + "</p>\n";
  return html + sections + provenance_section(contents, scene.reader.provenance()) + "</body>\n</html>\n";
}

}  // namespace clockrace
