// Adds the drifts of a sparse replicate's hazards to its ledgers. A drift is booked only when it changes.
#pragma once

#include <clockrace/runtime/sparse/world.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

namespace clockrace {

class Drifts {
 public:
  void reset(World& world) {
    std::fill_n(world.values.begin() + world.net->first_ledger, world.net->ledgers, 0);
    spells_.assign(world.plan->drifts.drifts.size(), {});
    marked_.clear();
    for (std::uint32_t k = 0; k < spells_.size(); ++k)
      if (!world.plan->drifts.drifts[k].in_time) mark(k);
  }

  void mark(const World& world, std::uint32_t slot) {
    if (few()) return;
    for (const std::uint32_t k : world.plan->drifts.readers[slot]) mark(k);
  }

  void review(World& world) {
    for (const std::uint32_t k : marked_) {
      const DriftPlan::Drift& drift = world.plan->drifts.drifts[k];
      book(world, k);
      spells_[k] = {world.now(), evaluate(drift.term->drift, world.state(), drift.row)};
    }
    if (!few()) marked_.clear();
  }

  // Before the state changes.
  void book_timed(World& world) {
    for (const std::uint32_t k : world.plan->drifts.timed) book(world, k);
  }
  void book_all(World& world) {
    for (std::uint32_t k = 0; k < spells_.size(); ++k) book(world, k);
  }

 private:
  struct Spell {
    double since = 0, drift = 0;
    bool marked = false;
  };

  // Then they all stay marked: that is faster than finding which have changed.
  bool few() const { return spells_.size() <= 3; }

  void mark(std::uint32_t k) {
    if (!std::exchange(spells_[k].marked, true)) marked_.push_back(k);
  }

  void book(World& world, std::uint32_t k) {
    const DriftPlan::Drift& drift = world.plan->drifts.drifts[k];
    const double since = std::exchange(spells_[k].since, world.now());
    if (since == world.now()) return;
    world.values[world.net->first_ledger + drift.term->ledger] +=
        drift.in_time ? drift.in_time->over(since, world.now(), world.state(), drift.row)
                      : spells_[k].drift * (world.now() - since);
  }

  std::vector<Spell> spells_;
  std::vector<std::uint32_t> marked_;
};

}  // namespace clockrace
