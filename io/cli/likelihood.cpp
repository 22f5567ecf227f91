#include <clockrace/io/cli/command.hpp>
#include <clockrace/io/report/read_events.hpp>
#include <clockrace/io/report/row_writer.hpp>
#include <clockrace/runtime/likelihood.hpp>

#include <fmt/format.h>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace likelihood sir.toml observed.csv              columns: time, transition
  clockrace likelihood sir.toml run.h5 --set beta=2e-4    the events of a run with --log-events
  clockrace likelihood profile.toml observed.csv          a row for each scenario of its [sweep]

It prints CSV. An impossible event gives -inf, and is named on standard error.)";

// Rows of a scenario's parameters, whose path it is if each has a row, and a log-likelihood.
class LikelihoodRows {
 public:
  LikelihoodRows(const ResultLayout& layout, bool each)
      : layout_(layout), each_(each), writer_(stdout, RowFormat::csv, headings(layout, each)) {}

  void write(std::uint64_t scenario, std::pair<std::uint64_t, std::uint64_t> path, double value) {
    for (const SweptParameter& swept : layout_.swept) writer_.number(swept.values[scenario]);
    if (each_) {
      writer_.number(static_cast<double>(path.first));
      writer_.number(static_cast<double>(path.second));
    }
    writer_.number(value);
  }
  void finish() { writer_.finish(); }

 private:
  static std::vector<RowWriter::Heading> headings(const ResultLayout& layout, bool each) {
    std::vector<RowWriter::Heading> all;
    for (const SweptParameter& swept : layout.swept) all.push_back({swept.name, false});
    if (each) all.insert(all.end(), {{"scenario"}, {"replicate"}});
    all.push_back({"log_likelihood"});
    return all;
  }

  const ResultLayout& layout_;
  bool each_;
  RowWriter writer_;
};

int likelihood(const Arguments& arguments) {
  constexpr std::size_t values_at_once = 1 << 18, most_named = 10;
  const Likelihood model(load_model(arguments).description);
  const std::uint64_t scenarios = model.layout().scenarios;
  const std::string file = arguments.text("EVENTS");
  const bool each = arguments.has("each");
  LikelihoodRows rows(model.layout(), each);
  std::vector<double> totals(scenarios);
  std::size_t impossible = 0;
  read_events(file, model.layout(), values_at_once / scenarios + 1, [&](const ObservedPaths& paths) {
    std::vector<LogLikelihood> values;
    try {
      values = model.of(paths.logs);
    } catch (const InputError& open) {
      throw InputError({file}, open.what());
    }
    for (std::size_t log = 0; log < paths.logs.size(); ++log) {
      for (std::uint64_t scenario = 0; scenario < scenarios; ++scenario) {
        const LogLikelihood& found = values[scenario * paths.logs.size() + log];
        totals[scenario] += found.value;
        if (each) rows.write(scenario, paths.names[log], found.value);
        if (!found.impossible.empty() && ++impossible <= most_named)
          fmt::print(stderr, "clockrace: replicate {} is impossible{}: {}\n", paths.names[log].second,
                     scenarios > 1 ? fmt::format(" in scenario {}", scenario) : "", found.impossible);
      }
    }
  });
  if (impossible > most_named) fmt::print(stderr, "clockrace: and {} more are impossible\n", impossible - most_named);
  for (std::uint64_t scenario = 0; scenario < scenarios && !each; ++scenario)
    rows.write(scenario, {}, totals[scenario]);
  rows.finish();
  return 0;
}

Command describe() {
  return {"likelihood", "Print the log-likelihood of logged or observed events", examples,
          with_model_options({required({"EVENTS", "FILE", "A result with --log-events, or a .csv table"}),
                              flag("--each", "A row for each path in the events, instead of their total")}),
          likelihood};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
