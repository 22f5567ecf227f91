#include <clockrace/io/cli/study_command.hpp>
#include <clockrace/runtime/compile.hpp>

#include <fmt/format.h>

#include <charconv>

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

int run(const Arguments& arguments) {
  const Shard shard = arguments.has("shard") ? parse_shard(arguments.text("shard")) : Shard();
  StudyCommand study(arguments);
  study.options.shard = shard;
  study.options.log_events = arguments.has("log-events");
  const std::unique_ptr<CompiledModel> model = study.compile(compile);
  const RunReport report = study.run(model->warnings, [&] { return run_study(*model, study.options); });
  if (report.end == RunReport::End::finished && !study.console.quiet()) study.say_headlines(model->layout(), report);
  return study.status();
}

Command describe() {
  return {"run", "Simulate a model's replicates into an HDF5 file", examples,
          study_options({flag("--log-events", "Store every firing too"),
                         {"--shard", "I/N", "Run share I of N, counting from 0; needs a seed"}}),
          run};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
