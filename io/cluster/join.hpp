// Makes one file of many parts or shards, in memory that does not grow with their data.
#pragma once

#include <clockrace/io/cluster/draft_result.hpp>

namespace clockrace {

// The ranges of `paths` that no file holds. Throws RunError if two hold the same path.
std::vector<Range> missing_paths(const std::vector<Holding>& holdings, Range paths);

// Copies the files into the draft and finishes it, or returns false if it was cancelled first.
// Throws RunError unless they and the draft hold each of `paths` once. With an event log, the draft must be empty.
bool join_files(const std::vector<Holding>& holdings, Range paths, DraftResult& draft, const Watch& watch);

}  // namespace clockrace
