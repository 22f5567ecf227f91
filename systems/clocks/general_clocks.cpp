#include <clockrace/systems/clocks/general_clocks.hpp>

#include <clockrace/systems/clocks/lost_digits.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

// A token that stays has nothing more to give once it has outlived the law. One that goes is overdue, and goes now.
Clock aged_clock(World& world, Instance instance, const Law& law, Pace pace, double age) {
  const bool can_outlive = can_outlive_law(world.family_of(instance), instance.row);
  if (can_outlive && !can_reach(law, age)) return undrawn_clock(pace, world.now(), age);
  const Clock clock = world.draws.empty() ? start_clock(law, pace, world.now(), age, world.variates)
                                          : start_clock(law, pace, world.now(), age, world.exponential_for(instance));
  // An atom that only rounding puts ahead of such a token has been passed.
  const bool passed =
      clock.can_tie && age > 0 && clock.firing_age > age && clock.firing_time <= end_of_instant(world.now());
  return passed && can_outlive ? aged_clock(world, instance, law, pace, clock.firing_age) : clock;
}

// A new draw given the age costs less than carrying the survival from one law to another.
bool redraws_at_change(const World& world, const Law& old_law, const Law& law) {
  const Method method = world.plan->method;
  return method == Method::first_to_fire || (method == Method::rssa && old_law != law && world.draws.empty());
}

double true_ratio(World& world, const DelayLaws& laws, Instance instance) {
  return pace_of(*world.net, instance, world.state()).hazard_ratio * laws.hazard_factor(world, instance);
}

bool keeps_greatest_age(const World& world, const Family& family) {
  return world.net->pauses && family.memory.rewinds();
}

}  // namespace

// The bound is the ratio itself at first, and while the clocks are few.
void GeneralClocks::bracket_ratio(World& world, const DelayLaws& laws, DelayId delay) {
  constexpr double slack = 1.2;
  constexpr std::uint32_t fewest_clocks = 3;
  const double ratio = true_ratio(world, laws, world.delay(delay).instance);
  RatioBound& bound = bounds_.grown_to(delay);
  const std::uint32_t running = bound.replicate == replicate_ ? world.clocks.running[delay].count : 0;
  if (running > 0 && ratio <= bound.ratio && bound.ratio <= ratio * slack * slack) return;
  bound = {std::min(running < fewest_clocks ? ratio : ratio * slack, std::numeric_limits<double>::max()), replicate_};
}

Pace GeneralClocks::sampled_pace(World& world, DelayId delay) const {
  const Instance instance = world.delay(delay).instance;
  const Pace pace = pace_of(*world.net, instance, world.state());
  return {pace.speed, world.plan_of(instance).thinned ? bounds_[delay].ratio : pace.hazard_ratio};
}

// At its law's end a clock fires under any ratio.
bool GeneralClocks::try_candidate(World& world, DelayLaws& laws, ClockId clock) {
  const Instance instance = world.instance_of(clock);
  const double ratio = true_ratio(world, laws, instance);
  const Clock value = world.clocks.load(clock);
  if (world.variates.uniform() * value.pace.hazard_ratio <= ratio) return true;
  if (is_decimal(clock) || !can_reach(laws.law_of(world, clock), value.firing_age)) return true;
  world.clocks.activity(clock) = Activity::fired;
  start(world, laws, clock, value.firing_age);
  return false;
}

Clock GeneralClocks::caught_up(const World& world, ClockId clock) {
  Clock value = world.clocks.load(clock);
  FineClock& fine = fine_[clock];
  catch_up(value, fine.updated, world.present());
  if (!value.can_tie) fine.updated = world.present();
  return value;
}

// Stores a running clock, with its fine time. One that is past its law's end fires in the present instant.
[[gnu::always_inline]] inline void GeneralClocks::store(World& world, ClockId clock, Clock value, const Law& law) {
  FineClock& fine = fine_[clock];
  const FineTime present = world.present();
  if (fine.updated.time != value.update_time)
    fine.updated = value.update_time == present.time ? present : FineTime{value.update_time};
  const double wait = wait_of(value);
  FineTime due = world.plan->sharp ? fine.updated + wait : end_of_wait(fine.updated, wait);
  if (world.plan->sharp && wait > 0 && wait < infinity) {
    if (fine.duration != value.firing_age)
      fine.lost_digits = lost_digits(law, value.firing_age, world.uniform_for(world.instance_of(clock)));
    fine.duration = value.firing_age;
    due = due + fine.lost_digits / value.pace.speed;
  }
  fine.due = std::max(present, due);
  fine.decimal = value.can_tie ? !is_too_brief_for_decimals(value.firing_age / value.pace.speed, present.time)
                               : wait == 0 && value.age > 0;
  if (!value.can_tie || !fine.decimal) value.firing_time = fine.due.time;
  world.clocks.store(clock, value);
}

void GeneralClocks::enqueue(World& world, ClockId clock) const {
  if (fine_[clock].decimal) {
    world.enqueue(world.clocks.firing_time(clock), Entrant::clock, clock.index(), world.plan->unlimited);
  } else {
    world.enqueue(fine_[clock].due, Entrant::clock, clock.index(), world.plan->unlimited);
  }
}

void GeneralClocks::run(World& world, ClockId clock, const Clock& value, const Law& law) {
  const bool was_queued = world.clocks.activity(clock) == Activity::running;
  const double old_time = world.clocks.firing_time(clock);
  const FineTime old_due = fine_[clock].due;
  world.clocks.activity(clock) = Activity::running;
  store(world, clock, value, law);
  if (!was_queued || world.clocks.firing_time(clock) != old_time || fine_[clock].due != old_due) enqueue(world, clock);
}

double GeneralClocks::starting_age(World& world, DelayLaws& laws, ClockId clock, bool is_first) {
  const Instance instance = world.instance_of(clock);
  const Family& family = world.family_of(instance);
  if (!is_first && !family.memory.has_token_age) return 0;
  const Law& law = laws.law_of(world, clock);
  const double since = world.tokens[world.clocks.owners[clock].token].since;
  if (since == 0) check_subscripts(*world.net, instance, family.age, world.state());
  const double initial = since == 0 ? evaluate_or(0, family.age, world.state(), instance.row) : 0;
  if (!std::isfinite(initial) || (is_first && initial > last_age(law)))
    fail_value(*world.net, instance, "age", initial, fmt::format("within the law's end, {}", last_age(law)));
  if (!family.memory.has_token_age) return initial;
  const double age = initial + decimal_difference(world.now(), since);
  // Rounding must not make a token younger than it was when it fired.
  const bool has_fired = world.clocks.activity(clock) == Activity::fired && !has_atoms(law) && !world.net->follows_log;
  return has_fired ? std::max(age, world.clocks.load(clock).firing_age) : age;
}

void GeneralClocks::start(World& world, DelayLaws& laws, ClockId clock, double age) {
  const Instance instance = world.instance_of(clock);
  const Law& law = laws.law_of(world, clock);
  fine_.grown_to(clock) = {world.present()};
  if (keeps_greatest_age(world, world.family_of(instance))) greatest_ages_.grown_to(clock) = 0;
  run(world, clock, aged_clock(world, instance, law, sampled_pace(world, world.clocks.delay(clock)), age), law);
}

void GeneralClocks::suspend(World& world, ClockId clock) {
  Clock value = caught_up(world, clock);
  change_speed(value, 0, world.now());
  world.clocks.store(clock, value);
  world.clocks.activity(clock) = Activity::suspended;
}

void GeneralClocks::resume(World& world, DelayLaws& laws, ClockId clock) {
  const Instance instance = world.instance_of(clock);
  const Family& family = world.family_of(instance);
  if (world.plan_of(instance).by_token) adopt(world, laws, clock);
  const Law& law = laws.law_of(world, clock);
  Clock value = world.clocks.load(clock);
  fine_[clock].updated = world.present();
  if (keeps_greatest_age(world, family)) greatest_ages_[clock] = std::max(greatest_ages_[clock], value.age);
  if (family.memory.rewinds()) set_age(value, 0, world.now());
  clockrace::carry(value, law, law, sampled_pace(world, world.clocks.delay(clock)), world.now());
  run(world, clock, value, law);
}

// A duration that will be used again is never redrawn: what has been seen of it would be forgotten.
void GeneralClocks::carry(World& world, ClockId clock, const Law& old_law, const Law& law, Pace pace) {
  const Instance instance = world.instance_of(clock);
  const Family& family = world.family_of(instance);
  const double now = world.now();
  Clock value = caught_up(world, clock);
  if (world.clocks.activity(clock) == Activity::suspended) {
    clockrace::carry(value, old_law, law, {0, pace.hazard_ratio}, now);
    return world.clocks.store(clock, value);
  }
  const bool outlived = can_outlive_law(family, instance.row) &&
                        world.clocks.firing_time(clock) > end_of_instant(now) && !can_reach(law, age_at(value, now));
  if (value.kept == Kept::undrawn || outlived) {
    value = aged_clock(world, instance, law, pace, age_at(value, now));
  } else if (redraws_at_change(world, old_law, law) && !family.memory.rewinds() && !value.can_tie) {
    clockrace::redraw(value, law, pace, now, world.variates);
  } else {
    clockrace::carry(value, old_law, law, pace, now);
  }
  run(world, clock, value, law);
}

void GeneralClocks::adopt(World& world, DelayLaws& laws, ClockId clock) {
  const Law old_law = laws.law_of(world, clock);
  laws.adopt(world, clock);
  const Law& law = laws.law_of(world, clock);
  const Pace pace = sampled_pace(world, world.clocks.delay(clock));
  if (law != old_law || (world.clocks.has_firing_time(clock) && world.clocks.load(clock).pace != pace))
    carry(world, clock, old_law, law, pace);
}

// The clock may since have passed to another token, and another delay.
void GeneralClocks::follow_token(World& world, DelayLaws& laws, ClockId clock) {
  if (!world.clocks.has_firing_time(clock)) return;
  const FamilyPlan& plan = world.plan_of(world.instance_of(clock));
  if (plan.by_token && plan.store == ClockStore::general) adopt(world, laws, clock);
}

void GeneralClocks::follow_tokens(World& world, DelayLaws& laws, DelayId id, bool reranks) {
  const DelayPlan::Delay& delay = world.delay(id);
  StateReads& reads = reads_.grown_to(id);
  for_each_clock_formula(world.family_of(delay.instance),
                         [&](const Formula& formula) { reads.note(formula, world.state(), delay.instance.row); });
  if (!reads.have_changed() && !reranks) return;
  std::uint32_t left = world.clocks.running[id].count;
  for (TokenId token = world.tokens.pools[delay.pool].oldest; token && left > 0; token = world.tokens[token].newer) {
    const ClockId clock = world.clock_of(token, id);
    left -= world.clocks.activity(clock) >= Activity::fired;
    follow_token(world, laws, clock);
    if (reranks && world.clocks.activity(clock) == Activity::tied)
      run(world, clock, world.clocks.load(clock), laws.law_of(world, clock));
  }
}

void GeneralClocks::follow_change(World& world, DelayLaws& laws, DelayId id, bool in_tie) {
  const DelayPlan::Delay& delay = world.delay(id);
  const Family& family = world.family_of(delay.instance);
  const bool reranks = in_tie && ((family.priority.uses() | family.weight.uses()) & uses::changing);
  if (world.plan_of(delay.instance).by_token) return follow_tokens(world, laws, id, reranks);
  const std::optional<Law> old_law = laws.update(world, delay.instance);
  const Law& law = laws.law_of(world, delay.instance);
  if (world.plan_of(delay.instance).thinned) bracket_ratio(world, laws, id);
  const Pace pace = sampled_pace(world, id);
  const bool carries_suspended = old_law && family.memory.keeps_duration;
  std::uint32_t left = world.clocks.running[id].count;
  for (TokenId token = world.tokens.pools[delay.pool].oldest; token && (left > 0 || carries_suspended);
       token = world.tokens[token].newer) {
    const ClockId clock = world.clock_of(token, id);
    const Activity activity = world.clocks.activity(clock);
    left -= activity >= Activity::fired;
    if (activity == Activity::suspended ? !carries_suspended : !world.clocks.has_firing_time(clock)) continue;
    if (old_law || world.clocks.load(clock).pace != pace) {
      carry(world, clock, old_law ? *old_law : law, law, pace);
    } else if (!reranks) {
      break;  // all running clocks have one pace
    } else if (activity == Activity::tied) {
      run(world, clock, world.clocks.load(clock), law);
    }
  }
}

void GeneralClocks::redraw(World& world, DelayLaws& laws, ClockId clock) {
  const Instance instance = world.instance_of(clock);
  if (!world.family_of(instance).memory.rewinds()) {
    const Law& law = laws.law_of(world, clock);
    Clock value = caught_up(world, clock);
    if (value.kept != Kept::undrawn && value.firing_time > world.now())
      clockrace::redraw(value, law, value.pace, world.now(), world.variates);
    store(world, clock, value, law);
  }
  enqueue(world, clock);
}

SavedClock GeneralClocks::save(World& world, DelayLaws& laws, ClockId clock) {
  const Instance instance = world.instance_of(clock);
  const Family& family = world.family_of(instance);
  const bool runs = world.clocks.has_firing_time(clock);
  const auto activity = runs ? SavedClock::Activity::running : SavedClock::Activity::suspended;
  Clock value = world.clocks.load(clock);
  catch_up(value, fine_[clock].updated, world.present());
  if (!family.memory.rewinds()) return saved_clock(activity, value, world.now());
  if (!((family.law.uses | family.hazard_ratio.uses()) & (uses::changing | uses::token)))
    return saved_clock(activity, value, world.now(), greatest_ages_[clock]);
  SavedClock saved = saved_clock(activity, value, world.now());
  if (!saved.ends_there) saved.hazard_left = hazard_left(value, laws.law_of(world, clock), world.now());
  return saved;
}

void GeneralClocks::restore(World& world, DelayLaws& laws, ClockId clock, const SavedClock& saved) {
  const Instance instance = world.instance_of(clock);
  const Family& family = world.family_of(instance);
  if (family.memory.has_token_age && !saved.ends_there) {
    const double age = starting_age(world, laws, clock, false);
    return start(world, laws, clock, std::max(age, saved.age));
  }
  fine_.grown_to(clock) = {world.present()};
  if (keeps_greatest_age(world, family)) greatest_ages_.grown_to(clock) = saved.survived;
  const Law& law = laws.law_of(world, clock);
  const Pace pace = sampled_pace(world, world.clocks.delay(clock));
  // A clock that rewinds has met some of its hazard beyond its age, under the ratio that it had then.
  const double ratio = family.memory.rewinds() ? saved.hazard_ratio : pace.hazard_ratio;
  Clock value = laws.revive(world, instance, saved, {pace.speed, ratio});
  if (saved.activity == SavedClock::Activity::suspended && family.memory.rewinds()) set_age(value, 0, world.now());
  clockrace::carry(value, law, law, pace, world.now());
  run(world, clock, value, law);
}

}  // namespace clockrace
