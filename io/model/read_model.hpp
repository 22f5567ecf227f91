// Reads a model: SBML (.xml or .sbml), BioNetGen (.net) or otherwise TOML. Every function throws InputError.
#pragma once

#include <clockrace/io/model/provenance.hpp>
#include <clockrace/runtime/model/description.hpp>

#include <filesystem>
#include <string>

namespace clockrace {

struct LoadedModel {
  ModelDescription description;
  ModelFiles files;
};

LoadedModel read_model(const std::filesystem::path& path);

// The same model again, without touching the disk.
ModelDescription read_model(const ModelFiles& files);

// Gives the model any table of draws that the overrides name. It is added to the files, unless it is among them.
void read_draws(const Overrides& overrides, ModelFiles& files, ModelDescription& model);

// TOML text, whose paths are relative to `folder`. Messages call it "<model>".
LoadedModel read_model_text(std::string toml, const std::filesystem::path& folder = {});

}  // namespace clockrace
