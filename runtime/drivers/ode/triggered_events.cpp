#include <clockrace/runtime/drivers/ode/triggered_events.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

constexpr std::size_t most_at_one_instant = 1'000'000;

// Times add as decimals. What is triggered just after a decimal time, by t > 5, is due just after one too.
double due_time(double now, double delay) {
  if (delay == 0) return now;
  const double before = std::nextafter(now, 0.0);
  const bool just_after = now == narrowest_window || (decimal_time(now) == before);
  const double due = decimal_time((just_after ? before : now) + delay);
  return std::max(now, just_after ? std::nextafter(due, infinity) : due);
}

}  // namespace

TriggerPlan::TriggerPlan(const Net& net, LaneGraph& g, LagExpansion& lags) {
  for (std::uint32_t id = 0; id < net.families.size(); ++id)
    if (net.families[id].trigger) events.push_back({id});
  std::ranges::sort(events, {}, [&](const Event& event) { return net.families[event.family].trigger->order; });
  for (Event& event : events) {
    const Family& family = net.families[event.family];
    const NodeId condition = g.make(Op::not_equal, g.instance_or(1, family.guard, 0), g.constant(0));
    event.condition = g.output(conditions.emplace_back(lags.expanded({condition})[0]));
    event.delay = g.output(g.instance_or(0, family.trigger->delay, 0));
    event.priority = g.output(g.instance_or(0, family.priority, 0));
  }
  program = g.program();
}

void TriggeredEvents::start(const Triggers* saved) {
  triggers_ = saved ? *saved : Triggers();
  for (std::size_t event = triggers_.hold.size(); event < plan_.events.size(); ++event)
    triggers_.hold.push_back(family(event).trigger->holds_before_start);
  executions_ = 0;
}

void TriggeredEvents::settle(Variates& variates) {
  if (plan_.events.empty()) return;
  const double now = row(slot::time);
  if (std::exchange(instant_time_, now) != now) executions_ = 0;
  for (review(variates); next() <= now; review(variates)) {
    const Queue::node_type chosen = triggers_.pending.extract(choose(variates));
    poll_interrupt(++executions_);
    if (executions_ > most_at_one_instant) fail_endless_instant(net_, {plan_.events[chosen.mapped().event].family});
    execute(chosen.mapped(), variates);
  }
}

void TriggeredEvents::review(Variates& variates) {
  history_.look_up();
  table_.run(plan_.program);
  for (std::size_t event = 0; event < triggers_.hold.size(); ++event) {
    const bool holds = row(plan_.events[event].condition) != 0;
    if (holds == triggers_.hold[event]) continue;
    triggers_.hold[event] = holds;
    if (holds) {
      trigger(event, variates);
    } else if (!family(event).trigger->persistent) {
      std::erase_if(triggers_.pending, [&](const auto& entry) { return entry.second.event == event; });
    }
  }
}

void TriggeredEvents::trigger(std::size_t event, Variates& variates) {
  const double delay = row(plan_.events[event].delay);
  if (!(delay >= 0)) fail_value(net_, {plan_.events[event].family}, "delay", delay, "at least 0");
  const std::vector<Step>& steps = family(event).trigger->early_steps;
  PlainEffects effects{net_, table_.state(0)};
  run_steps(net_, steps, 0, effects.state, variates, effects);
  Pending pending{event};
  for (const Step& step : steps) pending.values.push_back(row(step.target[0]));
  triggers_.pending.emplace(due_time(row(slot::time), delay), std::move(pending));
}

// Equal priorities are drawn at random. Events with none go last, in the order in which they were triggered.
TriggeredEvents::Queue::iterator TriggeredEvents::choose(Variates& variates) {
  auto chosen = triggers_.pending.begin();
  double highest = -infinity, equals = 0;
  for (auto entry = triggers_.pending.begin(); entry != triggers_.pending.end() && entry->first <= row(slot::time);
       ++entry) {
    const TriggerPlan::Event& event = plan_.events[entry->second.event];
    if (net_.families[event.family].priority.empty()) continue;
    const double priority = row(event.priority);
    if (std::isnan(priority)) fail_value(net_, {event.family}, "priority", priority, "a number");
    if (priority < highest) continue;
    equals = priority == highest ? equals + 1 : 1;
    highest = priority;
    if (equals == 1 || variates.uniform() * equals < 1) chosen = entry;
  }
  return chosen;
}

void TriggeredEvents::execute(const Pending& pending, Variates& variates) {
  const std::vector<Step>& steps = family(pending.event).trigger->early_steps;
  for (std::size_t k = 0; k < steps.size(); ++k) row(steps[k].target[0]) = pending.values[k];
  instant_.fire_once({plan_.events[pending.event].family}, table_.state(0), variates);
}

}  // namespace clockrace
