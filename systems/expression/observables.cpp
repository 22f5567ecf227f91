#include <clockrace/systems/expression/observables.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

namespace clockrace {
namespace {

void update(const Net& net, std::span<const std::uint32_t> ids, State state, bool measures) {
  for (const std::uint32_t id : ids) {
    const Derived& derived = net.derived[id];
    refresh(net, {&id, 1}, state);
    for (std::uint32_t k = 0; derived.kind == Derived::Kind::change && k < derived.count; ++k) {
      const double value = evaluate(derived.body, state, k);
      if (measures) state[derived.first + k] = value - state[derived.previous + k];
      state[derived.previous + k] = value;
    }
  }
}

}  // namespace

void compute_observables(const Net& net, std::span<const std::uint32_t> ids, State state) {
  update(net, ids, state, true);
}

void set_change_origins(const Net& net, std::span<const std::uint32_t> ids, State state) {
  update(net, ids, state, false);
}

}  // namespace clockrace
