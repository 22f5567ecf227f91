#include <clockrace/systems/firing/schedule.hpp>

#include <clockrace/systems/firing/firing.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace {

std::vector<Appointment> list_appointments(const Net& net) {
  std::vector<Appointment> appointments;
  for (std::uint32_t f = 0; f < net.families.size(); ++f) {
    const Family& family = net.families[f];
    for (std::uint32_t row = 0; row < family.rows && !family.at.empty(); ++row)
      for (std::uint32_t k = 0; k < family.at.size(); ++k) appointments.push_back({{f, row}, k});
  }
  return appointments;
}

void Schedule::start(State state) {
  for (std::size_t k = 0; k < due_.size(); ++k) schedule(k, 0, state);
  find_next();
}

std::optional<Instance> Schedule::take(State state, TieBreak& ties, Variates& variates) {
  ties.clear();
  enter(state, ties, variates);
  if (!ties.empty()) return keep(ties.pop(), state);
  pass(state);
  return std::nullopt;
}

void Schedule::enter(State state, TieBreak& ties, Variates& variates) const {
  for (std::uint32_t k = 0; k < due_.size(); ++k) {
    const Instance instance = appointments_[k].instance;
    if (due_[k].time > end_of_instant(state[slot::time]) || !can_fire(net_, instance, state)) continue;
    const TieRank rank = tie_rank(net_, instance, state);
    ties.push(k, rank.priority, rank.weight, variates);
  }
}

Instance Schedule::keep(std::uint32_t id, State state) {
  schedule(id, due_[id].fired + 1, state);
  find_next();
  return appointments_[id].instance;
}

void Schedule::pass(State state) {
  for (std::size_t k = 0; k < due_.size(); ++k)
    if (due_[k].time <= end_of_instant(state[slot::time])) schedule(k, due_[k].fired + 1, state);
  find_next();
}

void Schedule::schedule(std::size_t k, double fired, State state) {
  due_[k] = {scheduled_time(net_, appointments_[k].instance, appointments_[k].entry, fired, state), fired};
}

void Schedule::find_next() {
  next_ = infinity;
  for (const Due& due : due_) next_ = std::min(next_, due.time);
}

}  // namespace clockrace
