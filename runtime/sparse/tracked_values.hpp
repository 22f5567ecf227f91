// Keeps a sparse replicate's derived values up to date, term by term.
#pragma once

#include <clockrace/runtime/sparse/world.hpp>

namespace clockrace {

class TrackedValues {
 public:
  // From the world's values, at time 0.
  void rebuild(World& world);
  // The same, when only the marked terms can differ from the last rebuild's.
  void restore(World& world);

  void mark(std::uint32_t term) {
    dirty_.push_back(term);
    std::push_heap(dirty_.begin(), dirty_.end(), std::greater<>());
  }
  bool settled() const { return dirty_.empty(); }

  struct Update {
    std::uint32_t block = none, slot = 0;  // none if no slot changes
    double value = 0;
  };
  // Computes the first marked term again. The caller stores the result, which may mark later terms.
  Update next(World& world);

  // Before the state changes: integrates up to now what depends on the time.
  void integrate_in_time(World& world);
  // Stores in their slots the integrals of one derived value up to a time that is not before the last firing.
  void read_integrals(World& world, std::uint32_t derived, double time);

  // After a restore: sums start from scratch, so that their rounding does not depend on the previous replicate.
  // Returns whether there was any.
  template <class Store>
  bool resum_used(World& world, const Store& store) {
    std::sort(used_.begin(), used_.end());
    const std::vector<std::uint32_t> used = std::exchange(used_, {});
    for (const std::uint32_t term : used) store(resum(world, world.plan->derived.terms[term]));
    return !used.empty();
  }

 private:
  struct Account {
    double since = 0, total = 0;           // of an integral
    double peak = 0;                       // of a sum: the largest size since it was last added up afresh
    std::uint32_t updates = 0, terms = 0;  // since then; and how many terms are not 0
    bool used = false;
  };

  Update resum(World& world, const DerivedPlan::Term& term);

  std::vector<double> terms_;
  std::vector<Account> accounts_;
  std::vector<std::uint32_t> dirty_, used_;
};

}  // namespace clockrace
