// Adds the jumps and drifts of a sparse replicate's hazards to its functionals. A drift is added only when it changes.
#pragma once

#include <clockrace/systems/firing/world.hpp>

namespace clockrace {

class Drifts {
 public:
  void reset(World& world, bool same_parameters);

  bool empty() const { return spells_.empty(); }
  bool few() const { return few_; }
  void request_review(const World& world, std::uint32_t slot) {
    if (few_) return;
    for (const std::uint32_t k : world.plan->drifts.readers[slot]) request_review(k);
  }

  void review(World& world) {
    double* values = world.values.data();
    for (const std::uint32_t k : to_review_) {
      const DriftPlan::Drift& drift = world.plan->drifts.drifts[k];
      Spell& spell = spells_[k];
      const double now = values[slot::time];
      if (now > spell.since) values[spell.functional] += spell.drift * (now - spell.since);
      spell.since = now;
      spell.drift = drift.coefficient ? spell.coefficient * (values[drift.a] * values[drift.b])
                                      : evaluate(drift.term->drift, world.state(), drift.row);
      spell.awaits_review = false;
    }
    if (!few_) to_review_.clear();
  }

  // These come before the state changes.
  static void add_jump(World& world, Instance instance);
  // Of the immediate that is chosen among these rivals.
  static void add_branch(World& world, UntimedId chosen, const std::vector<UntimedId>& rivals);
  void add_channel_jump(World& world, std::uint32_t channel) const {
    if (jumps_.empty()) return add_jump(world, world.plan->channels.instances[channel]);
    const std::size_t functionals = world.net->functionals;
    for (std::size_t k = 0; k < functionals; ++k)
      world.values[world.net->first_functional + k] += jumps_[channel * functionals + k];
  }
  void accrue_timed(World& world) {
    for (const std::uint32_t k : world.plan->drifts.timed) accrue(world, k);
  }
  void accrue_all(World& world) {
    for (std::uint32_t k = 0; k < spells_.size(); ++k) accrue(world, k);
  }

 private:
  struct Spell {
    double since = 0, drift = 0, coefficient = 0;
    std::uint32_t functional = 0;  // its slot
    bool awaits_review = false;
  };

  void request_review(std::uint32_t k) {
    if (!std::exchange(spells_[k].awaits_review, true)) to_review_.push_back(k);
  }
  void accrue(World& world, std::uint32_t k);
  void tabulate_jumps(World& world);

  std::vector<Spell> spells_;
  std::vector<std::uint32_t> to_review_;
  bool few_ = false;           // then they are all reviewed every time: that is faster than finding which have changed
  std::vector<double> jumps_;  // [channel][functional], which spares a branch on whether a channel has any
};

}  // namespace clockrace
