#include <clockrace/runtime/sparse/tracked_values.hpp>

#include <clockrace/systems/derived.hpp>
#include <clockrace/systems/expression/evaluate.hpp>

namespace clockrace {

void TrackedValues::rebuild(World& world) {
  const DerivedPlan& plan = world.plan->derived;
  dirty_.clear();
  used_.clear();
  accounts_.assign(plan.accounts, {});
  terms_.resize(plan.terms.size());
  for (const std::uint32_t id : plan.tracked) {
    const Derived& derived = world.net->derived[id];
    if (plan.first_term[id] == none) {
      refresh(*world.net, {&id, 1}, world.state());
      continue;
    }
    const std::uint32_t rows = derived.offsets ? derived.offsets->back() : derived.count;
    for (std::uint32_t row = 0; row < rows; ++row)
      terms_[plan.first_term[id] + row] = evaluate(derived.body, world.state(), row);
    for (std::uint32_t k = 0; k < derived.count && derived.kind != Derived::Kind::integral; ++k)
      world.values[derived.first + k] =
          derived.offsets ? resum(world, {id, 0, k}).value : terms_[plan.first_term[id] + k];
  }
}

void TrackedValues::restore(World& world) {
  for (const DerivedPlan::InTime& in_time : world.plan->derived.in_time)
    std::fill_n(accounts_.begin() + world.plan->derived.first_account[in_time.derived],
                world.net->derived[in_time.derived].count, Account{});
}

TrackedValues::Update TrackedValues::resum(World& world, const DerivedPlan::Term& term) {
  const DerivedPlan& plan = world.plan->derived;
  const Derived& derived = world.net->derived[term.derived];
  Account& account = accounts_[plan.first_account[term.derived] + term.element] = {};
  if (derived.kind == Derived::Kind::integral) return {};
  double sum = 0;
  for (std::uint32_t row = (*derived.offsets)[term.element]; row < (*derived.offsets)[term.element + 1]; ++row) {
    const double value = terms_[plan.first_term[term.derived] + row];
    sum += value;
    account.peak += std::abs(value);
    account.terms += value != 0;
  }
  return {derived.block, derived.first + term.element, sum};
}

TrackedValues::Update TrackedValues::next(World& world) {
  const DerivedPlan& plan = world.plan->derived;
  const std::uint32_t id = dirty_.front();
  do {
    std::pop_heap(dirty_.begin(), dirty_.end(), std::greater<>());
    dirty_.pop_back();
  } while (!dirty_.empty() && dirty_.front() == id);
  const DerivedPlan::Term& term = plan.terms[id];
  const Derived& derived = world.net->derived[term.derived];
  const double value = evaluate(derived.body, world.state(), term.row), old = std::exchange(terms_[id], value);
  if (value == old) return {};
  const std::uint32_t slot = derived.first + term.element;
  if (derived.kind == Derived::Kind::value) return {derived.block, slot, value};
  Account& account = accounts_[plan.first_account[term.derived] + term.element];
  if (!std::exchange(account.used, true)) used_.push_back(id);
  if (derived.kind == Derived::Kind::integral) {
    if (world.now() > account.since) account.total += old * (world.now() - account.since);
    account.since = world.now();
    return {};
  }
  // A sum is adjusted, but added up afresh before rounding can build up, and whenever most of it has cancelled.
  account.terms += (value != 0) - (old != 0);
  const double sum = account.terms == 0 ? 0 : world.values[slot] + (value - old);
  account.peak = account.terms == 0 ? 0 : std::max({account.peak, std::abs(sum), std::abs(old)});
  const std::uint32_t length = (*derived.offsets)[term.element + 1] - (*derived.offsets)[term.element];
  if (++account.updates <= 4 * length + 64 && std::abs(sum) >= 1e-4 * account.peak && account.peak < infinity)
    return {derived.block, slot, sum};
  const Update fresh = resum(world, term);
  account.used = true;
  return fresh;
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
