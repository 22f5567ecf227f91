// `waited` and `waited(Place)` in a `do`.
#pragma once

#include <clockrace/runtime/compiler/compilation.hpp>

namespace clockrace {

// Gives the family a wait for each input that the statements ask about, and replaces each mention by the name of a
// local that holds it. `sources` is beside `statements`.
void bind_waits(Compilation& c, const Scope& scope, std::vector<Statement>& statements,
                const std::vector<const Source*>& sources, Family& family);

}  // namespace clockrace
