// The clocks on the edges of a contact network, when they need no state of their own.
//
// A contact is a delay that keeps its anonymous token and takes a target: a place with at most one token, which never
// gets another. When a token arrives its departure is known, and so is each of its contacts' whole future: it fires at
// its drawn time unless the target has gone by then. So only the earliest claim on each target is worth queueing.
#pragma once

#include <clockrace/systems/clocks/draw_buffer.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/firing/world.hpp>
#include <clockrace/systems/likelihood/clock_likelihood.hpp>

namespace clockrace {

// Whether immediates may yet change the marking before the clocks see it.
enum class Marking : bool { settled, passing };

class Contacts {
 public:
  void reset(World& world);
  void forget_supplies() {
    for (DrawBuffer& supply : supplies_) supply.reset();
  }

  // The pool gets its token of this number, which will leave at `departure`. Throws PathFailure.
  void add_token(World& world, std::uint32_t pool, std::uint32_t number, double departure, Marking marking);

  // Once the marking has settled: throws the failure of a contact whose numbers are invalid, if its target is still
  // there.
  void review(const World& world) {
    if (!invalid_.empty()) [[unlikely]]
      review_invalid(world);
  }

  // For prefetching.
  const float& claim_on(std::uint32_t target) const { return claims_[target]; }
  const double& busy_until(std::uint32_t pool) const { return busy_until_[pool]; }

  // For the functionals, which get every contact's spell at the path's end.
  void note_change(World& world, std::uint32_t slot) {
    if (books_) fates_[slot].time = world.now();
  }
  void note_firing(const World& world, std::uint32_t delay) {
    if (books_) fates_[world.plan->delays.delays[delay].other].taker = delay;
  }
  void accrue_all(World& world, ClockLikelihood::Ending ending);

 private:
  // A token runs its pool's contacts from `start`, when all older tokens have left, up to `departure`.
  struct Turn {
    std::uint32_t pool, number;
    double arrival, start, departure;
  };
  // When a target went, and the contact that took it.
  struct Fate {
    double time = -1;
    std::uint32_t taker = none;
  };

  void review_invalid(const World& world);
  std::uint32_t run_plain(World& world, const Turn& turn, std::uint32_t first, std::uint32_t end);
  double tuned_time(World& world, const Turn& turn, Instance instance);
  void run_tuned(World& world, const Turn& turn, std::uint32_t delay);
  void claim(World& world, const Turn& turn, std::uint32_t delay, double time);

  LargeColumn<float> claims_;  // for each slot: its token will have gone by then
  std::vector<std::uint32_t> claimed_;
  LargeColumn<double> busy_until_;  // for each pool that has had a token: the latest departure
  std::vector<DrawBuffer> supplies_;
  std::vector<LawCache> laws_;
  std::vector<std::pair<std::uint32_t, PathFailure>> invalid_;  // with their targets

  bool books_ = false;
  ClockLikelihood ledger_;
  std::vector<Turn> turns_;
  std::vector<Fate> fates_;
};

}  // namespace clockrace
