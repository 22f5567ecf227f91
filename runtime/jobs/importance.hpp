// Reads the importance of a replicate that has stopped under splitting, and sets the levels at which it next will.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

namespace clockrace {

class Importance {
 public:
  Importance(const Net& net, const DriverPlan& driver) : net_(net), needs_(derived_needed(net, {&net.stop})) {
    std::erase_if(needs_, [&](std::uint32_t id) {
      return driver.tracks(id) || !(net.blocks[net.derived[id].block].uses & uses::changing);
    });
  }

  double of(State state) const {
    refresh(net_, needs_, state);
    return evaluate(net_.splitting.importance, state);
  }
  // Whether the model's own `stop` holds. It comes after of().
  bool has_ended(State state) const { return evaluate_or(0, net_.splitting.stop, state) != 0; }

  // The replicate goes on while its importance is at least `low`, and below `high`.
  void confine(State state, double low, double high) const {
    state[net_.splitting.level_slot] = high;
    state[net_.splitting.level_slot + 1] = low;
  }

 private:
  const Net& net_;
  std::vector<std::uint32_t> needs_;  // the derived values that `stop` reads, and that the driver leaves stale
};

}  // namespace clockrace
