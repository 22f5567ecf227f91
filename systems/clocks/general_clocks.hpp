// Clocks that keep their age and survival in the columns. They serve any delay: laws and paces that change, initial
// ages, memories and phases.
#pragma once

#include <clockrace/systems/clocks/delay_laws.hpp>
#include <clockrace/systems/tokens/state_reads.hpp>

namespace clockrace {

// Each clock must have its delay already. Every function may throw PathFailure.
class GeneralClocks {
 public:
  // The age at which a clock without a draw starts. `is_first` says that no time has passed for any clock.
  double starting_age(World& world, DelayLaws& laws, ClockId clock, bool is_first);
  void start(World& world, DelayLaws& laws, ClockId clock, double age);
  void suspend(World& world, ClockId clock);
  void resume(World& world, DelayLaws& laws, ClockId clock);

  void reset() { ++replicate_; }

  // A thinned delay's clocks run at a bound on the hazard ratio, so that most changes of the ratio need not visit them.
  // Whether the end of such a clock is a firing. If not, it runs on.
  bool try_candidate(World& world, DelayLaws& laws, ClockId clock);

  // Takes the delay's clocks across any change of its law or pace. Those in a tie leave it if their rank may have
  // changed.
  void follow_change(World& world, DelayLaws& laws, DelayId delay, bool in_tie);
  // The same for one clock whose law or pace reads its token. A suspended one waits until it resumes.
  void follow_token(World& world, DelayLaws& laws, ClockId clock);
  // Draws a running clock again, given its age, and queues it.
  void redraw(World& world, DelayLaws& laws, ClockId clock);

  SavedClock save(World& world, DelayLaws& laws, ClockId clock);
  void restore(World& world, DelayLaws& laws, ClockId clock, const SavedClock& saved);

  const FineTime& due(ClockId clock) const { return fine_[clock].due; }
  // Whether it ties with the others of its instant.
  bool is_decimal(ClockId clock) const { return fine_[clock].decimal; }

 private:
  struct FineClock {
    FineTime updated, due;
    double duration = NAN, lost_digits = 0;  // what rounding took from that duration
    bool decimal = false;
  };

  struct RatioBound {
    double ratio = 0;
    std::uint64_t replicate = 0;
  };

  void adopt(World& world, DelayLaws& laws, ClockId clock);
  void follow_tokens(World& world, DelayLaws& laws, DelayId delay, bool reranks);
  void bracket_ratio(World& world, const DelayLaws& laws, DelayId delay);
  Pace sampled_pace(World& world, DelayId delay) const;
  Clock caught_up(const World& world, ClockId clock);
  void store(World& world, ClockId clock, Clock value, const Law& law);
  void enqueue(World& world, ClockId clock) const;
  void run(World& world, ClockId clock, const Clock& value, const Law& law);
  void carry(World& world, ClockId clock, const Law& old_law, const Law& law, Pace pace);

  ColumnBy<ClockId, FineClock> fine_;
  ColumnBy<DelayId, RatioBound> bounds_;
  ColumnBy<DelayId, StateReads> reads_;  // of the delays that go by their tokens
  std::uint64_t replicate_ = 0;
  ColumnBy<ClockId, double> greatest_ages_;  // before the clock was last rewound; only if replicates may be saved
};

}  // namespace clockrace
