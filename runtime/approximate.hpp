#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/runtime/compile.hpp>

namespace clockrace {

// The net under `tau`, `langevin` or `ode`. Throws InputError, naming whatever the method cannot do.
std::unique_ptr<CompiledModel> compile_approximate(const ModelDescription& description, Net net);

}  // namespace clockrace
