#pragma once

#include <clockrace/io/result/columns.hpp>
#include <clockrace/io/result/run_study.hpp>

namespace clockrace {

// An even share of the paths. Shares of many chunks start where a chunk does, which moves them by under a sixteenth.
Range shard_paths(const ResultLayout& layout, Shard shard);

class FitJournal;

// Work that comes before any replicate, such as a fit. It may add to the layout's arrays, and may throw Interrupted.
// There is a journal for it if there is a file.
using Prelude = std::function<void(std::uint64_t seed, FitJournal*)>;

// run_study, with a prelude. There may be no other ranks.
RunReport run_study_after(const Prelude& prelude, const Simulator& simulator, const RunOptions& options);

// The same, where there is an output file: checkpoints, resumption, a shard, ranks.
RunReport run_to_file(const Prelude& prelude, const Simulator& simulator, const RunOptions& options,
                      const ResultColumns& columns, Pipeline pipeline);

}  // namespace clockrace
