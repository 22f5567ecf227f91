#pragma once

#include <clockrace/io/model/provenance.hpp>
#include <clockrace/runtime/model/description.hpp>

#include <span>
#include <string>

namespace clockrace {

// Throws InputError on an unknown name, or a parameter that the model sweeps. `draws` is left to read_draws.
void apply(const Overrides& overrides, ModelDescription& model);

// The same, for [run] alone.
RunDescription with_run_keys(const Overrides& overrides, RunDescription run);

// The keys of [run].
std::span<const std::string> run_keys();

// Sets one key of [run] from its text. `every` and `times` each replace the other.
void set_run_key(RunDescription& run, const std::string& key, const Text& value);

}  // namespace clockrace
