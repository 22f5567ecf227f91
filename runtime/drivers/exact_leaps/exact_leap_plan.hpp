// Exact leaping, laid out in the rows of the lane driver.
//
// A leap brackets each count, and bounds each hazard between L and U over the brackets. Firings at the rate L are
// certain, and are only counted. The leap ends at the first doubtful candidate, which comes at the rate sum(U - L), and
// fires a transition with the chance (hazard - L) / sum(U - L). Any brackets give the exact law.
#pragma once

#include <clockrace/components/leap_columns.hpp>
#include <clockrace/runtime/drivers/exact_leaps/leap_peaks.hpp>

namespace clockrace {

// What a leap needs of the lane driver's step. Rows that a net may lack are 0.
struct SingleStep {
  // rate * ways, which is 0 if `ways` is.
  struct Hazard {
    Instance instance;
    NodeId rate = 0, ways = 0;
    bool fires_singly = false;  // it has a `do`, or moves tokens that have clocks
  };

  std::vector<Hazard> hazards;
  std::vector<NodeId> alarms;  // they must be 0 throughout a leap: `stop`, and whether an immediate is enabled
  std::vector<NodeId> steady;  // they must not change: the numbers of clocks that run
  std::vector<LaneIntegral> integrals;
  std::vector<LanePeak> peaks;

  Selection selection;
  DrawRows draw;
  Row events = 0, instant = 0;
  std::vector<Row> barriers;   // times that no leap may pass
  std::vector<Row> cut_flags;  // what says that a step was cut short by one
  Row window_start = 0, window_end = 0, window_width = 0;
};

struct ExactLeapPlan {
  // A count that leaps change, and that something reads.
  struct Count {
    Row slot = 0;
    Row rise = 0, fall = 0;  // how far its bracket reaches; 0 if no leap moves it that way
    double least = 0;        // below this it is small, and what changes it fires singly
  };
  // A transition with a hazard. Amounts and reads are of `counts`.
  struct Flow {
    Instance instance;
    Row firings = 0;  // 0 if it always fires singly
    std::vector<Amount> changes;
    std::vector<std::uint32_t> reads;
  };

  std::vector<Count> counts;
  std::vector<Flow> flows;  // beside the step's hazards
  Selection selection;
  DealPlan dealing;
  LeapPeaksPlan peaks;

  LaneProgram bound;      // the brackets, and the bounds over them
  LaneProgram race;       // the leap's end, and the mean firings
  LaneProgram fit;        // whether the firings fit the brackets in any order
  LaneProgram post;       // moves the marking and the time
  LaneProgram candidate;  // makes the single step that follows a trial of the doubtful candidate

  Row first_row = 0;  // a single step writes none from here on
  FiringRows firings;
  Row stream = 0, events = 0;
  Row span = 0;   // the longest that the next leap may be; 0 in a lane that takes single steps
  Row yield = 0;  // a running mean of the firings in a step
  Row end = 0, has_candidate = 0, excess = 0, no_excess = 0;

  // Leaps begin at an estimate of the first, and end below the second. The gap keeps them from coming and going.
  double yield_to_begin = 0, least_yield = 0;
  // In events: when a replicate first looks at whether to leap, and how soon it may look again. Moves between stages
  // are no events, and a great many may come before the first.
  double first_check = 0, least_patience = 0;
  double sample_gap = 0;

  // A leap makes most headway for its cost if it is this likely to meet a candidate, as an expected number.
  static constexpr double candidates_in_span = 1.5;
};

// Nothing if no transition could leap. Its rows come after all others.
std::optional<ExactLeapPlan> plan_exact_leaps(const Net& net, LaneGraph& graph, const SingleStep& step);

}  // namespace clockrace
