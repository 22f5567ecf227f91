// The clocks on the edges of a contact network, when they need no state of their own.
//
// A contact is a delay that keeps its anonymous token and takes a target: a place with at most one token, which never
// gets another. When a token arrives its departure is known, and so is each of its contacts' whole future: it fires at
// its drawn time unless the target has gone by then. So only the earliest claim on each target is worth queueing.
#pragma once

#include <clockrace/systems/clocks/clock_likelihood.hpp>
#include <clockrace/systems/clocks/delay_laws.hpp>

namespace clockrace {

// Whether immediates may yet change the marking before the clocks see it.
enum class Marking : bool { settled, passing };

// An anonymous token's time in its pool.
struct Stay {
  PoolId pool;
  std::uint32_t number = 0;
  double arrival = 0;
  double turn = 0;  // its contacts run from then, when all older tokens have left
  double departure = infinity;
  DelayId exit{0};  // the delay by which it leaves

  void race(DelayId delay, double firing_time) {
    exit = firing_time < departure ? delay : exit;
    departure = std::min(departure, firing_time);
  }
  // When the clock of such a contact has the age 0.
  double contacts_from(const Family& contact) const { return contact.memory.has_token_age ? arrival : turn; }
};

// Every function may throw PathFailure.
class Contacts {
 public:
  void reset(const World& world);

  // Puts off the stay's turn until the older tokens will have left, and draws its contacts.
  void add_token(World& world, DelayLaws& laws, Stay& stay, Marking marking);

  // Once the marking has settled: throws the failure of a contact whose numbers are invalid, if its target is still
  // there.
  void review(const World& world) {
    if (!invalid_.empty()) [[unlikely]]
      review_invalid(world);
  }

  // For prefetching.
  const float& claim_on(std::uint32_t target) const { return claims_[target]; }
  const double& busy_until(PoolId pool) const { return busy_until_[pool]; }

  // For the likelihood, which gets every contact's spell at the path's end.
  void note_change(World& world, std::uint32_t slot) {
    if (!fates_.empty()) fates_[slot].time = world.now();
  }
  void note_firing(const World& world, DelayId delay) {
    if (!fates_.empty()) fates_[world.delay(delay).other].taker = delay;
  }
  void add_spells(World& world, ClockLikelihood& likelihood, ClockLikelihood::Ending ending) const;

 private:
  // When a target went, and the contact that took it.
  struct Fate {
    double time = -1;
    DelayId taker;
  };

  void review_invalid(const World& world);
  DelayId run_buffered(World& world, DelayLaws& laws, const Stay& stay, IdRange<DelayId> contacts);
  void run_alone(World& world, DelayLaws& laws, const Stay& stay, DelayId delay);
  void claim(World& world, const Stay& stay, DelayId delay, double time);

  LargeColumn<float> claims_;  // for each slot: its token will have gone by then
  std::vector<std::uint32_t> claimed_;
  ColumnBy<PoolId, double> busy_until_;                         // of a pool that has had a token: the latest departure
  std::vector<std::pair<std::uint32_t, PathFailure>> invalid_;  // with their targets

  // Empty unless a functional reads some clock.
  std::vector<Stay> stays_;
  std::vector<Fate> fates_;  // for each slot
};

}  // namespace clockrace
