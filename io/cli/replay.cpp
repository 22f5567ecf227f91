#include <clockrace/io/cli/result_options.hpp>
#include <clockrace/io/report/replay.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Example:
  clockrace replay sir.h5 --replicate 17 -o one.h5
  clockrace export one.h5 --events)";

std::uint64_t only(const Positions& positions, const std::string& axis) {
  if (positions.size() != 1)
    throw InputError({"--" + axis}, fmt::format("choose one {}, not {}", axis, positions.size()));
  return positions.list()[0];
}

int replay_one(const Arguments& arguments) {
  ResultReader reader(arguments.text("RESULT"));
  const ResultSelection selection(reader, selection_of(arguments));
  const ReplayOptions options{only(selection.scenarios, "scenario"), only(selection.replicates, "replicate"),
                              arguments.text("output"), arguments.has("force"), arguments.command_line};
  if (options.output.empty()) throw InputError({"--output"}, "the file's name is empty");
  spare_inputs(options.output, reader);
  const ReplayReport report = replay(reader, options);
  print_notice(fmt::format("wrote {}, with {}", options.output.string(), counted(report.events, "logged event")));
  if (report.failure) throw RunError(*report.failure);
  return 0;
}

Command describe() {
  return {"replay",
          "Run one replicate again, with its events, from the result alone",
          examples,
          {required({"RESULT", "FILE", "A result file"}),
           required({"--replicate", "K", "Its number, from 0"}),
           {"--scenario", "SCENARIO", "In a sweep: its number, or its values, as in beta=0.1"},
           required({"-o,--output", "ONE.h5", "A result with that replicate alone"}),
           flag("--force", "Replace ONE.h5")},
          replay_one};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
