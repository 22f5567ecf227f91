#include <clockrace/systems/clocks/delay_laws.hpp>

#include <clockrace/systems/laws/arrivals.hpp>
#include <clockrace/systems/time/decimal_time.hpp>
#include <clockrace/systems/tokens/records.hpp>

namespace clockrace {
namespace {

double rate_of(World& world, Instance instance) {
  const double rate = evaluate(world.family_of(instance).unchecked_rate, world.state(), instance.row);
  if (!(rate >= 0 && rate < infinity)) fail_hazard(*world.net, instance, rate);
  return rate + 0.0;  // never -0
}

}  // namespace

void DelayLaws::reset(const World& world) {
  buffers_.resize(world.plan->delays.buffers);
  shared_laws_.resize(world.net->families.size());
  own_laws_.resize(world.plan->delays.laws);
  for (DrawBuffer& buffer : buffers_) buffer.reset();
  for (OwnLaw& own : own_laws_) own.valid = false;
}

const Law& DelayLaws::law_of(World& world, Instance instance) {
  const FamilyPlan& plan = world.plan_of(instance);
  LawCache& shared = shared_laws_[instance.family];
  if (plan.first_law == none) return shared.of(*world.net, instance, world.state());
  OwnLaw& own = own_laws_[plan.first_law + instance.row];
  if (own.valid) return own.law;
  LawCache& cache = world.family_of(instance).law.uses & uses::row ? own.cache : shared;
  own.law = own.process = cache.of(*world.net, instance, world.state());
  own.factor = 1;
  own.valid = true;
  own.phase.resize(plan.store == ClockStore::plain ? 0 : phase_size(own.process));
  if (!own.phase.empty()) {
    start_phase(own.process, own.phase);
    own.law = gap_law(own.process, own.phase);
  }
  return own.law;
}

const Law& DelayLaws::law_of(World& world, ClockId clock) {
  const Instance instance = world.instance_of(clock);
  if (!world.plan_of(instance).by_token) return law_of(world, instance);
  show_token(world, world.clocks.owners[clock].token, world.plan_of(instance).own_view);
  return token_laws_[clock];
}

void DelayLaws::adopt(World& world, ClockId clock) {
  const Instance instance = world.instance_of(clock);
  show_token(world, world.clocks.owners[clock].token, world.plan_of(instance).own_view);
  for_each_clock_formula(world.family_of(instance), [&](const Formula& formula) {
    check_subscripts(*world.net, instance, formula, world.state());
  });
  if (world.plan_of(instance).store == ClockStore::general) token_laws_.grown_to(clock) = law_of(world, instance);
}

std::optional<Law> DelayLaws::update(World& world, Instance instance) {
  law_of(world, instance);
  if (!(world.family_of(instance).law.uses & uses::changing)) return std::nullopt;
  OwnLaw& own = own_laws_[world.plan_of(instance).first_law + instance.row];
  const Law& law = own.cache.of(*world.net, instance, world.state());
  own.factor = 1;
  if (law == own.law) return std::nullopt;
  constexpr double widest_factor = 1e6;  // so that the old law's integrated hazard stays within range
  const double factor = world.plan_of(instance).thinned ? hazard_over(law, own.law) : NAN;
  if (factor > 1 / widest_factor && factor < widest_factor) {
    own.factor = factor;
    return std::nullopt;
  }
  return std::exchange(own.law, law);
}

DrawBuffer& DelayLaws::buffer_with_law(World& world, Instance instance) {
  DrawBuffer& buffer = buffers_[world.plan_of(instance).buffer(instance.row)];
  if (buffer.has_law()) return buffer;
  if (world.plan_of(instance).memoryless) {
    const double rate = rate_of(world, instance);
    buffer.set_law(rate > 0 ? laws::exponential(rate) : laws::never());
  } else {
    buffer.set_law(law_of(world, instance));
  }
  return buffer;
}

double DelayLaws::draw_unbuffered(World& world, Instance instance) {
  if (world.plan_of(instance).memoryless) return world.variates.exponential() / rate_of(world, instance);
  return draw(law_of(world, instance), world.variates);
}

double DelayLaws::draw_time(World& world, Instance instance) {
  const double time = world.now() + draw_duration(world, instance);
  return world.plan_of(instance).ties ? std::max(world.now(), decimal_time(time)) : time;
}

void DelayLaws::arrive(World& world, Instance instance, ClockId clock) {
  const std::uint32_t first = world.plan_of(instance).first_law;
  if (first == none || own_laws_[first + instance.row].phase.empty()) return;
  OwnLaw& own = own_laws_[first + instance.row];
  if (!world.draws.empty()) world.variates.seed(world.keyed_stream(instance));
  const double gap = age_at(world.clocks.load(clock), world.now());
  world.values[slot::mark] = clockrace::arrive(own.process, own.phase, gap, world.variates);
  own.law = gap_law(own.process, own.phase);
}

std::vector<double> DelayLaws::saved_phase(const World& world, Instance instance, bool under_way) const {
  const FamilyPlan& plan = world.plan_of(instance);
  if (plan.first_buffer != none) return buffers_[plan.buffer(instance.row)].phase(under_way);
  if (plan.first_law == none || !own_laws_[plan.first_law + instance.row].valid) return {};
  return own_laws_[plan.first_law + instance.row].phase;
}

void DelayLaws::restore_phase(World& world, Instance instance, const std::vector<double>& phase) {
  const FamilyPlan& plan = world.plan_of(instance);
  const Law& law = law_of(world, instance);
  if (plan.first_buffer != none) return buffers_[plan.buffer(instance.row)].set_law(law, phase);
  OwnLaw& own = own_laws_[plan.first_law + instance.row];
  own.phase = phase;
  own.law = gap_law(own.process, phase);
}

Clock DelayLaws::revive(World& world, Instance instance, const SavedClock& saved, Pace pace) {
  if (world.plan_of(instance).store == ClockStore::plain && world.plan_of(instance).first_buffer != none)
    return buffer_with_law(world, instance).revive(saved, world.now(), world.variates);
  if (!world.draws.empty()) world.variates.seed(world.keyed_stream(instance));
  return clockrace::revive(saved, law_of(world, instance), pace, world.now(), world.variates);
}

double DelayLaws::atom_near(World& world, Instance instance, double duration) {
  const Formula& formula = world.family_of(instance).speed;
  if (formula.uses() & uses::changing) return duration;
  const double speed = evaluate_or(1, formula, world.state(), instance.row);
  const double blur = 2 * (end_of_instant(world.now()) - world.now());
  const Law& law = law_of(world, instance);
  const double short_of = duration > blur ? survival(law, (duration - blur) * speed) : 1;
  if (short_of == 0) return duration;
  const double atom = inverse_survival(law, short_of * (1 - 1e-12)) / speed;
  return std::abs(atom - duration) <= blur ? atom : duration;
}

}  // namespace clockrace
