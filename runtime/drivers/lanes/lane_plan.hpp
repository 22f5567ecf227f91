// A net laid out for the lane driver.
//
// In one step every lane draws the time of its next event and fires it. The kernels do the direct method; all else that
// a net may have (immediates, clocks, `at`, thinning) is arithmetic on rows, in programs that a plain net leaves empty.
#pragma once

#include <clockrace/runtime/drivers/exact_leaps/exact_leap_plan.hpp>
#include <clockrace/runtime/drivers/lanes/queue_plan.hpp>
#include <clockrace/runtime/drivers/rows/lane_integral.hpp>

namespace clockrace {

// A delay whose clocks have rows. If a functional or a pause needs their ages, beside each firing time is when its
// clock was last started, and beside each memory the greatest age that its clock had reached before that.
struct LaneDelay {
  Instance instance;
  std::uint32_t number = 0, outcome = 0;  // among the delays, and among the outcomes
  ClockRows running;                      // their firing times
  ClockRows memories;          // of all that have started, if they keep their durations: the wait when they next start
  Row wanted = 0;              // how many should run
  std::uint32_t place = none;  // in LanePlan::clocked
  Memory memory;
  bool has_likelihood = false;
  bool can_suspend = false;
  bool keeps_token = false;
  bool can_tie = false;
  std::uint32_t queue = none, in_queue = 0;  // if its clocks are a queue's, and the rows show only the earliest
  Row speed = 0;
};

// A place whose tokens own clocks.
struct ClockedPlace {
  std::uint32_t slot = 0;
  std::vector<std::uint32_t> delays;
  std::vector<Taking> takings;  // for each outcome
  Row taking = 0;               // that of the step's outcome
  Row uniform = 0;              // if tokens are taken at random
  Row rank = 0;                 // of the token that the step took, oldest first; infinity if it took none
};

// Hazards in t are bounded over a window of time, which lasts until its end or a rejection.
struct WindowRows {
  Row width = 0, start = 0, end = 0;
  Row renewed = 0;
  std::vector<Row> bounds;  // the parts of the bounds that depend on the window alone
};

// What each outcome does, for one lane at a time.
struct Moves {
  struct Move {
    Row row = 0;
    double change = 0;
  };

  std::vector<Move> all;  // `each` for each outcome, padded with moves of unused rows
  std::size_t each = 0;
  std::vector<std::uint8_t> acts;  // for each outcome, whether it has a `do`

  void make(std::size_t outcome, State lane) const {
    for (const Move& move : std::span(all.data() + outcome * each, each)) lane[move.row] += move.change;
  }
};

// What a lone lane needs for its short cuts.
struct LonePlan {
  bool recalls = false, forecasts = false;  // see MarkingCache and Forecast
  std::vector<Row> inputs;                  // the slots that a step's programs and hazards read, but for the time
  std::vector<ChangeWord> words;            // with room for the changes of a tableful of steps
};

struct LanePlan {
  RowLayout layout;
  std::size_t lanes = most_lanes;  // fewer, if more would overflow the first-level cache

  LaneProgram on_window;

  LaneProgram before;      // rates and their bounds, weights, `stop`, wanted clocks, integrands
  LaneProgram after_draw;  // cuts the step short at whatever comes first; the rates in t at the new time
  LaneProgram after_thinning;
  LaneProgram before_firing;  // what the firing puts in functionals
  LaneProgram after_firing;   // integrals, and the ranks of tokens taken

  std::vector<Channel> hazards;  // those that use t come last, with their bounds as rates
  std::vector<Channel> thinned;  // those again, with their true rates
  std::vector<Channel> immediates;
  Selection hazard_selection, immediate_selection;
  std::vector<Instance> outcomes;   // nothing; the hazards; the immediates; the delays
  std::vector<LaneAction> actions;  // beside the outcomes
  Changes changes, logged_changes;
  Moves moves;
  bool scatters = false;  // all lanes make their moves one by one, as there are too many rows to change them all

  DrawRows draw;
  WatchRows watch;
  // Rows that a net may lack are 0.
  Row stop = 0, instant = 0, next_at = 0, outcome = 0, acts = 0;
  Row contested = 0;     // the step ends at an `at` time, or at a tie
  Row token_stream = 0;  // the generator for taking tokens at random
  WindowRows window;
  EarliestRows clocks;

  std::vector<LaneDelay> delays;
  std::vector<ClockedPlace> clocked;
  std::vector<LaneIntegral> integrals;  // those that are recorded, and then those of functionals
  std::size_t recorded_integrals = 0;
  std::vector<LanePeak> peaks;
  std::vector<Row> accumulated_rows;                 // the integrands and the peaks' values, which `before` computes
  std::vector<std::pair<std::uint32_t, Row>> jumps;  // a functional's slot, and what the firing adds to it
  bool integrates_in_time = false;                   // or has a peak in time
  bool draws_variates = false;

  std::vector<std::uint32_t> growing;  // the slots that an outcome adds to
  double largest_gain = 1;
  std::vector<std::uint32_t> scalar_needs;  // the derived values that scalar code reads to fire, check or integrate
  std::vector<std::uint32_t> reassigned;    // those that follow assigned parameters

  LonePlan lone;
  std::optional<QueuePlan> queues;
  std::optional<ExactLeapPlan> leaps;

  Row rows_of_a_step() const { return leaps ? leaps->first_row : layout.count; }  // that is not a leap
  bool draws() const { return !hazards.empty() || instant; }
};

Taking taking(const Family& family, std::uint32_t row, std::uint32_t slot);

// Nothing if the net is too large for lanes to pay, or has something that they cannot do; `why_not` then says which.
std::unique_ptr<LanePlan> plan_lanes(const Net& net, std::string& why_not);

}  // namespace clockrace
