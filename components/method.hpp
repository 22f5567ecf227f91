// The methods of a model. The exact ones are also the samplers of a context.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace clockrace {

enum class Method : std::uint8_t {
  automatic,
  direct,                 // exponential clocks on a sum tree
  first_reaction,         // draws every clock anew at each step: the plain oracle
  first_to_fire,          // keeps firing times in a queue, and redraws a clock that changes
  next_reaction,          // the same queue, but a clock that changes carries its draw
  composition_rejection,  // exponential clocks in groups by rate
  rssa,                   // a sum tree of upper bounds on the rates, with thinning
  exact_leap,             // direct, but it counts most firings without simulating them where counts are large
  tau,                    // this and the rest are approximate
  langevin,
  ode,
  binomial  // the Euler-multinomial step
};
using Sampler = Method;

inline const std::vector<std::string> method_names{
    "auto",       "direct", "first-reaction", "first-to-fire", "next-reaction", "composition-rejection", "rssa",
    "exact-leap", "tau",    "langevin",       "ode",           "binomial"};

inline const std::string& method_name(Method method) { return method_names[static_cast<std::size_t>(method)]; }
inline bool is_exact(Method method) { return method < Method::tau; }

}  // namespace clockrace
