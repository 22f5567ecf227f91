#include <clockrace/io/cli/command.hpp>
#include <clockrace/io/cli/console.hpp>
#include <clockrace/io/cluster/messenger.hpp>
#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/report/headline.hpp>
#include <clockrace/runtime/compile.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include <fmt/format.h>

#include <charconv>
#include <cmath>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace run sir.toml -n 100000 --seed 1 -o sir.h5
  clockrace run sir.toml --set beta=2e-4 --until 100 --every 0.5 --record I -o fast.h5
  clockrace run sir.toml -n 1e8 --summary-only -o means.h5    means and sds, without the paths
  clockrace run sir.toml -n 1e8 --summary-only -o means.h5 --resume    go on after a kill
  clockrace run sir.toml -n 1e7 --seed 1 --shard 0/8 -o shard-0.h5     then: clockrace merge
  mpirun -n 8 clockrace run sir.toml -n 1e7 -o sir.h5

Open the result with xarray.open_dataset("sir.h5"), or any netCDF-4 or HDF5 reader.)";

constexpr std::size_t most_headlines = 8;

Shard parse_shard(const std::string& text) {
  Shard shard;
  const char* last = text.data() + text.size();
  const auto index = std::from_chars(text.data(), last, shard.index);
  if (index.ec == std::errc() && *index.ptr == '/') {
    const auto count = std::from_chars(index.ptr + 1, last, shard.count);
    if (count.ptr == last && shard.count > 0) return shard;
  }
  throw InputError({"--shard"}, fmt::format("'{}' is not I/N, such as 0/8", text));
}

RunOptions run_options(const Arguments& arguments) {
  constexpr std::uint64_t most_threads = 4096;
  RunOptions options{.output = arguments.text("output"),
                     .summary_only = arguments.has("summary-only"),
                     .log_events = arguments.has("log-events"),
                     .keep_going = arguments.has("keep-going"),
                     .resume = arguments.has("resume"),
                     .force = arguments.has("force")};
  if (options.output.empty()) throw InputError({"--output"}, "the file's name is empty");
  if (const std::optional<std::uint64_t> threads = arguments.whole("threads")) {
    if (*threads == 0 || *threads > most_threads)
      throw InputError({"--threads"}, fmt::format("{} is not from 1 to {}", *threads, most_threads));
    options.threads = static_cast<unsigned>(*threads);
  }
  if (arguments.has("shard")) options.shard = parse_shard(arguments.text("shard"));
  options.checkpoint_seconds = arguments.number("checkpoint").value_or(options.checkpoint_seconds);
  return options;
}

std::string describe_value(const Headline& headline, std::uint64_t replicates) {
  if (std::isnan(headline.mean)) return "undefined";
  const std::string value =
      replicates > 1 ? fmt::format("mean {:<12.6g}", headline.mean) : fmt::format("{:.12g}", headline.mean);
  if (headline.elements != 1) return value + " in total, over " + counted(headline.elements, "element");
  if (!headline.sd) return value;
  return value + (std::isnan(*headline.sd) ? " sd undefined" : fmt::format(" sd {:.4g}", *headline.sd));
}

void say_headlines(Console& console, const ResultLayout& layout, const RunOptions& options) {
  const std::vector<Headline> headlines = read_headlines(layout, options, most_headlines);
  std::string method = fmt::format("Method {}{}.", layout.method, layout.approximate ? ", which is approximate" : "");
  if (headlines.empty()) return console.say(method);
  console.say(fmt::format("{} At time {}{}:", method, layout.times.back(),
                          layout.scenarios > 1 ? ", in the first of " + counted(layout.scenarios, "scenario") : ""));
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
  if (folder.parts().empty()) return "";
  return fmt::format(
      "\nFinished work is kept in {}. To go on, run the same command with --resume (and without --force).",
      folder.path().string());
}

int run(const Arguments& arguments) {
  RunOptions options = run_options(arguments);
  if (arguments.has("instruction-set")) use_instruction_set(arguments.text("instruction-set"));
  Console console(arguments.has("quiet"));
  exit_on_signals();
  GivenModel given = console.during("Reading the model", [&] { return load_model(arguments); });
  const auto model = console.during("Compiling the model", [&] { return compile(given.description); });
  options.seed = given.description.run.seed;
  options.provenance = {std::move(given.files), std::move(given.overrides), arguments.command_line};
  given.description = {};  // its tables may be large

  const std::unique_ptr<Messenger> messenger = arguments.has("no-mpi") ? nullptr : connect_ranks();
  options.messenger = messenger.get();
  options.watch = console.watch();
  for (const std::string& warning : model->warnings) options.watch.warn(warning);
  RunReport report;
  try {
    report = run_study(*model, options);
  } catch (const RunError& error) {
    throw RunError(error.what() + how_to_resume(options.output));
  }
  if (report.end == RunReport::End::left_to_rank_0) return 0;
  if (report.end == RunReport::End::cancelled) {
    const std::string advice = how_to_resume(options.output);
    console.say(fmt::format("clockrace: stopped by {}, with {} saved.{}", Console::stop_cause(),
                            counted(report.tally.paths, "replicate"),
                            advice.empty() ? " With or without --resume, the run will start again." : advice));
    return 1;
  }
  const int status = console.conclude(report, options.output);
  if (console.quiet() || report.end != RunReport::End::finished) return status;
  say_headlines(console, model->layout(), options);
  for (const std::string& note : headline_notes(model->layout(), options, most_headlines))
    console.say("Note: " + note + ".");
  return status;
}

Command describe() {
  return {"run", "Simulate a model's replicates into an HDF5 file", examples,
          with_model_options({
              required({"-o,--output", "OUT.h5", "The result file"}),
              {"--threads", "T", "By default, one for each processor that this process may use"},
              flag("--summary-only", "Keep the means, sds and outcomes, but not the paths"),
              flag("--log-events", "Store every firing too"),
              flag("--keep-going", "Mark a failed replicate and go on; the exit status is still 1"),
              flag("--force", "Replace OUT.h5 once the new result is whole, and discard unfinished work"),
              flag("--resume", "Go on from the work saved in OUT.h5.parts, if there is any"),
              {"--checkpoint", "SECONDS", "How often to save finished work; by default 60"},
              {"--shard", "I/N", "Run share I of N, counting from 0; needs a seed"},
              flag("--no-mpi", "Work alone, though mpirun or srun started several processes"),
              {"--instruction-set", "NAME", "avx512, avx2 or portable; by default the best that the processor has"},
              flag("-q,--quiet", "Show neither progress nor the closing summary"),
          }),
          run};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
