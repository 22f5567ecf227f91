// What happens to one lane's clocks that is not arithmetic on whole rows: draws, memories, functionals and ties.
#pragma once

#include <clockrace/runtime/drivers/lanes/lane_plan.hpp>
#include <clockrace/runtime/drivers/lanes/token_numbers.hpp>
#include <clockrace/systems/clocks/clock_likelihood.hpp>
#include <clockrace/systems/clocks/draw_buffer.hpp>
#include <clockrace/systems/firing/steps.hpp>
#include <clockrace/systems/time/decimal_time.hpp>

namespace clockrace {

// The rank of the earliest clock's token, if that clock is this delay's.
inline Row earliest_rank(const EarliestRows& clocks, const LaneDelay& delay, State state) {
  return clocks.first + static_cast<int>(state[clocks.position]) - delay.running.first;
}

// `state` is the lane, and `now` its time. Calls may throw PathFailure.
class LaneClocks {
 public:
  // What the lanes of one worker have in common.
  struct Shared {
    Shared(const Net& net, const LanePlan& plan)
        : laws(plan.delays.size()), one_likelihood(ClockLikelihood::is_timeless(net)) {}

    std::vector<LawCache> laws;
    bool one_likelihood;
    ClockLikelihood likelihood;
  };

  LaneClocks(const Net& net, const LanePlan& plan, Shared& shared)
      : buffers_(plan.delays.size()), shared_(shared), net_(net), plan_(plan) {}

  void reset(State state, bool logged);

  // Runs the clock of the oldest token that has none running.
  [[gnu::always_inline]] void run_next(const LaneDelay& delay, double now, State state, Variates& variates) {
    const std::ptrdiff_t rank = static_cast<int>(state[delay.running.used]++);
    if (delay.memory.keeps_duration) {
      if (static_cast<double>(rank) < state[delay.memories.used])
        return run(delay, rank, now, state[delay.memories.first + rank], state);
      ++state[delay.memories.used];
    }
    start(delay, rank, now, state, variates);
  }

  [[gnu::always_inline]] double draw(const LaneDelay& delay, State state, Variates& variates) {
    DrawBuffer& buffer = buffers_[delay.number];
    if (buffer.empty()) [[unlikely]]
      buffer_with_law(delay, state).refill(variates);
    return buffer.take();
  }

  // Gives a token a new clock.
  [[gnu::always_inline]] void start(const LaneDelay& delay, std::size_t rank, double now, State state,
                                    Variates& variates) {
    const double duration = draw(delay, state, variates);
    if (delay.memory.keeps_duration) {
      state[delay.memories.first + rank] = duration;
      if (delay.memories.beside) state[delay.memories.beside + rank] = 0;
    }
    run(delay, rank, now, duration, state);
  }

  // For a delay whose firing time is just the time plus a draw, and nothing more is kept.
  DrawBuffer& buffer(std::uint32_t number) { return buffers_[number]; }

  // Stops the clocks past the wanted number.
  void suspend(const LaneDelay& delay, double wanted, State state);

  // For a delay that goes in a functional: the clock of this rank, which has started, is about to go.
  void end_spell(const LaneDelay& delay, Row rank, State state, ClockLikelihood::Ending ending) {
    const double age = delay.memory.keeps_duration ? age_reached(delay, rank, state, state[slot::time])
                                                   : state[slot::time] - state[delay.running.beside + rank];
    likelihood().add_whole_spell(delay.instance, state, age, ending);
  }
  // The same for a token that another transition takes, which may have no clock.
  void end_taken(const LaneDelay& delay, double rank, State state) {
    if (rank < state[delay.memory.keeps_duration ? delay.memories.used : delay.running.used])
      end_spell(delay, static_cast<Row>(rank), state, ClockLikelihood::cancelled);
  }
  void end_spells(State state, ClockLikelihood::Ending ending);

  // For a tie: how many of the delay's clocks are due at the state's time. The second makes one of them the earliest.
  static double count_due(const LaneDelay& delay, State state);
  void choose_due(const LaneDelay& delay, State state, Variates& variates) const;

  void save(State state, double now, ReplicateState& saved) const;
  // After reset().
  void restore(const ReplicateState& saved, State state, Variates& variates);

  // For the log, after a firing: the number of the token whose clock it was, or else of one that it took, or -1.
  std::int64_t token_fired(std::size_t outcome, State state);

 private:
  [[gnu::always_inline]] static void run(const LaneDelay& delay, std::size_t rank, double now, double duration,
                                         State state) {
    state[delay.running.first + rank] = firing_time(now, duration, delay.can_tie);
    if (delay.running.beside) state[delay.running.beside + rank] = now;
  }
  DrawBuffer& buffer_with_law(const LaneDelay& delay, State state);
  std::uint32_t slot_named_in_log(Instance instance) const;
  static double age_reached(const LaneDelay& delay, Row rank, State state, double now);
  ClockLikelihood& likelihood() { return shared_.one_likelihood ? shared_.likelihood : own_likelihood_; }

  std::vector<DrawBuffer> buffers_;
  Shared& shared_;
  const Net& net_;
  const LanePlan& plan_;
  ClockLikelihood own_likelihood_;
  TokenNumbers tokens_;
};

}  // namespace clockrace
