#include <clockrace/runtime/jobs/change_origin.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

#include <algorithm>

namespace clockrace {

ChangeOrigin::ChangeOrigin(const Net& net) : net_(net) {
  std::vector<const Formula*> formulas;
  for (const Recorded& recorded : net.recorded) formulas.push_back(&recorded.value);
  needed_ = derived_needed(net, formulas);
  const auto is_change = [&](std::uint32_t id) { return net.derived[id].kind == Derived::Kind::change; };
  if (std::none_of(needed_.begin(), needed_.end(), is_change)) needed_.clear();
}

// Integrals, and changes within changes, keep the 0 that they start with.
void ChangeOrigin::set(const std::vector<double>& start) {
  if (needed_.empty()) return;
  values_ = start;
  const State state{values_.data()};
  for (const std::uint32_t id : needed_) {
    const Derived& derived = net_.derived[id];
    refresh(net_, {&id, 1}, state);
    for (std::uint32_t k = 0; derived.kind == Derived::Kind::change && k < derived.count; ++k)
      state[derived.previous + k] = evaluate(derived.body, state, k);
  }
}

}  // namespace clockrace
