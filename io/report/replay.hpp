#pragma once

#include <clockrace/io/result/reader.hpp>

#include <optional>

namespace clockrace {

struct ReplayOptions {
  std::uint64_t scenario = 0, replicate = 0;  // positions in the result
  std::filesystem::path output;
  bool force = false;
  std::string command;  // stored in the output
};

struct ReplayReport {
  std::uint64_t events = 0;
  std::optional<std::string> failure;  // why the replicate failed, as it did in the study
};

// Runs one replicate of a result again, from the model stored in it, and writes it with its events as a study of one
// replicate. Throws RunError, and writes nothing, unless it ends as the stored replicate did.
ReplayReport replay(ResultReader& reader, const ReplayOptions& options);

}  // namespace clockrace
