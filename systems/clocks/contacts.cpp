#include <clockrace/systems/clocks/contacts.hpp>

#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {

void Contacts::reset(const World& world) {
  const SparsePlan& plan = *world.plan;
  claims_.resize(plan.slots, INFINITY);
  for (const std::uint32_t target : claimed_) claims_[target] = INFINITY;
  claimed_.clear();
  busy_until_.resize(plan.delays.place_pools);
  invalid_.clear();
  stays_.clear();
  const auto has_views = [](const Family& family) { return !family.views.empty(); };
  fates_.assign(std::ranges::any_of(world.net->families, has_views) ? plan.slots : 0, {});
}

inline void Contacts::claim(World& world, const Stay& stay, DelayId delay, double time) {
  const std::uint32_t target = world.delay(delay).other;
  claimed_.push_back(target);
  claims_[target] = std::min(claims_[target], static_cast<float>(time * (1 + 0x1p-22) + 0x1p-126));  // rounded up
  world.enqueue(time, Entrant::anonymous, stay.number, delay.index());
}

// Starts the first few contacts now, while they are of one family, and returns the first that is left. Which targets
// are still open, and which draws win, are toss-ups: so the loop has no branch on either.
inline DelayId Contacts::run_buffered(World& world, DelayLaws& laws, const Stay& stay, IdRange<DelayId> contacts) {
  constexpr std::uint32_t batch = 32;
  const ColumnBy<DelayId, DelayPlan::Delay>& delays = world.plan->delays.delays;
  const Instance first = delays[contacts.first].instance;
  // A law is read only where its delay is enabled.
  if (!laws.has_draw_at_hand(world.plan_of(first).first_buffer) && world.has_lapsed(contacts.first))
    return contacts.first + 1;
  DrawBuffer& buffer = laws.filled_buffer(world, first);
  const std::span<const double> durations = buffer.ahead();
  const DelayId end = contacts.first + std::min({contacts.size(), batch, static_cast<std::uint32_t>(durations.size())});
  const double now = world.now(), departure = stay.departure;
  std::uint32_t winners[batch], drawn = 0, won = 0;
  double times[batch];
  DelayId delay = contacts.first;
  for (; delay < end && delays[delay].instance.family == first.family; ++delay) {
    const double claimed = claims_[delays[delay].other], time = now + durations[drawn];
    winners[won] = delay.index();
    times[won] = time;
    won += time < std::min(claimed, departure);
    drawn += claimed > now;
  }
  buffer.skip(drawn);
  for (std::uint32_t k = 0; k < won; ++k) claim(world, stay, DelayId(winners[k]), times[k]);
  return delay;
}

void Contacts::run_alone(World& world, DelayLaws& laws, const Stay& stay, DelayId delay) {
  const auto [instance, pool, target] = world.delay(delay);
  const bool memoryless = world.plan_of(instance).memoryless;  // a rate does not wait for older tokens
  const double start = memoryless ? world.now() : std::max(world.now(), stay.turn);
  const double end = std::min<double>(claims_[target], stay.departure);
  if (end <= start || start > world.until || world.has_lapsed(delay)) return;
  double time = infinity;
  if (memoryless) {
    time = start + laws.draw_duration(world, instance);
  } else if (const double age = start - stay.contacts_from(world.family_of(instance));
             can_reach(laws.law_of(world, instance), age)) {
    const Pace pace = pace_of(*world.net, instance, world.state());
    time = start_clock(laws.law_of(world, instance), pace, start, age, world.variates).firing_time;
  }
  if (time < end) claim(world, stay, delay, time);
}

void Contacts::add_token(World& world, DelayLaws& laws, Stay& stay, Marking marking) {
  if (stay.number > 0) stay.turn = std::max(stay.turn, busy_until_[stay.pool]);
  busy_until_[stay.pool] = std::max(stay.turn, stay.departure);
  if (!fates_.empty()) stays_.push_back(stay);
  const bool starts_now = stay.arrival == world.now() && stay.turn == world.now();
  for (IdRange<DelayId> left = world.plan->delays.contacts_of(stay.pool); left.size() > 0;) {
    const FamilyPlan& plan = world.plan_of(world.delay(left.first).instance);
    try {
      if (plan.first_buffer != none && plan.buffer_stride == 0 && (plan.memoryless || starts_now)) {
        left.first = run_buffered(world, laws, stay, left);
        continue;
      }
      run_alone(world, laws, stay, left.first);
    } catch (const PathFailure& failure) {
      if (marking == Marking::settled) throw;
      invalid_.emplace_back(world.delay(left.first).other, failure);
    }
    ++left.first;
  }
}

void Contacts::review_invalid(const World& world) {
  for (const auto& [target, failure] : invalid_)
    if (world.values[target] > 0) throw PathFailure(failure);
  invalid_.clear();
}

void Contacts::add_spells(World& world, ClockLikelihood& likelihood, ClockLikelihood::Ending ending) const {
  const double horizon = world.now();
  for (const Stay& stay : stays_) {
    for (const DelayId delay : world.plan->delays.contacts_of(stay.pool)) {
      const auto [instance, pool, target] = world.delay(delay);
      const Fate fate = world.has_lapsed(delay) ? fates_[target] : Fate{infinity};
      const double end = std::min(stay.departure, fate.time);
      const bool fired = fate.taker == delay && fate.time >= stay.turn && fate.time < stay.departure;
      if (std::min(end, horizon) <= stay.turn && !fired) continue;
      world.now() = stay.turn;
      likelihood.start(instance, 0, world.state(), stay.turn - stay.contacts_from(world.family_of(instance)));
      world.now() = std::min(end, horizon);
      const ClockLikelihood::Ending unfired = end > horizon ? ending : ClockLikelihood::cancelled;
      likelihood.end(instance, 0, world.state(), fired ? ClockLikelihood::fired : unfired);
    }
  }
  world.now() = horizon;
}

}  // namespace clockrace
