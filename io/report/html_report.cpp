#include <clockrace/io/report/figures.hpp>
#include <clockrace/io/report/html_tables.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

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

std::string figure_section(const Figure& figure) {
  if (figure.panels.empty()) return "";
  return fmt::format("<h2>{}</h2>\n<figure>\n{}<figcaption>{}</figcaption>\n</figure>\n", escaped(figure.title),
                     to_svg(figure), escaped(figure.caption));
}

std::string provenance_section(const ResultReader& reader, const Provenance& provenance) {
  const ResultContents& contents = reader.contents();
  std::string html = "<h2>How it was run</h2>\n<table id=\"provenance\">\n";
  const auto row = [&](std::string_view name, const std::string& value) {
    if (!value.empty()) html += fmt::format("<tr><th>{}</th><td>{}</td></tr>\n", name, escaped(value));
  };
  if (!reader.file().starts_with('<')) row("Result", std::filesystem::path(reader.file()).filename().string());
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

// The name of the model's file, if it has one.
std::string title_of(const ResultReader& reader, const Provenance& provenance) {
  std::string name = std::filesystem::path(provenance.files.main).stem().string();
  if (name.empty() || name.starts_with('<')) name = std::filesystem::path(reader.file()).stem().string();
  if (name.starts_with('<')) return "Result";
  std::ranges::replace(name, '_', ' ');
  return name;
}

// What was run, and what a reader must know before any number.
std::string opening(Scene& scene) {
  const ResultContents& contents = scene.reader.contents();
  std::string html = "<p>" + counted(contents.replicates, "replicate");
  if (contents.scenarios > 1) html += " in each of " + counted(contents.scenarios, "scenario");
  if (contents.scenarios > 1 && scene.scenarios.size() == 1)
    html += ", shown for " + escaped(scene.scenario_name(scene.scenarios[0]));
  html += fmt::format(", by the {} method “{}”.</p>\n", contents.approximate ? "approximate" : "exact",
                      escaped(contents.method));
  if (scene.counts.failed > 0)
    html += fmt::format("<p class=\"warning\">{} failed. Leaving them out may bias the rest.</p>\n",
                        counted(scene.counts.failed, "replicate"));
  if (const std::string caution = convergence_sentence(scene.reader, scene.selection.scenarios); !caution.empty())
    html += "<p class=\"warning\">Note: " + escaped(caution) + ".</p>\n";
  if (!scene.condition.empty()) html += "<p>" + escaped(scene.condition) + ", and only those are shown.</p>\n";
  return html;
}

std::string notes_section(Scene& scene) {
  std::string html;
  for (const std::string& remark : scene.remarks()) html += "<p class=\"note\">Note: " + escaped(remark) + ".</p>\n";
  for (const std::string& omission : scene.omissions) html += "<p class=\"note\">" + escaped(omission) + "</p>\n";
  return html.empty() ? "" : "<h2>Notes</h2>\n" + html;
}

}  // namespace

// It leads with the model's outcomes. If it has none, it leads with its final values, unless those would fill a screen.
std::string html_report(Scene& scene) {
  constexpr std::size_t most_leading_rows = 16;
  const EstimateTable answers = estimate_table(scene, true), others = estimate_table(scene, false);
  const std::string fit = fit_section(scene);
  const bool others_lead = answers.rows == 0 && fit.empty() && !scene.has_indices && others.rows <= most_leading_rows;
  std::string sections =
      scene.has_indices ? figure_section(indices_figure(scene)) + indices_table(scene) : answers.html;
  if (others_lead) sections += others.html;
  sections += fit;
  for (const auto draw : {data_figure, posteriors_figure, pairs_figure, sweep_figure, outcomes_figure, tallies_figure,
                          paths_figure, final_values_figure})
    sections += figure_section(draw(scene));
  if (scene.has_indices) sections += answers.html;
  if (!others_lead) sections += others.html;

  const Provenance provenance = scene.reader.provenance();
  const std::string title = escaped(title_of(scene.reader, provenance));
  return fmt::format("{0}<title>{1}</title>\n</head>\n<body>\n<h1>{1}</h1>\n{2}{3}{4}{5}</body>\n</html>\n", head,
                     title, opening(scene), sections, notes_section(scene),
                     provenance_section(scene.reader, provenance));
}

}  // namespace clockrace
