// The instances of a sparse replicate that fire at once, or on schedule, if they are enabled.
#pragma once

#include <clockrace/systems/firing/world.hpp>
#include <clockrace/systems/queues/tie_break.hpp>

namespace clockrace {

class Gates {
 public:
  // Schedules the appointments. Throws PathFailure.
  void reset(World& world);

  void mark(std::uint32_t gate) {
    GateState& state = states_[gate];
    if (state.marked || (state.scheduled && state.due == 0)) return;
    state.marked = true;
    (state.scheduled ? marked_scheduled_ : marked_immediate_).push_back(gate);
  }
  // Marks every immediate, or only those that the last such call found enabled.
  void mark_immediates(World& world, bool all);

  // Draws one of the enabled immediates, if there is any. Throws PathFailure.
  std::uint32_t next_immediate(World& world) {
    return marked_immediate_.empty() && immediates_.empty() ? none : draw_immediate(world);
  }

  // The enabled immediates of the highest priority.
  const std::vector<std::uint32_t>& rivals(World& world);
  std::uint32_t due(std::uint32_t gate) const { return states_[gate].due; }

  // The appointment's time has come. It stays due for this instant, enabled or not.
  void make_due(World& world, std::uint32_t appointment);
  // Enters the marked gates that are due and enabled into the tie, with ids from `first_id`.
  void review_scheduled(World& world, TieBreak& ties, std::uint32_t first_id);
  bool holds(std::uint32_t gate, std::uint32_t ticket) const { return states_[gate].ticket == ticket; }
  void keep(std::uint32_t gate) {
    --states_[gate].due;
    mark(gate);
  }
  bool any_due() const { return !due_.empty(); }
  void end_instant();

  void requeue(World& world) const;

 private:
  struct GateState {
    std::uint32_t ticket = 0, due = 0;
    bool marked = false, scheduled = false;
  };
  struct Next {
    double time, fired;
  };

  bool alone() const { return immediates_.empty() && marked_immediate_.size() == 1; }
  std::uint32_t lone_immediate(World& world);
  std::uint32_t draw_immediate(World& world);
  void enter(World& world, std::uint32_t gate, TieBreak& race, std::uint32_t first_id);
  void schedule(World& world, std::uint32_t appointment, double fired);

  std::vector<GateState> states_;
  std::vector<Next> next_;
  std::vector<std::uint32_t> marked_immediate_, marked_scheduled_, due_, enabled_at_start_, rivals_;
  TieBreak immediates_;
};

}  // namespace clockrace
