// Where a model came from: enough to read it again.
#pragma once

#include <filesystem>
#include <map>
#include <string>
#include <utility>
#include <vector>

namespace clockrace {

// Every file that a model was read from, by name. A name is a path, and may hold slashes.
struct ModelFiles {
  std::string main;
  std::map<std::string, std::string> contents;
  std::vector<std::filesystem::path> on_disk;  // where this process found them, which no output may replace
};

// Changes to a model, as names with their values in text. Of two with one name, the later holds.
struct Overrides {
  std::vector<std::pair<std::string, std::string>> parameters;  // --set NAME=VALUE
  std::vector<std::pair<std::string, std::string>> run;         // keys of [run]; a list may be "a,b,c"
};

// All of it may be empty, as for a model written in C++.
struct Provenance {
  ModelFiles files;
  Overrides overrides;
  std::string command;
};

}  // namespace clockrace
