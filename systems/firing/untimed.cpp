#include <clockrace/systems/firing/untimed.hpp>

#include <clockrace/systems/firing/firing.hpp>

namespace clockrace {

void Gates::reset(World& world) {
  const SparsePlan& plan = *world.plan;
  if (states_.empty())
    for (const Instance gate : plan.gates)
      states_.push_back({.scheduled = world.net->families[gate.family].timing == Timing::at});
  end_instant();
  for (std::vector<std::uint32_t>* marked : {&marked_immediate_, &marked_scheduled_}) {
    for (const std::uint32_t gate : *marked) states_[gate].marked = false;
    marked->clear();
  }
  immediates_.clear();
  next_.resize(plan.appointments.size());
  for (std::uint32_t k = 0; k < next_.size(); ++k) schedule(world, k, 0);
}

void Gates::mark_immediates(World& world, bool all) {
  if (all) {
    enabled_at_start_.clear();
    for (std::uint32_t gate = 0; gate < states_.size(); ++gate) {
      const Instance x = world.plan->gates[gate];
      if (!states_[gate].scheduled && is_enabled(world.net->families[x.family], world.state(), x.row))
        enabled_at_start_.push_back(gate);
    }
  }
  for (const std::uint32_t gate : enabled_at_start_) mark(gate);
}

// A race has no memory, so a gate may simply enter again, with a new ticket, whenever anything it reads has changed.
void Gates::enter(World& world, std::uint32_t gate, TieBreak& race, std::uint32_t first_id) {
  GateState& state = states_[gate];
  const Instance x = world.plan->gates[gate];
  state.marked = false;
  ++state.ticket;
  if ((state.scheduled && state.due == 0) || !is_enabled(world.net->families[x.family], world.state(), x.row)) return;
  const TieRank rank = tie_rank(*world.net, x, world.state());
  if (rank.weight == 0 && !state.scheduled) return;
  race.push(first_id + gate, rank.priority, rank.weight, world.exponential_for(x) / std::max(1U, state.due),
            state.ticket);
}

// With one gate to look at there is no race to run. It stays marked as long as it is enabled.
std::uint32_t Gates::lone_immediate(World& world) {
  const std::uint32_t gate = marked_immediate_.back();
  const Instance x = world.plan->gates[gate];
  const Family& family = world.net->families[x.family];
  const bool unranked = family.priority.empty() && family.weight.empty();
  if (is_enabled(family, world.state(), x.row) && (unranked || tie_rank(*world.net, x, world.state()).weight > 0))
    return gate;
  states_[gate].marked = false;
  marked_immediate_.clear();
  return none;
}

std::uint32_t Gates::draw_immediate(World& world) {
  if (alone()) return lone_immediate(world);
  for (const std::uint32_t gate : marked_immediate_) enter(world, gate, immediates_, 0);
  marked_immediate_.clear();
  const auto stale = [&](const TieBreak::Entry& entry) { return !holds(entry.id, entry.stamp); };
  if (immediates_.size() > 2 * states_.size() + 64) immediates_.erase_if(stale);
  while (!immediates_.empty()) {
    const bool valid = !stale(immediates_.top());
    const std::uint32_t gate = immediates_.pop();
    if (!valid) continue;
    mark(gate);
    return gate;
  }
  return none;
}

const std::vector<std::uint32_t>& Gates::rivals(World& world) {
  rivals_.clear();
  if (alone()) {
    if (const std::uint32_t gate = lone_immediate(world); gate != none) rivals_.push_back(gate);
    return rivals_;
  }
  for (const std::uint32_t gate : marked_immediate_) enter(world, gate, immediates_, 0);
  marked_immediate_.clear();
  while (!immediates_.empty() && !holds(immediates_.top().id, immediates_.top().stamp)) immediates_.pop();
  for (const TieBreak::Entry& entry : immediates_.entries())
    if (holds(entry.id, entry.stamp) && entry.priority == immediates_.top().priority) rivals_.push_back(entry.id);
  std::sort(rivals_.begin(), rivals_.end());
  return rivals_;
}

void Gates::schedule(World& world, std::uint32_t k, double fired) {
  const SparsePlan::Appointment& appointment = world.plan->appointments[k];
  next_[k] = {scheduled_time(*world.net, world.plan->gates[appointment.gate], appointment.entry, fired, world.state()),
              fired};
  world.enqueue(next_[k].time, Entrant::appointment, k);
}

void Gates::make_due(World& world, std::uint32_t appointment) {
  const std::uint32_t gate = world.plan->appointments[appointment].gate;
  ++states_[gate].due;
  due_.push_back(gate);
  mark(gate);
  schedule(world, appointment, next_[appointment].fired + 1);
}

void Gates::review_scheduled(World& world, TieBreak& ties, std::uint32_t first_id) {
  for (const std::uint32_t gate : marked_scheduled_) enter(world, gate, ties, first_id);
  marked_scheduled_.clear();
}

void Gates::end_instant() {
  for (const std::uint32_t gate : due_) states_[gate].due = 0;
  due_.clear();
}

void Gates::requeue(World& world) const {
  for (std::uint32_t k = 0; k < next_.size(); ++k) world.enqueue(next_[k].time, Entrant::appointment, k);
}

}  // namespace clockrace
