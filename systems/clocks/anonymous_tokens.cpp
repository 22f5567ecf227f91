#include <clockrace/systems/clocks/anonymous_tokens.hpp>

#include <clockrace/components/interruption.hpp>

namespace clockrace {
namespace {

// Null if the token of this rank has no saved clock for the delay.
const SavedClock* find_clock(const ReplicateState& saved, Instance instance, std::size_t rank) {
  const auto found = saved.delays.find(instance);
  if (found == saved.delays.end() || rank >= found->second.clocks.size()) return nullptr;
  const SavedClock& clock = found->second.clocks[rank];
  return clock.activity == SavedClock::Activity::running ? &clock : nullptr;
}

// When the oldest token's contacts started.
double saved_turn(World& world, PoolId pool, const ReplicateState& saved) {
  for (const DelayId delay : world.plan->delays.contacts_of(pool)) {
    const Instance instance = world.delay(delay).instance;
    const SavedClock* clock = find_clock(saved, instance, 0);
    if (clock && !world.family_of(instance).memory.has_token_age) return world.now() - clock->age;
  }
  return world.now();
}

void save_clocks(World& world, const Stay& stay, bool is_oldest, ReplicateState& saved) {
  const DelayPlan& plan = world.plan->delays;
  const auto save = [&](DelayId delay, double since, double firing_time) {
    const Instance instance = world.delay(delay).instance;
    if (world.plan_of(instance).memoryless) return;
    Clock clock = drawn_clock(firing_time - since, since);
    clock.can_tie = world.plan_of(instance).ties;
    saved.delays[instance].clocks.push_back(saved_clock(SavedClock::Activity::running, clock, world.now()));
  };
  for (const DelayId delay : plan.delays_of(stay.pool))
    save(delay, stay.arrival, delay == stay.exit ? stay.departure : infinity);
  if (!plan.has_contacts || !is_oldest) return;
  for (const DelayId delay : plan.contacts_of(stay.pool))
    if (!world.has_lapsed(delay))
      save(delay, stay.contacts_from(world.family_of(world.delay(delay).instance)), infinity);
}

}  // namespace

void AnonymousTokens::reset(World& world) {
  if (!world.plan->delays.has_anonymous) return;
  laws_.reset(world);
  if (world.plan->delays.has_contacts) contacts_.reset(world);
  has_likelihood_ = world.net->functionals > 0 && likelihood_.reset(*world.net);
  keeps_stays_ = has_likelihood_ || world.net->pauses;
  stays_.clear();
  free_.clear();
}

std::uint32_t AnonymousTokens::keep(const Stay& stay) {
  if (free_.empty()) {
    stays_.push_back(stay);
    return static_cast<std::uint32_t>(stays_.size() - 1);
  }
  const std::uint32_t id = free_.back();
  free_.pop_back();
  stays_[id] = stay;
  return id;
}

void AnonymousTokens::end(World& world, DelayId fired, std::uint32_t token) {
  if (world.plan->delays.is_contact(fired)) return contacts_.note_firing(world, fired);
  Stay& stay = stays_[token];
  if (has_likelihood_)
    for (const DelayId delay : world.plan->delays.delays_of(stay.pool))
      likelihood_.add_whole_spell(world.delay(delay).instance, world.state(), world.now() - stay.arrival,
                                  delay == fired ? ClockLikelihood::fired : ClockLikelihood::cancelled);
  stay.pool = {};
  free_.push_back(token);
}

void AnonymousTokens::end_spells(World& world, ClockLikelihood::Ending ending) {
  if (!has_likelihood_) return;
  for (const Stay& stay : stays_) {
    if (!stay.pool) continue;
    for (const DelayId delay : world.plan->delays.delays_of(stay.pool))
      likelihood_.add_whole_spell(world.delay(delay).instance, world.state(), world.now() - stay.arrival, ending);
  }
  contacts_.add_spells(world, likelihood_, ending);
}

void AnonymousTokens::save(World& world, ReplicateState& saved) const {
  std::vector<Stay> present;
  std::ranges::copy_if(stays_, std::back_inserter(present), [](const Stay& stay) { return bool(stay.pool); });
  std::ranges::sort(present, {}, [](const Stay& stay) { return std::pair(stay.pool, stay.number); });
  for (const Stay& stay : present) {
    std::vector<double>& arrivals = saved.arrivals[place_of(world, stay.pool).slot];
    save_clocks(world, stay, arrivals.empty(), saved);
    arrivals.push_back(stay.arrival);
  }
}

void AnonymousTokens::restore(World& world, PoolId pool, std::uint32_t place, const ReplicateState& saved) {
  const DelayPlan& plan = world.plan->delays;
  const auto arrivals = saved.arrivals.find(place);
  for (std::size_t rank = 0; static_cast<double>(rank) < world.values[place]; ++rank) {
    poll_interrupt(rank);
    const bool was_there = arrivals != saved.arrivals.end() && rank < arrivals->second.size();
    Stay stay{.pool = pool, .arrival = was_there ? arrivals->second[rank] : world.now(), .turn = world.now()};
    for (const DelayId delay : plan.delays_of(pool)) {
      const Instance instance = world.delay(delay).instance;
      const SavedClock* clock = find_clock(saved, instance, rank);
      if (clock && !was_there) stay.arrival = world.now() - clock->age;
      stay.race(delay,
                clock ? laws_.revive(world, instance, *clock, {}).firing_time : laws_.draw_firing_time(world, delay));
    }
    if (plan.has_contacts && rank == 0) stay.turn = saved_turn(world, pool, saved);
    begin(world, stay, Marking::passing);
  }
}

}  // namespace clockrace
