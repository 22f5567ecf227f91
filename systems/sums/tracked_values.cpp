#include <clockrace/systems/sums/tracked_values.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/expression/partial_sums.hpp>
#include <clockrace/systems/expression/time_integral.hpp>
#include <clockrace/systems/expression/time_peak.hpp>

namespace clockrace {

void TrackedValues::rebuild_terms(World& world, std::uint32_t id, bool same_parameters) {
  const DerivedPlan& plan = world.plan->derived;
  const Derived& derived = world.net->derived[id];
  for (std::uint32_t which = plan.first_term[id]; which < plan.terms.size() && plan.terms[which].derived == id;
       ++which) {
    const DerivedPlan::Term& term = plan.terms[which];
    const double value = terms_[which] =
        plan.is_weighted(id) ? world.values[term.row] : evaluate(derived.body, world.state(), term.row);
    if (plan.is_weighted(id)) {
      for (std::uint32_t at = plan.first_share[term.element]; at < plan.first_share[term.element + 1]; ++at) {
        if (!same_parameters) weights_[at] = evaluate(plan.weighted[id].weight, world.state(), plan.shares[at].row);
        accounts_[plan.first_account[id] + plan.shares[at].element].terms += value != 0;
      }
    } else if (derived.kind == Derived::Kind::sum) {
      accounts_[plan.first_account[id] + term.element].terms += value != 0;
    } else if (derived.kind == Derived::Kind::value) {
      world.values[derived.first + term.element] = value;
    }
  }
  for (std::uint32_t k = 0; k < derived.count && derived.kind == Derived::Kind::sum; ++k) {
    const std::uint32_t first = plan.first_partial_sum[plan.first_account[id] + k];
    world.values[derived.first + k] = first == none ? derived_value(derived, world.state(), k)
                                                    : add_partial_sums(terms_of(world, id, k), &partial_sums_[first]);
  }
}

std::span<const double> TrackedValues::terms_of(const World& world, std::uint32_t id, std::uint32_t k) const {
  const std::vector<std::uint32_t>& offsets = *world.net->derived[id].offsets;
  return {&terms_[world.plan->derived.first_term[id] + offsets[k]], offsets[k + 1] - offsets[k]};
}

void TrackedValues::rebuild(World& world, bool same_parameters) {
  const DerivedPlan& plan = world.plan->derived;
  dirty_.clear();
  doubtful_.clear();
  used_.clear();
  accounts_.assign(plan.accounts, {});
  wear_.assign(plan.accounts, unused);
  terms_.resize(plan.terms.size());
  weights_.resize(plan.shares.size());
  partial_sums_.resize(plan.partial_sums);
  for (const std::uint32_t id : plan.tracked) {
    const Derived& derived = world.net->derived[id];
    for (std::uint32_t k = 0; derived.kind == Derived::Kind::integral && k < derived.count; ++k)
      accounts_[plan.first_account[id] + k] = {.since = world.now(), .total = world.values[derived.first + k]};
    for (std::uint32_t k = 0; derived.kind == Derived::Kind::maximum && k < derived.count; ++k)
      accounts_[plan.first_account[id] + k] = {.since = world.now(), .peak = derived.peak(k).get(world.state())};
    if (plan.first_term[id] == none) {
      refresh(*world.net, {&id, 1}, world.state());
    } else {
      rebuild_terms(world, id, same_parameters);
    }
  }
}

void TrackedValues::restore(World& world) {
  for (const DerivedPlan::InTime& in_time : world.plan->derived.in_time)
    std::fill_n(accounts_.begin() + world.plan->derived.first_account[in_time.derived],
                world.net->derived[in_time.derived].count, Account{});
}

std::uint32_t TrackedValues::take_requested() {
  const std::uint32_t term = dirty_.front();
  do {
    std::pop_heap(dirty_.begin(), dirty_.end(), std::greater<>());
    dirty_.pop_back();
  } while (!dirty_.empty() && dirty_.front() == term);
  return term;
}

inline void TrackedValues::accumulate(Account& account, const Derived& derived, double value, double to, bool is_over) {
  const double from = std::max(account.since, derived.since);
  if (derived.kind == Derived::Kind::integral) {
    if (to > from) account.total += value * (to - from);
  } else if (to > from || (to == from && !is_over)) {
    account.peak.note(value, from);
  }
  account.since = to;
}

void TrackedValues::accumulate_in_time(Account& account, World& world, const DerivedPlan::InTime& in_time,
                                       std::uint32_t k, double to, bool is_over) {
  const double from = std::max(account.since, world.net->derived[in_time.derived].since);
  if (in_time.peak) in_time.peak->search(account.peak, from, to, is_over, world.state(), k);
  if (in_time.integral && to > from) account.total += in_time.integral->over(from, to, world.state(), k);
  account.since = to;
}

TrackedValues::Update TrackedValues::next(World& world, std::uint32_t which) {
  const DerivedPlan& plan = world.plan->derived;
  const auto [id, row, k] = plan.terms[which];
  const Derived& derived = world.net->derived[id];
  const double value = evaluate(derived.body, world.state(), row), old = std::exchange(terms_[which], value);
  if (value == old) return {};
  const std::uint32_t slot = derived.first + k;
  if (derived.kind == Derived::Kind::value) return {derived.block, slot, value};
  if (derived.kind == Derived::Kind::sum) {
    if (const std::uint32_t first = plan.first_partial_sum[plan.first_account[id] + k]; first != none)
      return {derived.block, slot,
              update_partial_sums(terms_of(world, id, k), row - (*derived.offsets)[k], &partial_sums_[first])};
    if (plan.decisive[derived.block]) wear_of(plan.first_account[id] + k, id, k) = infinity;
    return {derived.block, slot,
            adjusted(plan.first_account[id] + k, id, k, world.values[slot], value - old, (value != 0) - (old != 0))};
  }
  wear_of(plan.first_account[id] + k, id, k);
  accumulate(accounts_[plan.first_account[id] + k], derived, old, world.now(), true);
  return {};
}

[[gnu::flatten]] void TrackedValues::accumulate_readers(World& world, const Effect& effect) {
  const SparsePlan& plan = *world.plan;
  for (const std::uint32_t slot : effect.slots)
    for (const std::uint32_t reader : plan.readers[slot]) next(world, reader - plan.first_term_reader);
}

void TrackedValues::integrate_in_time(World& world) {
  for (const DerivedPlan::InTime& in_time : world.plan->derived.in_time) {
    for (std::uint32_t k = 0; k < world.net->derived[in_time.derived].count; ++k) {
      Account& account = accounts_[world.plan->derived.first_account[in_time.derived] + k];
      accumulate_in_time(account, world, in_time, k, world.now(), true);
    }
  }
}

void TrackedValues::read_accumulated(World& world, std::uint32_t id, double time) {
  const DerivedPlan& plan = world.plan->derived;
  const Derived& derived = world.net->derived[id];
  const auto in_time = std::find_if(plan.in_time.begin(), plan.in_time.end(), [&](auto& x) { return x.derived == id; });
  for (std::uint32_t k = 0; k < derived.count; ++k) {
    Account account = accounts_[plan.first_account[id] + k];
    if (in_time != plan.in_time.end()) {
      accumulate_in_time(account, world, *in_time, k, time, false);
    } else {
      accumulate(account, derived, terms_[plan.first_term[id] + k], time, false);
    }
    if (derived.kind == Derived::Kind::integral) world.values[derived.first + k] = account.total;
    if (derived.kind == Derived::Kind::maximum) derived.peak(k).set(world.state(), account.peak);
  }
}

}  // namespace clockrace
