// Tokens that need no identity. Such a token leaves only when the first of its own plain clocks runs out, so all that
// is kept of it is that entry in the queue. Its other clocks are contacts.
#pragma once

#include <clockrace/systems/clocks/contacts.hpp>
#include <clockrace/systems/clocks/tokens.hpp>

namespace clockrace {

// Every function may throw PathFailure.
class AnonymousTokens {
 public:
  void reset(World& world);

  [[gnu::always_inline]] void add(World& world, PoolId pool, Marking marking) {
    Stay stay{.pool = pool, .arrival = world.now(), .turn = world.now()};
    for (const DelayId delay : world.plan->delays.delays_of(pool))
      stay.race(delay, laws_.draw_firing_time(world, delay));
    begin(world, stay, marking);
  }

  // Before the firing of an entry of the queue, whose id is `token`.
  void fire(World& world, DelayId delay, std::uint32_t token) {
    if (keeps_stays_) [[unlikely]]
      end(world, delay, token);
  }
  // In order of arrival in its pool.
  std::uint32_t number(const World& world, DelayId delay, std::uint32_t token) const {
    return keeps_stays_ && !world.plan->delays.is_contact(delay) ? stays_[token].number : token;
  }

  void save(World& world, ReplicateState& saved) const;
  // Adds the tokens that the slot counts, with the ages that were saved.
  void restore(World& world, PoolId pool, std::uint32_t place, const ReplicateState& saved);

  // At the path's end.
  void end_spells(World& world, ClockLikelihood::Ending ending);
  Contacts& contacts() { return contacts_; }
  const Contacts& contacts() const { return contacts_; }

 private:
  [[gnu::always_inline]] void begin(World& world, Stay& stay, Marking marking) {
    stay.number = number_arrival(world.tokens, stay.pool);
    if (world.plan->delays.has_contacts) contacts_.add_token(world, laws_, stay, marking);
    const std::uint32_t id = keeps_stays_ ? keep(stay) : stay.number;
    world.enqueue(stay.departure, Entrant::anonymous, id, stay.exit.index());
  }
  std::uint32_t keep(const Stay& stay);
  void end(World& world, DelayId delay, std::uint32_t token);

  DelayLaws laws_;
  Contacts contacts_;
  ClockLikelihood likelihood_;
  bool has_likelihood_ = false;

  // Only a likelihood and a pause need the ages. An entry's id is then an index into these, and otherwise the number.
  bool keeps_stays_ = false;
  std::vector<Stay> stays_;  // one that is free has no pool
  std::vector<std::uint32_t> free_;
};

}  // namespace clockrace
