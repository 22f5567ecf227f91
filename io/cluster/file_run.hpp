#pragma once

#include <clockrace/io/result/columns.hpp>
#include <clockrace/io/result/run_study.hpp>

namespace clockrace {

// An even share of the paths. Shares of many chunks start where a chunk does, which moves them by under a sixteenth.
Range shard_paths(const ResultLayout& layout, Shard shard);

// run_study, where there is an output file: checkpoints, resumption, a shard, ranks.
RunReport run_to_file(const Simulator& simulator, const RunOptions& options, const ResultColumns& columns,
                      Pipeline pipeline);

}  // namespace clockrace
