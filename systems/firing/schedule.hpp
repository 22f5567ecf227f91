// The firings that `at` schedules.
#pragma once

#include <clockrace/systems/messages/failure.hpp>
#include <clockrace/systems/queues/tie_break.hpp>

namespace clockrace {

// An entry of `at`.
struct Appointment {
  Instance instance;
  std::uint32_t entry = 0;
};

std::vector<Appointment> list_appointments(const Net& net);

// When each appointment of one replicate is next due. Every function may throw PathFailure.
class Schedule {
 public:
  Schedule(const Net& net, const std::vector<Appointment>& appointments)
      : net_(net), appointments_(appointments), due_(appointments.size()) {}

  void start(State state);

  // The time of the earliest; infinity if there is none.
  double next() const { return next_; }

  // Chooses one of those that are due at the state's time and enabled, for the caller to fire. When none is, the rest
  // have missed their turn. Derived values must be up to date.
  std::optional<Instance> take(State state, TieBreak& ties, Variates& variates);

  // The same in parts, for a race that others join. Those entered have their places in the list as ids.
  void enter(State state, TieBreak& ties, Variates& variates) const;
  Instance keep(std::uint32_t id, State state);
  void pass(State state);

 private:
  struct Due {
    double time, fired;
  };

  void schedule(std::size_t k, double fired, State state);
  void find_next();

  const Net& net_;
  const std::vector<Appointment>& appointments_;
  std::vector<Due> due_;
  double next_ = infinity;
};

}  // namespace clockrace
