#include <clockrace/components/error.hpp>
#include <clockrace/io/cli/command.hpp>
#include <clockrace/io/cli/console.hpp>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Example:
  for i in 0 1 2; do clockrace run sir.toml -n 1e6 --seed 1 --shard $i/3 -o shard-$i.h5; done
  clockrace merge shard-*.h5 -o sir.h5)";

int merge(const Arguments& arguments) {
  const std::vector<std::string> shards = arguments.all("SHARD");
  const std::filesystem::path output = arguments.text("output");
  if (output.empty()) throw InputError({"--output"}, "the file's name is empty");
  Console console(arguments.has("quiet"));
  const RunReport report =
      merge_shards({shards.begin(), shards.end()}, output, arguments.has("force"), console.watch());
  if (report.end == RunReport::End::cancelled)
    throw RunError("stopped by " + Console::stop_cause() + "; the shards are as they were");
  return console.conclude(report, output);
}

Command describe() {
  return {"merge",
          "Join the shards of one study into the file that a single run would give",
          examples,
          {required({"SHARD", "FILE", "Every shard, in any order", Option::Takes::several}),
           required({"-o,--output", "OUT.h5", "The result file"}),
           flag("--force", "Replace OUT.h5 once the new result is whole"),
           flag("-q,--quiet", "Show neither progress nor the closing summary")},
          merge};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
