#include <clockrace/io/cli/study_command.hpp>

#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/report/headline.hpp>
#include <clockrace/runtime/model/dates.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include <fmt/format.h>

#include <cmath>

namespace clockrace::cli {
namespace {

constexpr std::size_t most_headlines = 8;

RunOptions run_options(const Arguments& arguments) {
  RunOptions options{.output = arguments.text("output"),
                     .threads = use_processor_options(arguments),
                     .summary_only = arguments.has("summary-only"),
                     .keep_going = arguments.has("keep-going"),
                     .resume = arguments.has("resume"),
                     .force = arguments.has("force")};
  if (options.output.empty()) throw InputError({"--output"}, "the file's name is empty");
  options.checkpoint_seconds = arguments.number("checkpoint").value_or(options.checkpoint_seconds);
  return options;
}

std::string describe_value(const Headline& headline, std::uint64_t replicates) {
  if (std::isnan(headline.mean)) return "undefined";
  if (headline.range)
    return fmt::format("{}from {:.6g} to {:.6g}, over {}", replicates > 1 ? "means " : "", headline.range->first,
                       headline.range->second, counted(headline.elements, "element"));
  const std::string value =
      replicates > 1 ? fmt::format("mean {:<12.6g}", headline.mean) : fmt::format("{:.12g}", headline.mean);
  if (headline.elements != 1) return value + " in total, over " + counted(headline.elements, "element");
  if (!headline.sd) return value;
  return value + (std::isnan(*headline.sd) ? " sd undefined" : fmt::format(" sd {:.4g}", *headline.sd));
}

std::string describe_answer(const Estimate& estimate) {
  if (std::isnan(estimate.mean)) return "undefined";
  std::string text = fmt::format("{}{:<12.6g}", estimate.count > 1 ? "mean " : "", estimate.mean);
  if (!std::isnan(estimate.low)) text += fmt::format(" 95% interval {:.6g} to {:.6g}", estimate.low, estimate.high);
  if (estimate.undefined > 0) text += fmt::format(" (without {} undefined)", with_commas(estimate.undefined));
  return text.substr(0, text.find_last_not_of(' ') + 1);
}

std::string scenario_phrase(const ResultLayout& layout) {
  return layout.scenarios > 1 ? ", in the first of " + counted(layout.scenarios, "scenario") : "";
}

void say_answers(Console& console, const ResultLayout& layout, const RunOptions& options) {
  const auto [answers, elements] = read_answers(layout, options, most_headlines);
  if (answers.empty()) return;
  console.say(fmt::format("Outcomes{}:", scenario_phrase(layout)));
  std::size_t width = 0;
  for (const Answer& answer : answers) width = std::max(width, answer.name.size());
  for (const Answer& answer : answers)
    console.say(fmt::format("  {:{}}  {}", answer.name, width, describe_answer(answer.estimate)));
  if (elements > answers.size())
    console.say(fmt::format("  and {} more, which 'clockrace summary' shows", elements - answers.size()));
}

void say_means(Console& console, const ResultLayout& layout, const RunOptions& options) {
  const std::vector<Headline> headlines = read_headlines(layout, options, most_headlines);
  std::string method = fmt::format("Method {}{}.", layout.method, layout.approximate ? ", which is approximate" : "");
  if (headlines.empty()) return console.say(method);
  console.say(
      fmt::format("{} At {}{}:", method, time_text(layout.start, layout.times.back()), scenario_phrase(layout)));
  std::size_t width = 0;
  for (const Headline& headline : headlines) width = std::max(width, headline.name.size());
  for (const Headline& headline : headlines)
    console.say(fmt::format("  {:{}}  {}", headline.name, width, describe_value(headline, layout.replicates)));
  if (const std::size_t more = own_variables(layout) - headlines.size())
    console.say(fmt::format("  and {}, which 'clockrace summary' shows", counted(more, "more variable")));
}

// Where the work of an unfinished run is, if it left any.
std::string how_to_resume(const std::filesystem::path& output) {
  const WorkFolder folder(output);
  if (!folder.holds_work()) return "";
  return fmt::format(
      "\nFinished work is kept in {}. To go on, run the same command with --resume (and without --force).",
      folder.path().string());
}

}  // namespace

std::vector<Option> processor_options() {
  return {{"--threads", "T", "By default, one for each processor that this process may use"},
          {"--instruction-set", "NAME", "avx512, avx2 or portable; by default the best that the processor has"}};
}

unsigned use_processor_options(const Arguments& arguments) {
  constexpr std::uint64_t most_threads = 4096;
  if (arguments.has("instruction-set")) use_instruction_set(arguments.text("instruction-set"));
  const std::optional<std::uint64_t> threads = arguments.whole("threads");
  if (threads && (*threads == 0 || *threads > most_threads))
    throw InputError({"--threads"}, fmt::format("{} is not from 1 to {}", *threads, most_threads));
  return static_cast<unsigned>(threads.value_or(0));
}

std::vector<Option> study_options(const std::vector<Option>& own) {
  std::vector<Option> options{required({"-o,--output", "OUT.h5", "The result file"})};
  options.insert(options.end(), own.begin(), own.end());
  options.insert(options.end(),
                 {flag("--summary-only", "Keep the means, sds and outcomes, but not the paths"),
                  flag("--keep-going", "Mark a failed replicate and go on; the exit status is still 1"),
                  flag("--force", "Replace OUT.h5 once the new result is whole, and discard unfinished work"),
                  flag("--resume", "Go on from the work saved in OUT.h5.parts, if there is any"),
                  {"--checkpoint", "SECONDS", "How often to save finished work; by default 60"},
                  flag("--no-mpi", "Work alone, though mpirun or srun started several processes"),
                  flag("-q,--quiet", "Show neither progress nor the closing summary")});
  std::ranges::copy(processor_options(), std::back_inserter(options));
  return with_model_options(options);
}

StudyCommand::StudyCommand(const Arguments& arguments)
    : options(run_options(arguments)), console(arguments.has("quiet")), arguments_(arguments) {
  exit_on_signals();
  given_ = console.during("Reading the model", [&] { return load_model(arguments); });
}

RunReport StudyCommand::run(const std::vector<std::string>& warnings, const std::function<RunReport()>& study) {
  options.seed = given_.description.run.seed;
  options.provenance = {std::move(given_.files), std::move(given_.overrides), arguments_.command_line};
  given_.description = {};  // its tables may be large

  if (!arguments_.has("no-mpi")) messenger_ = connect_ranks();
  options.messenger = messenger_.get();
  options.watch = console.watch();
  for (const std::string& warning : warnings) options.watch.warn(warning);
  RunReport report;
  try {
    report = study();
  } catch (const RunError& error) {
    throw RunError(error.what() + how_to_resume(options.output));
  }
  if (report.end == RunReport::End::cancelled) {
    const std::string advice = how_to_resume(options.output);
    console.say(fmt::format("clockrace: stopped by {}, with {} saved.{}", Console::stop_cause(),
                            counted(report.tally.paths, "replicate"),
                            advice.empty() ? " With or without --resume, the run will start again." : advice));
    status_ = 1;
  } else if (report.end != RunReport::End::left_to_rank_0) {
    status_ = console.conclude(report, options.output);
  }
  return report;
}

void StudyCommand::say_headlines(ResultLayout layout, const RunReport& report) {
  layout.replicates = report.replicates;
  say_answers(console, layout, options);
  say_means(console, layout, options);
  for (const std::string& note : headline_notes(layout, options, most_headlines)) console.say("Note: " + note + ".");
}

}  // namespace clockrace::cli
