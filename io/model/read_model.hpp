// Reads a model: SBML (.xml or .sbml), BioNetGen (.net) or otherwise TOML. Every function throws InputError.
#pragma once

#include <clockrace/runtime/model/description.hpp>

#include <filesystem>
#include <map>
#include <string>
#include <vector>

namespace clockrace {

// Every file that a model was read from, by name. A name is a path, and may hold slashes.
struct ModelFiles {
  std::string main;
  std::map<std::string, std::string> contents;
  std::vector<std::filesystem::path> on_disk;  // where this process found them, which no output may replace
};

struct LoadedModel {
  ModelDescription description;
  ModelFiles files;
};

LoadedModel read_model(const std::filesystem::path& path);

// The same model again, without touching the disk.
ModelDescription read_model(const ModelFiles& files);

// TOML text, whose paths are relative to `folder`. Messages call it "<model>".
LoadedModel read_model_text(std::string toml, const std::filesystem::path& folder = {});

}  // namespace clockrace
