#pragma once

#include <clockrace/runtime/model/description.hpp>

#include <span>
#include <string>
#include <utility>
#include <vector>

namespace clockrace {

// Changes to a model, as names with their values in text. Of two with one name, the later holds.
struct Overrides {
  std::vector<std::pair<std::string, std::string>> parameters;  // --set NAME=VALUE
  std::vector<std::pair<std::string, std::string>> run;         // keys of [run]; a list may be "a,b,c"
};

// Throws InputError on an unknown name, or a parameter that the model sweeps.
void apply(const Overrides& overrides, ModelDescription& model);

// The keys of [run].
std::span<const std::string> run_keys();

// Sets one key of [run] from its text. `every` and `times` each replace the other.
void set_run_key(RunDescription& run, const std::string& key, const Text& value);

}  // namespace clockrace
