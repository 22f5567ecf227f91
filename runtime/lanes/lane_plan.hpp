// A net laid out for the lane driver.
//
// In one step every lane draws the time of its next event and fires it. The kernels do the direct method; all else that
// a net may have (immediates, clocks, `at`, thinning) is arithmetic on rows, in programs that a plain net leaves empty.
#pragma once

#include <clockrace/runtime/lanes/lane_observer.hpp>
#include <clockrace/systems/appointments.hpp>
#include <clockrace/systems/time_integral.hpp>

namespace clockrace {

// A delay whose clocks have rows.
struct LaneDelay {
  Instance instance;
  std::uint32_t outcome = 0;
  ClockRows clocks;
  std::uint32_t place = none;  // in LanePlan::clocked
  bool can_suspend = false;
  bool keeps_token = false;
};

// A place whose tokens own clocks.
struct ClockedPlace {
  std::uint32_t slot = 0;
  Row rank = 0;  // of the token that the step took, oldest first; infinity if it took none
};

struct LaneIntegral {
  std::uint32_t slot = 0;  // holds the integral up to the previous time
  Row integrand = 0;
  std::uint32_t element = 0;
  std::shared_ptr<const TimeIntegral> in_time;  // instead, if the integrand uses t
};

struct LanePlan {
  explicit LanePlan(const Net& net) : observer(net) {}

  RowLayout layout;
  ObserverPlan observer;
  std::size_t lanes = most_lanes;  // fewer, if more would overflow the first-level cache

  LaneProgram before;      // rates and their bounds, weights, `stop`, wanted clocks, integrands
  LaneProgram after_draw;  // cuts the step short at whatever comes first; the rates in t at the new time
  LaneProgram after_thinning;
  LaneProgram before_firing;  // what the firing puts in ledgers
  LaneProgram after_firing;   // integrals, and the ranks of tokens taken

  std::vector<Channel> hazards;  // those that use t come last, with their bounds as rates
  std::vector<Channel> thinned;  // those again, with their true rates
  std::vector<Channel> immediates;
  Race hazard_race, immediate_race;
  std::vector<Instance> outcomes;  // nothing; the hazards; the immediates; the delays
  Changes changes, logged_changes;

  DrawRows draw;
  WatchRows watch;
  // Rows that a net may lack are 0.
  Row stop = 0, instant = 0, next_at = 0, window = 0, outcome = 0, acts = 0;
  Row clock_rows = 0, clock_count = 0, clock_time = 0, clock_position = 0;

  std::vector<LaneDelay> delays;
  std::vector<ClockedPlace> clocked;
  std::vector<Row> spares;  // a uniform for each place that loses tokens at random
  std::vector<Appointment> appointments;
  std::vector<LaneIntegral> integrals;
  bool integrates_in_time = false;
  bool draws_variates = false;

  std::vector<std::uint32_t> growing;  // the slots that an outcome adds to
  double largest_gain = 1;
  std::vector<std::uint32_t> scalar_needs;  // the derived values that scalar code reads to fire, check or integrate
  std::vector<std::uint32_t> reassigned;    // those that follow assigned parameters
};

// Nothing if the net is too large for lanes to pay, or has something that they cannot do; `why_not` then says which.
std::unique_ptr<LanePlan> plan_lanes(const Net& net, std::string& why_not);

}  // namespace clockrace
