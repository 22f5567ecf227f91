// Clocks with more to them than a draw: laws and paces that change, ages, memories and phases.
#include <clockrace/runtime/drivers/sparse/delays.hpp>

#include <clockrace/systems/clocks/clock_update.hpp>
#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/laws/arrivals.hpp>
#include <clockrace/systems/laws/law_form.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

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

double Delays::atom_near(World& world, Instance instance, double duration) {
  const Formula& formula = world.net->families[instance.family].speed;
  if (formula.uses() & uses::changing) return duration;
  const double speed = evaluate_or(1, formula, world.state(), instance.row);
  const double blur = 2 * (end_of_instant(world.now()) - world.now());
  const Law& law = law_of(world, instance);
  const double short_of = duration > blur ? survival(law, (duration - blur) * speed) : 1;
  if (short_of == 0) return duration;
  const double atom = inverse_survival(law, short_of * (1 - 1e-12)) / speed;
  return std::abs(atom - duration) <= blur ? atom : duration;
}

Clock Delays::caught_up(const World& world, std::uint32_t clock) {
  Clock value = clocks_.load(clock);
  FineClock& fine = fine_[clock];
  catch_up(value, fine.updated, world.present());
  if (!value.can_tie) fine.updated = world.present();
  return value;
}

// Stores a running clock, with its fine time. One that is past its law's end fires in the present instant.
[[gnu::always_inline]] inline void Delays::keep(const World& world, std::uint32_t clock, Clock value) {
  FineClock& fine = fine_[clock];
  const FineTime present = world.present();
  if (fine.updated.time != value.update_time)
    fine.updated = value.update_time == present.time ? present : FineTime{value.update_time};
  const double wait = wait_of(value);
  fine.due = std::max(present, world.plan->sharp ? fine.updated + wait : end_of_wait(fine.updated, wait));
  fine.decimal = value.can_tie ? !is_too_brief_for_decimals(value.firing_age / value.pace.speed, present.time)
                               : wait == 0 && value.age > 0;
  if (!value.can_tie || !fine.decimal) value.firing_time = fine.due.time;
  clocks_.store(clock, value);
}

void Delays::set_running(World& world, std::uint32_t clock, const Clock& value) {
  if (std::exchange(owners_[clock].status, running) != running) {
    keep(world, clock, value);
    return enqueue(world, clock);
  }
  const double old_time = clocks_.firing_time[clock];
  const FineTime old_due = fine_[clock].due;
  keep(world, clock, value);
  if (clocks_.firing_time[clock] != old_time || fine_[clock].due != old_due) enqueue(world, clock);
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
  Clock value = caught_up(world, clock);
  const bool redraws =
      world.plan->method == Method::first_to_fire && world.net->families[instance.family].memory != Memory::repeat;
  if (owners_[clock].status == suspended) {
    carry(value, old_law, *tuning.law, {0, tuning.pace.hazard_ratio}, world.now());
    return clocks_.store(clock, value);
  }
  const bool outlived = can_outlive_law(world.net->families[instance.family], instance.row) &&
                        clocks_.firing_time[clock] > end_of_instant(world.now()) &&
                        !can_reach(*tuning.law, age_at(value, world.now()));
  if (value.kept == Kept::undrawn || outlived) {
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
  fine_clock(clock).updated = world.present();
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
  // Rounding must not make a token younger than it was when it fired.
  if (continues && owners_[clock].status == spent && !has_atoms(law) && !world.net->follows_log)
    age = std::max(age, clocks_.load(clock).firing_age);
  if (books_) book_start(world, clock, age);
  set_running(world, clock, aged_clock(world, instance, tuning, age));
}

void Delays::redraw_all(World& world) {
  for (PlacedToken& token : tokens_) token.departure = infinity;
  for (std::uint32_t clock = 0; clock < used_clocks_; ++clock) {
    if (owners_[clock].status != running) continue;
    const Instance instance = world.plan->delays.delays[delay_of(clock)].instance;
    const bool fine = keeps_fine_time(world, clock);
    if (world.net->families[instance.family].memory != Memory::repeat) {
      Clock value = fine ? caught_up(world, clock) : clocks_.load(clock);
      if (value.kept != Kept::undrawn && value.firing_time > world.now())
        redraw(value, law_of(world, instance), value.pace, world.now(), world.variates);
      fine ? keep(world, clock, value) : clocks_.store(clock, value);
    }
    enqueue(world, clock);
  }
}

}  // namespace clockrace
