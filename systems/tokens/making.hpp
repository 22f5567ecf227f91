// What every driver does alike when a token is made, or comes to a place.
#pragma once

#include <clockrace/systems/firing/steps.hpp>

namespace clockrace {

PathFailure blame_making(const TokenKind& kind, const PathFailure& failure);
// For one that would be NaN, at this place in a view.
[[noreturn]] void fail_attribute(const Net& net, std::uint32_t kind, std::uint32_t position);
[[noreturn]] void fail_order(const Block& place);

// Throws PathFailure unless all that the view shows are numbers.
inline void check_attributes(const Net& net, const Block& view, State state) {
  for (std::uint32_t k = view_slot::id; k < view.size; ++k)
    if (std::isnan(state[view.first + k])) [[unlikely]]
      fail_attribute(net, view.token_kind, k);
}

// In the kind's own view. Throws PathFailure.
template <class Effects>
void make_token(const Net& net, std::uint32_t kind, State state, Variates& variates, Effects& effects) {
  const TokenKind& own = net.token_kinds[kind];
  state[net.blocks[own.view].first + view_slot::id] = ++state[net.tokens_made];
  try {
    run_steps(net, own.steps, 0, state, variates, effects);
  } catch (const PathFailure& failure) {
    throw blame_making(own, failure);
  }
}

// Of the token in its kind's own view. Throws PathFailure.
inline double order_in(const Block& place, std::uint32_t slot, State state) {
  check_subscripts(place.order, state, slot - place.first);
  const double order = evaluate(place.order, state, slot - place.first);
  if (std::isnan(order)) [[unlikely]]
    fail_order(place);
  return order;
}

}  // namespace clockrace
