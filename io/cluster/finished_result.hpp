// What a run that resumes needs to know of an output that is there already.
#pragma once

#include <clockrace/io/result/study_record.hpp>

namespace clockrace {

struct FinishedResult {
  // Throws InputError if the file is no result.
  explicit FinishedResult(const std::filesystem::path& output);

  Identity identity;
  std::optional<std::uint64_t> extension_fingerprint;  // which 0.1.0 did not store
  std::uint64_t replicates = 0;
  Tally tally;  // of which only `failed` and its message are known
};

// The seed of the finished or unfinished work at this output, if there is any that a run would resume.
std::optional<std::uint64_t> stored_seed(const std::filesystem::path& output);

}  // namespace clockrace
