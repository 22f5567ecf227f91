// Checks a description and lowers it to columns, in two steps. Both throw InputError.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

enum class Task { simulate, likelihood, filter };  // a likelihood of events, or a filter of data

struct Lowered {
  Net net;
  std::vector<std::string> warnings;
};

// The sets, tables, places and sweep, and each transition's instances and arcs. It defines only the parameters that
// these need, and of [run] it reads only `method`, `common_random` and `score`.
Compilation lower_shape(const ModelDescription& description);

// All else. A copy of one shape serves for each set of values.
Lowered lower_values(Compilation c, Task task = Task::simulate);

// Removes what says how paths are sampled and recorded, which plays no part in a likelihood.
void leave_out_sampling(ModelDescription& description);

}  // namespace clockrace
