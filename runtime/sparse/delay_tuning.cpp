// Clocks with more to them than a draw: laws and paces that change, ages, memories and phases.
#include <clockrace/runtime/sparse/delays.hpp>

#include <clockrace/systems/clock_update.hpp>
#include <clockrace/systems/decimal_time.hpp>
#include <clockrace/systems/firing.hpp>
#include <clockrace/systems/laws/arrivals.hpp>
#include <clockrace/systems/laws/law_form.hpp>

#include <fmt/format.h>

namespace clockrace {

// The law that the instance's clocks follow, as of its last review.
const Law& Delays::law_of(World& world, Instance instance) {
  const std::uint32_t first = world.plan->families[instance.family].first_law;
  if (first == none) return shared_laws_[instance.family].of(*world.net, instance, world.state());
  OwnLaw& own = own_laws_[first + instance.row];
  if (std::exchange(own.valid, true)) return own.law;
  const bool shared = !(world.net->families[instance.family].law.uses & uses::row);
  own.law = own.process = (shared ? shared_laws_[instance.family] : own.cache).of(*world.net, instance, world.state());
  own.phase.resize(world.plan->families[instance.family].plain ? 0 : phase_size(own.process));
  if (own.phase.empty()) return own.law;
  start_phase(own.process, own.phase);
  return own.law = gap_law(own.process, own.phase);
}

void Delays::arrive(World& world, Instance instance, std::uint32_t clock) {
  const std::uint32_t first = world.plan->families[instance.family].first_law;
  if (first == none || own_laws_[first + instance.row].phase.empty()) return;
  OwnLaw& own = own_laws_[first + instance.row];
  if (!world.draws.empty()) world.variates.seed(world.keyed_stream(instance));
  world.values[slot::mark] =
      clockrace::arrive(own.process, own.phase, age_at(clocks_.load(clock), world.now()), world.variates);
  own.law = gap_law(own.process, own.phase);
}

void Delays::set_running(World& world, std::uint32_t clock, const Clock& value) {
  const bool queued = owners_[clock].status == running && clocks_.firing_time[clock] == value.firing_time;
  clocks_.store(clock, value);
  owners_[clock].status = running;
  if (!queued) enqueue(world, clock);
}

// A token that stays has nothing more to give once it has outlived the law. One that goes is overdue, and goes now.
Clock Delays::aged_clock(World& world, Instance instance, Tuning tuning, double age) {
  if (can_outlive_law(world.net->families[instance.family], instance.row) && !can_reach(*tuning.law, age))
    return undrawn_clock(tuning.pace, world.now(), age);
  const Clock clock = world.draws.empty()
                          ? start_clock(*tuning.law, tuning.pace, world.now(), age, world.variates)
                          : start_clock(*tuning.law, tuning.pace, world.now(), age, world.exponential_for(instance));
  // An atom that only rounding puts ahead of such a token has been passed.
  const bool passed =
      clock.can_tie && age > 0 && clock.firing_age > age && clock.firing_time <= end_of_instant(world.now());
  return passed && can_outlive_law(world.net->families[instance.family], instance.row)
             ? aged_clock(world, instance, tuning, clock.firing_age)
             : clock;
}

// A duration that `repeat` will use again is never redrawn: what has been seen of it would be forgotten.
void Delays::carry_clock(World& world, Instance instance, std::uint32_t clock, const Law& old_law, Tuning tuning) {
  Clock value = clocks_.load(clock);
  const bool redraws =
      world.plan->method == Method::first_to_fire && world.net->families[instance.family].memory != Memory::repeat;
  if (owners_[clock].status == suspended) {
    carry(value, old_law, *tuning.law, {0, tuning.pace.hazard_ratio}, world.now());
    return clocks_.store(clock, value);
  }
  if (value.kept == Kept::undrawn) {
    value = aged_clock(world, instance, tuning, age_at(value, world.now()));
  } else if (redraws && !value.can_tie) {
    redraw(value, *tuning.law, tuning.pace, world.now(), world.variates);
  } else {
    carry(value, old_law, *tuning.law, tuning.pace, world.now());
  }
  set_running(world, clock, value);
}

Delays::Tuning Delays::retune(World& world, std::uint32_t id, bool in_tie) {
  const DelayPlan::Delay& delay = world.plan->delays.delays[id];
  const Family& family = world.net->families[delay.instance.family];
  const FamilyPlan& plan = world.plan->families[delay.instance.family];
  const Tuning tuning{&law_of(world, delay.instance), pace_of(*world.net, delay.instance, world.state())};
  if (!plan.retunes) return tuning;
  if (books_) book_retuning(world, id);
  Law old_law;
  bool new_law = false;
  if (family.law.uses & uses::changing) {
    OwnLaw& own = own_laws_[plan.first_law + delay.instance.row];
    const Law& law = own.cache.of(*world.net, delay.instance, world.state());
    if ((new_law = law != own.law)) old_law = std::exchange(own.law, law);
  }
  const bool reranks = in_tie && ((family.priority.uses() | family.weight.uses()) & uses::changing);
  const bool remembers = family.memory == Memory::resume || family.memory == Memory::repeat;
  for (std::uint32_t token = pools_[delay.pool].oldest; token != none; token = tokens_[token].newer) {
    const std::uint32_t clock = clock_of(world, token, id);
    const Activity status = owners_[clock].status;
    if (status < spent && !(new_law && remembers)) break;
    if (status == idle || status == spent) continue;
    if (new_law || clocks_.load(clock).pace != tuning.pace) {
      carry_clock(world, delay.instance, clock, new_law ? old_law : *tuning.law, tuning);
    } else if (!reranks) {
      break;  // all running clocks have one pace
    } else if (status == tied) {
      set_running(world, clock, clocks_.load(clock));
    }
  }
  return tuning;
}

void Delays::start_tuned(World& world, Instance instance, std::uint32_t clock, Tuning tuning) {
  const Family& family = world.net->families[instance.family];
  const Law& law = *tuning.law;
  const double now = world.now();
  if (owners_[clock].status == suspended) {
    Clock value = clocks_.load(clock);
    if (family.memory == Memory::repeat) repeat(value, now, 0);
    if (books_) ledger_.resume(instance, clock, world.state());
    carry(value, law, law, tuning.pace, now);
    return set_running(world, clock, value);
  }
  const double since = tokens_[token_of(clock)].since;
  const bool continues = family.memory == Memory::continued;
  double age = at_start_ || (continues && since == 0) ? evaluate_or(0, family.age, world.state(), instance.row) : 0;
  if (!std::isfinite(age) || (at_start_ && age > last_age(law)))
    fail_value(*world.net, instance, "age", age, fmt::format("within the law's end, {}", last_age(law)));
  if (continues) age += decimal_difference(now, since);
  if (books_) book_start(world, clock, age);
  set_running(world, clock, aged_clock(world, instance, tuning, age));
}

void Delays::redraw_all(World& world) {
  for (PlacedToken& token : tokens_) token.doom = infinity;
  for (std::uint32_t clock = 0; clock < used_clocks_; ++clock) {
    if (owners_[clock].status != running) continue;
    const Instance instance = world.plan->delays.delays[delay_of(clock)].instance;
    Clock value = clocks_.load(clock);
    if (world.net->families[instance.family].memory != Memory::repeat && value.kept != Kept::undrawn &&
        value.firing_time > world.now())
      redraw(value, law_of(world, instance), value.pace, world.now(), world.variates);
    clocks_.store(clock, value);
    enqueue(world, clock);
  }
}

}  // namespace clockrace
