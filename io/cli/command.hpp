// A command of the program, described as data so that only main.cpp needs the parsing library.
#pragma once

#include <clockrace/io/model/overrides.hpp>
#include <clockrace/io/model/read_model.hpp>

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

namespace clockrace::cli {

struct Option {
  enum class Takes { nothing, one, several };  // `several`: by repeating an option, or as a list of positionals

  std::string names;  // "-o,--output", or "MODEL" for a positional. Its key is the last, without dashes: "output"
  std::string value;  // what the help calls its value
  std::string help;
  Takes takes = Takes::one;
  bool required = false;
  std::string group = "Options";

  std::string key() const;
};

Option flag(std::string names, std::string help);
Option required(Option option);

// What was given, by key. The number functions throw InputError, naming the option.
class Arguments {
 public:
  bool has(const std::string& key) const { return given.contains(key); }
  std::vector<std::string> all(const std::string& key) const;
  std::string list(const std::string& key) const;  // all, joined by commas
  std::string text(const std::string& key, const std::string& otherwise = "") const;
  std::optional<double> number(const std::string& key) const;
  std::optional<std::uint64_t> whole(const std::string& key) const;

  std::map<std::string, std::vector<std::string>> given;
  std::string command_line;  // quoted for a shell
};

struct Command {
  std::string name, purpose;
  std::string examples;  // shown under the options
  std::vector<Option> options;
  std::function<int(const Arguments&)> run;  // returns the exit status; InputError makes that 2, and other errors 1
};

// MODEL, --set and the keys of [run], followed by `others`.
std::vector<Option> with_model_options(const std::vector<Option>& others);

// The model that those options name, with their overrides applied.
struct GivenModel : LoadedModel {
  Overrides overrides;
};
GivenModel load_model(const Arguments& arguments);

// Adds a command to the program. A command's file has one at namespace scope: const Registration run(run_command).
struct Registration {
  explicit Registration(Command (*describe)()) { all().push_back(describe); }
  static std::vector<Command (*)()>& all();
};

}  // namespace clockrace::cli
