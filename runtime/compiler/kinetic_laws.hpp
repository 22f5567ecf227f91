#pragma once

#include <clockrace/components/net.hpp>

namespace clockrace {

// A kinetic law needs no reactant to be present, but a firing does. This refuses an imported reaction whose law can be
// positive while it lacks a reactant that nothing makes: in tokens it would silently never fire.
void check_kinetic_laws(const Net& net);

}  // namespace clockrace
