// Events to find the likelihood of: a result file's log, or a CSV table.
#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/components/result_layout.hpp>
#include <clockrace/runtime/model/table.hpp>

#include <filesystem>
#include <functional>

namespace clockrace {

// In a table, it stands for the transition in a row that gives the time at which a path's record ends.
inline constexpr std::string_view end_of_path = "(end)";

// Some paths, each with the scenario and replicate that its source gives it.
struct ObservedPaths {
  std::vector<std::pair<std::uint64_t, std::uint64_t>> names;
  std::vector<EventLog> logs;
};

// The table has the columns `time` and `transition`, and may have `index_1`, `index_2`, ..., `token`, `scenario` and
// `replicate`. Transitions are numbered as in `layout`. Throws InputError.
ObservedPaths events_in(const Table& table, const ResultLayout& layout);

// Hands over the file's paths in order, about `paths_at_once` at a time. Throws InputError.
void read_events(const std::filesystem::path& path, const ResultLayout& layout, std::size_t paths_at_once,
                 const std::function<void(const ObservedPaths&)>& take);

}  // namespace clockrace
