#include <clockrace/io/cli/study_command.hpp>
#include <clockrace/io/report/read_events.hpp>
#include <clockrace/io/report/row_writer.hpp>
#include <clockrace/runtime/data_model.hpp>
#include <clockrace/runtime/likelihood.hpp>

#include <fmt/format.h>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace likelihood school.toml                        of its [data], by particle filters
  clockrace likelihood sir.toml observed.csv              columns: time, transition
  clockrace likelihood sir.toml run.h5 --set beta=2e-4    the events of a run with --log-events
  clockrace likelihood profile.toml observed.csv          a row for each scenario of its [sweep]

It prints CSV. An impossible datum or event gives -inf, and is named on standard error.)";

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

FilterOptions filter_options(const Arguments& arguments, const ModelDescription& description) {
  if (arguments.has("each")) throw InputError({"--each"}, "it needs a file of EVENTS");
  if (arguments.whole("particles") == 0) throw InputError({"--particles"}, "it must be at least 1");
  return {.seed = description.run.seed ? *description.run.seed : fresh_seed(),
          .particles = arguments.whole("particles").value_or(0),
          .filters = arguments.whole("filters").value_or(FilterOptions().filters),
          .threads = use_processor_options(arguments),
          .keep_going = arguments.has("keep-going")};
}

int of_data(const Arguments& arguments) {
  const ModelDescription description = load_model(arguments).description;
  if (description.data.tables.empty())
    throw InputError({description.file}, "the model has no [data]; add that, or name a file of EVENTS after the model");
  const FilterOptions options = filter_options(arguments, description);
  const DataModel model(description);
  Console console(false);
  for (const std::string& warning : model.warnings) console.say("clockrace: " + warning);
  const std::vector<LikelihoodEstimate> estimates =
      console.during("Filtering", [&] { return model.log_likelihood(options); });
  console.clear_bar();

  std::vector<RowWriter::Heading> headings;
  for (const SweptParameter& swept : model.layout().swept) headings.push_back({swept.name, false});
  headings.insert(headings.end(), {{"log_likelihood"}, {"se"}});
  RowWriter writer(stdout, RowFormat::csv, headings);
  for (std::size_t scenario = 0; scenario < estimates.size(); ++scenario) {
    for (const SweptParameter& swept : model.layout().swept) writer.number(swept.values[scenario]);
    writer.number(estimates[scenario].log_likelihood);
    writer.number(estimates[scenario].se);
  }
  writer.finish();
  for (const std::string& caution : cautions_of(estimates, options)) console.say("clockrace: " + caution);
  return std::ranges::any_of(estimates, &LikelihoodEstimate::failures) ? 1 : 0;
}

int of_events(const Arguments& arguments) {
  constexpr std::size_t values_at_once = 1 << 18, most_named = 10;
  for (const char* key : {"particles", "filters", "keep-going", "threads"})
    if (arguments.has(key))
      throw InputError({fmt::format("--{}", key)}, "it is for [data], and not for a file of EVENTS");
  use_processor_options(arguments);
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

int likelihood(const Arguments& arguments) {
  return arguments.has("EVENTS") ? of_events(arguments) : of_data(arguments);
}

Command describe() {
  std::vector<Option> options{
      {"EVENTS", "FILE", "A result with --log-events, or a .csv table; without it, the model's [data]"},
      flag("--each", "A row for each path in the events, instead of their total"),
      {"--particles", "N", "In all the filters; by default enough for a standard error of 0.05"},
      {"--filters", "N", "Independent ones, whose spread gives the standard error; by default 16"},
      flag("--keep-going", "Give a failed particle no weight and go on; the exit status is still 1")};
  std::ranges::copy(processor_options(), std::back_inserter(options));
  return {"likelihood", "Print the log-likelihood of the model's data, or of events", examples,
          with_model_options(options), likelihood};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
