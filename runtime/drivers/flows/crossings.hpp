// In `stop`, triggers and the guards of immediates, a == b also holds once a leap or the solver has carried a past b.
//
// Each such equality has a gap a - b, and a slot for its overshoot: the gap that a leap left on the far side, or else
// 0. The equality holds while the gap lies between 0 and the overshoot. So an immediate that it enables may work its
// way back through the overshoot, or leave it in either direction. The overshoot lasts until the next step.
#pragma once

#include <clockrace/runtime/drivers/flows/equalities.hpp>

namespace clockrace {

class Crossings {
 public:
  // Rewrites the net's equalities, and adds their slots.
  explicit Crossings(Net& net);

  bool empty() const { return gaps_.empty(); }

  void begin_step(State state) const;
  // After single firings that went unseen.
  void before_leap(State state) const;
  void after_leap(State state) const;
  // One of a step's single firings. It may meet an equality that a later one leaves, but a `do` that sets a count to
  // the far side crosses nothing.
  void after_firing(State state) const;

 private:
  template <class Rule>
  void update(State state, bool leaped, Rule next_overshoot) const;

  const Net* net_;
  std::vector<Gap> gaps_;
  std::vector<std::uint32_t> needs_;  // the derived values that they read
};

}  // namespace clockrace
