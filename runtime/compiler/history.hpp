// The functions that look back along a path.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

inline const std::vector<std::string> history_functions{"integral", "change",          "average",         "maximum",
                                                        "minimum",  "time_of_maximum", "time_of_minimum", "first_time"};

Term bind_history(Compilation& c, const Scope& scope, const Syntax& call);

}  // namespace clockrace
