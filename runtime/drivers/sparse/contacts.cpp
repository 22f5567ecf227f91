#include <clockrace/runtime/drivers/sparse/contacts.hpp>

#include <clockrace/systems/clocks/clock_update.hpp>
#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {

void Contacts::reset(World& world) {
  const SparsePlan& plan = *world.plan;
  claims_.resize(plan.slots, INFINITY);
  for (const std::uint32_t target : claimed_) claims_[target] = INFINITY;
  claimed_.clear();
  busy_until_.resize(plan.delays.place_pools);
  supplies_.resize(plan.delays.contact_families);
  laws_.resize(plan.delays.contact_families);
  forget_supplies();
  books_ = world.net->functionals > 0 && ledger_.reset(*world.net);
  turns_.clear();
  invalid_.clear();
  fates_.assign(books_ ? plan.slots : 0, {});
}

inline void Contacts::claim(World& world, const Turn& turn, std::uint32_t delay, double time) {
  const std::uint32_t target = world.plan->delays.delays[delay].other;
  claimed_.push_back(target);
  claims_[target] = std::min(claims_[target], static_cast<float>(time * (1 + 0x1p-22) + 0x1p-126));  // rounded up
  world.enqueue(time, Entrant::anonymous, turn.number, delay);
}

// Runs some contacts of one family, and returns the first that is left. Which targets are still open, and which draws
// win, are toss-ups: so the loop has no branch on either.
inline std::uint32_t Contacts::run_plain(World& world, const Turn& turn, std::uint32_t first, std::uint32_t end) {
  const DelayPlan::Delay* delays = world.plan->delays.delays.data();
  const std::uint32_t family = delays[first].instance.family, which = world.plan->families[family].contact;
  DrawBuffer& supply = supplies_[which];
  if (supply.empty()) {
    if (world.values[delays[first].other] == 0) return first + 1;
    if (supply.started()) {
      supply.refill(world.variates);
    } else if (!world.plan->families[family].memoryless) {
      supply.start(laws_[which].of(*world.net, delays[first].instance, world.state()), world.variates);
    } else {
      const double rate = world.memoryless_rate(delays[first].instance);
      supply.start(rate > 0 ? laws::exponential(rate) : laws::never(), world.variates);
    }
  }
  constexpr std::uint32_t batch = 32;
  const std::span<const double> durations = supply.ahead();
  end = std::min(end, first + std::min(batch, static_cast<std::uint32_t>(durations.size())));
  std::uint32_t winners[batch], drawn = 0, won = 0;
  double times[batch];
  for (; first < end && delays[first].instance.family == family; ++first) {
    const double claimed = claims_[delays[first].other], time = turn.start + durations[drawn];
    winners[won] = first;
    times[won] = time;
    won += time < std::min(claimed, turn.departure);
    drawn += claimed > turn.start;
  }
  supply.skip(drawn);
  for (std::uint32_t k = 0; k < won; ++k) claim(world, turn, winners[k], times[k]);
  return first;
}

double Contacts::tuned_time(World& world, const Turn& turn, Instance instance) {
  const FamilyPlan& own = world.plan->families[instance.family];
  if (own.memoryless) return turn.start + world.variates.exponential() / world.memoryless_rate(instance);
  const Law& law = laws_[own.contact].of(*world.net, instance, world.state());
  const double age = world.net->families[instance.family].memory == Memory::continued ? turn.start - turn.arrival : 0;
  if (!can_reach(law, age)) return infinity;
  return start_clock(law, pace_of(*world.net, instance, world.state()), turn.start, age, world.variates).firing_time;
}

void Contacts::run_tuned(World& world, const Turn& turn, std::uint32_t delay) {
  const auto [instance, pool, target] = world.plan->delays.delays[delay];
  if (std::min<double>(claims_[target], turn.departure) <= turn.start || turn.start > world.until ||
      world.values[target] == 0)
    return;
  const double time = tuned_time(world, turn, instance);
  if (time < std::min<double>(claims_[target], turn.departure)) claim(world, turn, delay, time);
}

void Contacts::add_token(World& world, std::uint32_t pool, std::uint32_t number, double departure, Marking marking) {
  const DelayPlan& plan = world.plan->delays;
  const Turn turn{pool, number, world.now(), number == 0 ? world.now() : std::max(world.now(), busy_until_[pool]),
                  departure};
  busy_until_[pool] = std::max(turn.start, departure);
  if (books_) turns_.push_back(turn);
  const Turn at_once{pool, number, turn.arrival, turn.arrival, departure};  // a rate does not wait for older tokens
  for (std::uint32_t delay = plan.first_contact[pool], end = plan.first_contact[pool + 1]; delay < end;) {
    const FamilyPlan& own = world.plan->families[plan.delays[delay].instance.family];
    try {
      if (own.shares_draws && (own.memoryless || turn.start == turn.arrival)) {
        delay = run_plain(world, at_once, delay, end);
      } else {
        run_tuned(world, own.memoryless ? at_once : turn, delay);
        ++delay;
      }
    } catch (const PathFailure& failure) {
      if (marking == Marking::settled) throw;
      invalid_.emplace_back(plan.delays[delay++].other, failure);
    }
  }
}

void Contacts::review_invalid(const World& world) {
  for (const auto& [target, failure] : invalid_)
    if (world.values[target] > 0) throw failure;
  invalid_.clear();
}

void Contacts::accrue_all(World& world, ClockLikelihood::Ending ending) {
  const DelayPlan& plan = world.plan->delays;
  const double horizon = world.now();
  for (const Turn& turn : turns_) {
    for (std::uint32_t delay = plan.first_contact[turn.pool]; delay < plan.first_contact[turn.pool + 1]; ++delay) {
      const auto [instance, pool, target] = plan.delays[delay];
      const Fate fate = world.values[target] > 0 ? Fate{infinity} : fates_[target];
      const double end = std::min(turn.departure, fate.time);
      const bool fired = fate.taker == delay && fate.time >= turn.start && fate.time < turn.departure;
      if (std::min(end, horizon) <= turn.start && !fired) continue;
      const bool continues = world.net->families[instance.family].memory == Memory::continued;
      world.now() = turn.start;
      ledger_.start(instance, 0, world.state(), continues ? turn.start - turn.arrival : 0);
      world.now() = std::min(end, horizon);
      ledger_.end(instance, 0, world.state(),
                  fired           ? ClockLikelihood::fired
                  : end > horizon ? ending
                                  : ClockLikelihood::cancelled);
    }
  }
  world.now() = horizon;
}

}  // namespace clockrace
