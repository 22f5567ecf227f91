// Keeps a sparse replicate's derived values up to date, term by term.
//
// A sum is adjusted by the change of a term, but added up afresh before rounding can build up, and whenever most of it
// has cancelled. It is exactly 0 when all its terms are. One that may decide a comparison is never adjusted: a short
// one is added up afresh, and a long one keeps its partial sums.
#pragma once

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/firing/world.hpp>
#include <clockrace/systems/sums/running_sums.hpp>

namespace clockrace {

class TrackedValues {
 public:
  // From the world's values, where the integrals have their totals so far.
  void rebuild(World& world, bool same_parameters);
  // The same, when only the terms that await review can differ from the last rebuild's.
  void restore(World& world);

  void request_review(std::uint32_t term) {
    dirty_.push_back(term);
    std::push_heap(dirty_.begin(), dirty_.end(), std::greater<>());
  }
  bool settled() const { return dirty_.empty(); }

  // Computes the terms that await review again. store(block, slot, value) changes a slot, which may request later
  // terms.
  template <class Store>
  void settle(World& world, const Store& store) {
    const DerivedPlan& plan = world.plan->derived;
    while (!settled()) {
      const std::uint32_t term = take_requested(), id = plan.terms[term].derived;
      if (plan.is_weighted(id)) {
        share_out(world, term, store);
      } else if (const Update update = next(world, term); update.block != none) {
        store(update.block, update.slot, update.value);
      }
      if (doubtful_.empty() || (!settled() && plan.terms[dirty_.front()].derived == id)) continue;
      const Derived& sum = world.net->derived[id];
      for (const std::uint32_t k : doubtful_)
        if (double& wear = wear_[plan.first_account[id] + k]; wear == infinity) {
          wear = 0;
          store(sum.block, sum.first + k, derived_value(sum, world.state(), k));
        }
      doubtful_.clear();
    }
  }

  // After an effect, whose slots only integrals and maxima read.
  void accumulate_readers(World& world, const Effect& effect);

  // Before the state changes: integrates up to now what depends on the time.
  void integrate_in_time(World& world);
  // Stores in their slots the integrals or maxima of one derived value up to a time that is not before the last firing.
  void read_accumulated(World& world, std::uint32_t derived, double time);

  // After a restore: sums start from scratch, so that their rounding does not depend on the previous replicate.
  // Returns whether there was any.
  template <class Store>
  bool resum_used(World& world, const Store& store) {
    std::sort(used_.begin(), used_.end());
    const auto used = std::exchange(used_, {});
    for (const auto& [id, k] : used) {
      const Derived& derived = world.net->derived[id];
      const std::uint32_t which = world.plan->derived.first_account[id] + k;
      accounts_[which] = {.terms = accounts_[which].terms};
      wear_[which] = unused;
      if (derived.kind == Derived::Kind::sum)
        store(derived.block, derived.first + k, derived_value(derived, world.state(), k));
    }
    return !used.empty();
  }

 private:
  struct Update {
    std::uint32_t block = none, slot = 0;  // none if no slot changes
    double value = 0;
  };
  struct Account {
    double since = 0;  // of an integral or a maximum: the time up to which it is known
    double total = 0;
    Peak peak;
    std::int32_t terms = 0;  // of a sum: how many are not 0
  };

  static constexpr double unused = NAN;  // the wear of an account that this replicate has not changed

  static bool is_sound(double wear, double sum) { return wear <= most_wear * std::abs(sum); }

  double& wear_of(std::uint32_t account, std::uint32_t id, std::uint32_t k) {
    if (std::isnan(wear_[account])) [[unlikely]] {
      wear_[account] = 0;
      used_.emplace_back(id, k);
    }
    return wear_[account];
  }

  double adjusted(std::uint32_t account, std::uint32_t id, std::uint32_t k, double sum, double change, int new_terms) {
    double& wear = wear_of(account, id, k);
    if (new_terms != 0 && (accounts_[account].terms += new_terms) == 0) return wear = 0;
    wear += std::abs(sum) + std::abs(change);
    if (!is_sound(wear, sum + change)) [[unlikely]] {
      wear = infinity;
      doubtful_.push_back(k);
    }
    return sum + change;
  }

  // Most often a long list is of consecutive sums that only brackets watch, and there is nothing to tell while they
  // stay within them.
  template <class Store>
  void share_out(World& world, std::uint32_t which, const Store& store) {
    constexpr std::uint32_t stretch = 8;
    const DerivedPlan& plan = world.plan->derived;
    const auto [id, slot, list] = plan.terms[which];
    const std::uint32_t block = world.net->derived[id].block, first = world.net->derived[id].first;
    const double value = world.values[slot], old = std::exchange(terms_[which], value);
    if (value == old) return;
    const int new_terms = (value != 0) - (old != 0);
    const bool quiet = plan.consecutive[list] && new_terms == 0 && !world.plan->blocks[block].has_readers &&
                       world.net->functionals == 0 && !world.journal.complete() &&
                       !world.plan->channels.instances.empty();
    for (std::uint32_t at = plan.first_share[list], end = plan.first_share[list + 1]; at < end;) {
      if (quiet && end - at >= stretch) {
        const std::uint32_t k = plan.shares[at].element;
        double* sums = &world.values[first + k];
        at += static_cast<std::uint32_t>(
            add_within_brackets({sums, &wear_[plan.first_account[id] + k], sums + world.plan->slots,
                                 sums + 2 * std::size_t{world.plan->slots}},
                                &weights_[at], value - old, end - at));
      }
      for (const std::uint32_t last = std::min(end, at + stretch); at < last; ++at) {
        const std::uint32_t k = plan.shares[at].element;
        store(block, first + k,
              adjusted(plan.first_account[id] + k, id, k, world.values[first + k], weights_[at] * (value - old),
                       new_terms));
      }
    }
  }

  // Takes in the time from the account's own up to `to`, in which the state stood still. `is_over` says that it then
  // changed.
  static void accumulate(Account& account, const Derived& derived, double value, double to, bool is_over);
  static void accumulate_in_time(Account& account, World& world, const DerivedPlan::InTime& in_time, std::uint32_t k,
                                 double to, bool is_over);

  std::uint32_t take_requested();
  Update next(World& world, std::uint32_t which);

  void rebuild_terms(World& world, std::uint32_t id, bool same_parameters);
  std::span<const double> terms_of(const World& world, std::uint32_t id, std::uint32_t k) const;

  std::vector<double> terms_;    // for a weighted sum, the values of its slots
  std::vector<double> weights_;  // beside DerivedPlan::shares
  std::vector<double> partial_sums_;
  std::vector<Account> accounts_;
  std::vector<double> wear_;  // beside them
  std::vector<std::uint32_t> dirty_;
  std::vector<std::uint32_t> doubtful_;                        // elements of the sum that is being settled
  std::vector<std::pair<std::uint32_t, std::uint32_t>> used_;  // derived values, and their elements
};

}  // namespace clockrace
