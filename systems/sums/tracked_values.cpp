#include <clockrace/systems/sums/tracked_values.hpp>

#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>
#include <clockrace/systems/expression/partial_sums.hpp>
#include <clockrace/systems/expression/time_integral.hpp>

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
  Account& account = accounts_[plan.first_account[id] + k];
  if (world.now() > account.since) account.total += old * (world.now() - account.since);
  account.since = world.now();
  return {};
}

void TrackedValues::integrate_in_time(World& world) {
  for (const DerivedPlan::InTime& in_time : world.plan->derived.in_time) {
    for (std::uint32_t k = 0; k < world.net->derived[in_time.derived].count; ++k) {
      Account& account = accounts_[world.plan->derived.first_account[in_time.derived] + k];
      account.total += in_time.integral->over(account.since, world.now(), world.state(), k);
      account.since = world.now();
    }
  }
}

void TrackedValues::read_integrals(World& world, std::uint32_t id, double time) {
  const DerivedPlan& plan = world.plan->derived;
  const Derived& derived = world.net->derived[id];
  const auto in_time = std::find_if(plan.in_time.begin(), plan.in_time.end(), [&](auto& x) { return x.derived == id; });
  for (std::uint32_t k = 0; k < derived.count; ++k) {
    const Account& account = accounts_[plan.first_account[id] + k];
    const double recent = !(time > account.since) ? 0
                          : in_time != plan.in_time.end()
                              ? in_time->integral->over(account.since, time, world.state(), k)
                              : terms_[plan.first_term[id] + k] * (time - account.since);
    world.values[derived.first + k] = account.total + recent;
  }
}

}  // namespace clockrace
