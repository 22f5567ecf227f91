// A net's mean field: dy/dt = S flux(y), with the fluxes and their partial derivatives as programs over one lane.
#pragma once

#include <clockrace/runtime/leaping/stepped_runner.hpp>
#include <clockrace/systems/ode/stepper.hpp>

namespace clockrace {

struct OdePlan : SteppedPlan {
  // Throws InputError on what the method cannot do.
  explicit OdePlan(const Net& net);

  // An integrand that is not finite spoils its own integral, and must not stop the solver. So the solver's variable
  // leaves such values out.
  struct Integral {
    Row slot, variable, integrand;
  };

  OdeShape shape;
  std::vector<Row> variables;       // the time comes first
  std::vector<std::size_t> counts;  // those of them that cannot be negative
  std::vector<Integral> integrals;

  LaneProgram find_fluxes, find_partials;
  Row fluxes = 0;  // the first; they begin with the hazards of the flows
  Row partials = 0;

  LaneProgram find_steady;  // whether nothing in t may hide between the time and `window_end`
  Row window_end = 0, steady = 0;

  LaneProgram find_trigger;  // whether `stop` holds, or an immediate that is not fluid is ready
  Row trigger = 0;
  bool has_triggers = false;
};

}  // namespace clockrace
