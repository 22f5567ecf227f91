// The events of an SBML model under `ode`. An event is triggered when its condition turns true, and executed after its
// delay. Of those that are due together the highest priority goes first, and all conditions are looked at again after
// each.
#pragma once

#include <clockrace/runtime/drivers/flows/instant.hpp>
#include <clockrace/runtime/drivers/ode/lags.hpp>

namespace clockrace {

struct TriggerPlan {
  TriggerPlan() = default;
  TriggerPlan(const Net& net, LaneGraph& graph, LagExpansion& lags);

  struct Event {
    std::uint32_t family;
    Row condition, delay, priority;
  };

  std::vector<Event> events;  // in the file's order
  std::vector<NodeId> conditions;
  LaneProgram program;
};

// Every function may throw PathFailure.
class TriggeredEvents {
 public:
  TriggeredEvents(const Net& net, const TriggerPlan& plan, LaneTable& table, History& history, Instant& instant)
      : net_(net), plan_(plan), table_(table), history_(history), instant_(instant) {}

  void start(const Triggers* saved);
  const Triggers& triggers() const { return triggers_; }
  // Triggers and executes all that is due at the table's time.
  void settle(Variates& variates);
  // The time of the next execution; infinity if none is pending.
  double next() const { return triggers_.pending.empty() ? infinity : triggers_.pending.begin()->first; }

 private:
  using Pending = Triggers::Pending;
  using Queue = std::multimap<double, Pending>;

  double& row(Row which) { return table_.rows()[which]; }
  const Family& family(std::size_t event) const { return net_.families[plan_.events[event].family]; }
  void review(Variates& variates);
  void trigger(std::size_t event, Variates& variates);
  Queue::iterator choose(Variates& variates);
  void execute(const Pending& pending, Variates& variates);

  const Net& net_;
  const TriggerPlan& plan_;
  LaneTable& table_;
  History& history_;
  Instant& instant_;
  Triggers triggers_;
  double instant_time_ = 0;
  std::size_t executions_ = 0;  // at that time
};

}  // namespace clockrace
