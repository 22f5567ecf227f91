#include <clockrace/io/cli/command.hpp>
#include <clockrace/io/cli/console.hpp>
#include <clockrace/io/result/columns.hpp>
#include <clockrace/runtime/compile.hpp>

#include <fmt/format.h>

namespace clockrace::cli {
namespace {

constexpr const char* examples = R"(Examples:
  clockrace check sir.toml
  clockrace check sir.toml --set beta=2e-4 --method tau    what that run would do)";

int check(const Arguments& arguments) {
  Console console(false);
  ModelDescription description = console.during("Reading the model", [&] { return load_model(arguments).description; });
  const bool no_horizon = !description.run.until && !description.run.times && description.data.tables.empty();
  if (no_horizon) description.run.until = "1";
  const auto model = console.during("Compiling the model", [&] { return compile(description); });
  const ResultColumns refusals_of_a_run(model->layout(), false, false);
  fmt::print("{}", model->explain());
  std::fflush(stdout);
  for (const std::string& warning : model->warnings) fmt::print(stderr, "clockrace: {}\n", warning);
  if (no_horizon) fmt::print("The model has no horizon, so this took until = 1. A run needs `until` or --until.\n");
  return 0;
}

Command describe() {
  return {"check", "Say what a model means: its sizes, each hazard and clock, and the method", examples,
          with_model_options({}), check};
}

const Registration registration(describe);

}  // namespace
}  // namespace clockrace::cli
