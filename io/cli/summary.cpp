#include <clockrace/io/cli/result_options.hpp>
#include <clockrace/io/report/tables.hpp>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace summary sir.h5
  clockrace summary sir.h5 I R --time 50,100 --quantiles 0.1,0.9
  clockrace summary sir.h5 -o sir.csv
  clockrace summary sweep.h5 R --time last --versus 0)";

std::vector<double> levels_of(const std::string& text) {
  std::vector<double> levels;
  if (text == "none") return levels;
  for (const auto& [low, high] : parse_intervals(text, "--quantiles")) {
    if (low != high) throw InputError({"--quantiles"}, "list each one, as in 0.1,0.5,0.9");
    if (std::find(levels.begin(), levels.end(), low) == levels.end()) levels.push_back(low);
  }
  return levels;
}

int summary(const Arguments& arguments) {
  SummaryOptions options{selection_of(arguments), format_of(arguments, RowFormat::table)};
  if (arguments.has("quantiles")) options.levels = levels_of(arguments.text("quantiles"));
  options.versus = arguments.text("versus");
  ResultReader reader(arguments.text("RESULT"));
  write_output(arguments, [&](std::FILE* out) { write_summary(reader, options, out, print_notice); });
  return 0;
}

Command describe() {
  return {"summary", "Means with 95% confidence intervals, and quantiles", examples,
          with_selection_options(
              with_table_options({{"--quantiles", "LEVELS", "From 0 to 1, or none (default: 0.025,0.5,0.975)"},
                                  {"--versus", "SCENARIO", "Differences from this scenario, replicate by replicate"}},
                                 "table")),
          summary};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
