#include <clockrace/io/cli/study_command.hpp>
#include <clockrace/io/report/fit_table.hpp>
#include <clockrace/io/result/fit_study.hpp>

#include <fmt/format.h>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace fit school.toml -n 2000 -o fit.h5         the posterior, with paths that go on to `until`
  clockrace fit school.toml --maximum -o best.h5      the maximum-likelihood values, and paths at those
  mpirun -n 8 clockrace fit measles.toml -o fit.h5

The model needs [data] and [observations]. A parameter with a `draw` is fitted, and the draw is its prior.
If the fit has not converged, its result is still written, and the exit status is 1.)";

FitOptions fit_options(const Arguments& arguments) {
  for (const char* key : {"particles", "iterations"})
    if (arguments.whole(key) == 0) throw InputError({fmt::format("--{}", key)}, "it must be at least 1");
  return {arguments.has("maximum"), arguments.whole("particles").value_or(0),
          arguments.whole("chains").value_or(FitOptions().chains), arguments.whole("iterations").value_or(0)};
}

void say_table(Console& console, const std::vector<std::vector<std::string>>& rows) {
  std::vector<std::size_t> widths(rows[0].size());
  for (const std::vector<std::string>& row : rows)
    for (std::size_t c = 0; c < row.size(); ++c) widths[c] = std::max(widths[c], row[c].size());
  for (const std::vector<std::string>& row : rows) {
    std::string line;
    for (std::size_t c = 0; c < row.size(); ++c)
      line += fmt::format("  {:{}}", row[c], c + 1 < row.size() ? widths[c] : 1);
    console.say(line);
  }
}

// From the file, which a resumed run may have found finished. Returns whether every fit has converged.
bool say_fits(Console& console, const FittedModel& model, const std::filesystem::path& output) {
  constexpr std::size_t most_shown = 4;
  ResultReader reader(output);
  const bool maximum = is_maximum(reader.contents());
  const std::vector<std::uint64_t> scenarios = fitted_scenarios(reader);
  const std::uint64_t all = reader.contents().scenarios;
  if (!console.quiet() && all > 1)
    console.say(scenarios.size() == all
                    ? "Each scenario may differ before the data end, and so has its own fit."
                    : fmt::format("The {} scenarios share {}.", all, counted(scenarios.size(), "fit")));
  for (std::size_t k = 0; k < std::min(scenarios.size(), most_shown) && !console.quiet(); ++k) {
    const FitSummary fit = read_fit(reader, scenarios[k]);
    console.say((scenarios.size() > 1 ? fmt::format("Scenario {}. ", scenarios[k]) : "") + describe_fit(fit, maximum));
    if (!fit.parameters.empty()) say_table(console, fit_table(fit, maximum));
  }
  if (!console.quiet() && scenarios.size() > most_shown) console.say("The others are under /fit.");
  for (const std::string& caution : model.cautions()) console.say("clockrace: " + caution);
  const std::vector<double> converged = reader.read("fit/converged", {0, all});
  if (std::ranges::count(converged, 0) == 0) return true;
  if (model.summaries().empty()) console.say("clockrace: the fit has not converged");
  return false;
}

int fit(const Arguments& arguments) {
  const FitOptions options = fit_options(arguments);
  StudyCommand study(arguments);
  const DataModel with_data = study.compile([](const ModelDescription& description) { return DataModel(description); });
  FittedModel model(with_data, options);
  const RunReport report = study.run(with_data.warnings, [&] { return fit_study(model, study.options); });
  if (report.end != RunReport::End::finished && report.end != RunReport::End::already_finished) return study.status();
  if (report.end == RunReport::End::finished && !study.console.quiet()) study.say_headlines(model.layout(), report);
  return say_fits(study.console, model, study.options.output) ? study.status() : 1;
}

Command describe() {
  return {"fit", "Draw parameters and paths given the model's data, and forecast from them", examples,
          study_options({flag("--maximum", "Find the maximum-likelihood values, in place of the posterior"),
                         {"--particles", "N", "In each filter; by default tuned"},
                         {"--chains", "N", "By default 16; more keep more processors busy"},
                         {"--iterations", "N", "The most of each chain; by default 400 for each draw that it gives"}}),
          fit};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
