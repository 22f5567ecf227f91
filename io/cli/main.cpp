#include <clockrace/components/error.hpp>
#include <clockrace/io/cli/command.hpp>
#include <clockrace/io/result/study_record.hpp>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include <csignal>

namespace clockrace::cli {
namespace {

constexpr int run_failed = 1, bad_input = 2;

constexpr const char* first_steps = R"(A model is a TOML file. Save this as sir.toml:

  [places]
  S = 999
  I = 1
  R = 0

  [transitions]
  infect  = { reaction = "S + I -> 2 I", rate = 1e-4 }
  recover = { reaction = "I -> R", rate = 0.01 }

  [run]
  until = 250

Then:

  clockrace check sir.toml
  clockrace run sir.toml -n 10000 -o sir.h5
  clockrace run --help

Exit status: 0 done; 1 a failure or an interruption while running; 2 bad input.)";

std::string shell_word(const std::string& word) {
  const auto plain = [](unsigned char c) { return std::isalnum(c) || std::strchr("-_./=:,+@%", c); };
  if (!word.empty() && std::all_of(word.begin(), word.end(), plain)) return word;
  std::string quoted = "'";
  for (const char c : word) quoted += c == '\'' ? "'\\''" : std::string(1, c);
  return quoted + "'";
}

void add_option(CLI::App& parser, const Option& option, Arguments& arguments) {
  const std::string key = option.key();
  CLI::Option* added = nullptr;
  if (option.takes == Option::Takes::nothing) {
    added = parser.add_flag_callback(
        option.names, [&arguments, key] { arguments.given[key] = {"true"}; }, option.help);
  } else {
    const CLI::callback_t keep = [&arguments, key](const CLI::results_t& values) {
      arguments.given[key] = values;
      return true;
    };
    added = parser.add_option(option.names, keep, option.help)->type_name(option.value);
    added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
    if (option.takes == Option::Takes::several && added->get_positional()) added->expected(1, -1)->allow_extra_args();
  }
  added->required(option.required)->group(option.group);
}

// The order of a study: check a model, run it, then look at the result.
std::vector<Command> commands_in_order() {
  std::vector<Command> commands;
  for (const auto describe : Registration::all()) commands.push_back(describe());
  const auto rank = [](const Command& command) {
    return std::pair(command.name == "run" ? 0 : command.name == "check" ? 1 : 2, command.name);
  };
  std::sort(commands.begin(), commands.end(), [&](const Command& a, const Command& b) { return rank(a) < rank(b); });
  return commands;
}

// CLI11 complains first of what is missing, though the cause is often a misspelt word.
void check_words(const CLI::App& program, const std::vector<Command>& commands) {
  const CLI::App& parser = program.get_subcommands().empty() ? program : *program.get_subcommands().front();
  const std::vector<std::string> extra = parser.remaining();
  if (extra.empty()) return;
  std::vector<std::string> known;
  if (&parser == &program)
    for (const Command& command : commands) known.push_back(command.name);
  for (const CLI::Option* option : parser.get_options()) known.push_back(option->get_name());
  const char* kind = extra[0].starts_with('-') ? "option" : &parser == &program ? "command" : "argument";
  throw InputError(fmt::format("unknown {} '{}'{}", kind, extra[0], suggestion(extra[0], known)));
}

// Later versions of CLI11 reflow a footer unless told not to.
void keep_footer_as_written(auto& formatter) {
  if constexpr (requires { formatter.enable_footer_formatting(false); }) formatter.enable_footer_formatting(false);
}

int run_program(int count, char** words) {
  CLI::App program("Stochastic simulation of clocks that race to fire: many replicates, into HDF5.", "clockrace");
  program.set_version_flag("--version", "clockrace " + program_version());
  program.require_subcommand(1);
  program.footer(first_steps);
  keep_footer_as_written(*program.get_formatter());

  Arguments arguments;
  for (int w = 0; w < count; ++w) arguments.command_line += (w > 0 ? " " : "") + shell_word(words[w]);
  const std::vector<Command> commands = commands_in_order();
  for (const Command& command : commands) {
    CLI::App& parser = *program.add_subcommand(command.name, command.purpose);
    parser.footer(command.examples);
    parser.get_formatter()->column_width(34);
    for (const Option& option : command.options) add_option(parser, option, arguments);
  }
  if (count == 1) {
    fmt::print(stderr, "{}", program.help());
    return bad_input;
  }
  try {
    program.parse(count, words);
  } catch (const CLI::Success& request) {
    return program.exit(request);
  } catch (const CLI::ParseError& error) {
    check_words(program, commands);
    throw InputError(fmt::format("{}; see --help", error.what()));
  }
  const auto chosen = [&](const Command& command) { return program.got_subcommand(command.name); };
  return std::find_if(commands.begin(), commands.end(), chosen)->run(arguments);
}

int complain(const char* message, int status) {
  std::fprintf(stderr, "clockrace: %s\n", message);
  return status;
}

}  // namespace
}  // namespace clockrace::cli

int main(int count, char** words) {
  using namespace clockrace::cli;
  std::signal(SIGXFSZ, SIG_IGN);  // the write then fails, and can be explained
  try {
    return run_program(count, words);
  } catch (const clockrace::InputError& error) {
    return complain(error.what(), bad_input);
  } catch (const std::bad_alloc&) {
    return complain("out of memory", run_failed);
  } catch (const std::exception& error) {
    return complain(error.what(), run_failed);
  }
}
