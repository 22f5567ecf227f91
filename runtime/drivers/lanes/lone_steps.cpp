// A lone lane's ordinary steps. All else is left to step_all(), which may take over between any two of them.
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>
#include <clockrace/runtime/drivers/lanes/lone_clocks.hpp>

namespace clockrace {

bool LaneDriver::forecast_steps() {
  double* rows = table_.rows();
  if (forecast_.width() != lane_kernels(choice_.lanes()).width) forecast_.resize(choice_.lanes());
  bound_window();
  forecast_.follow(rows);
  for (int runs = 0; runs < 16 && choice_.forecasts(); ++runs) {
    const std::size_t count = forecast_.run(rows, draws_, choice_.rehearsals());
    choice_.count(count, 1);
    if (count == 0) return false;
    if (!take_forecast(count)) break;
  }
  return true;
}

// Returns whether the path goes on, and only reactions have changed it.
bool LaneDriver::take_forecast(std::size_t count) {
  double* rows = table_.rows();
  const double *times = forecast_.row(slot::time), &target = rows[plan_.watch.target];
  const bool logs = log_.is_used(), busy = logs || !plan_.accumulated_rows.empty() || !plan_.jumps.empty();
  for (std::size_t lane = 0; lane < count && (busy || times[count - 1] > target); ++lane) {
    if (times[lane] > target) {
      forecast_.adopt(lane, rows);
      if (!pass_target(0)) return false;
    }
    if (!busy) continue;
    const double from = forecast_.row(plan_.draw.previous_time)[lane];
    rows[slot::time] = times[lane];
    for (const auto& [functional, jump] : plan_.jumps) rows[functional] += forecast_.row(jump)[lane];
    for (const LaneIntegral& integral : plan_.integrals)
      if (const double elapsed = times[lane] - std::max(from, integral.since); elapsed > 0)
        rows[integral.slot] += forecast_.row(integral.integrand)[lane] * elapsed;
    for (const LanePeak& peak : plan_.peaks)
      peak.slots.note_held({rows}, forecast_.row(peak.value)[lane], from, times[lane]);
    if (logs && forecast_.outcome(lane) != 0) log_outcome(0, forecast_.outcome(lane));
  }
  const std::size_t outcome = forecast_.outcome(count - 1);
  forecast_.adopt(count - 1, rows);
  plan_.moves.make(outcome, {rows});
  if (plan_.moves.acts[outcome]) act_alike(1, outcome);
  window_is_new_ = outcome == 0;
  return outcome != 0 && !plan_.moves.acts[outcome];
}

bool LaneDriver::recall_steps() {
  constexpr std::size_t most = 128;
  const bool clocked = !plan_.delays.empty(), busy = log_.is_used() || !plan_.accumulated_rows.empty() || plan_.acts;
  const std::size_t evaluations = markings_.evaluations();
  const std::size_t steps = clocked ? busy ? recall<true, true>(most) : recall<true, false>(most)
                            : busy ? recall<false, true>(most)
                                    : recall<false, false>(most);
  choice_.count(steps, markings_.evaluations() - evaluations);
  return steps == most;
}

// Returns how many steps it has taken. A `busy` net has a log, integrals, maxima or `do`.
template <bool clocked, bool busy>
std::size_t LaneDriver::recall(std::size_t most) {
  double* const rows = table_.rows();
  const bool draws = plan_.draws();
  const std::size_t runners = markings_.runners(), wanted = markings_.wanted();
  const double next_at = plan_.next_at ? rows[plan_.next_at] : infinity;
  const double *events = rows + plan_.watch.events, *review_at = rows + plan_.watch.review_at;
  const double* marking = markings_.find(table_);
  LoneClocks clocks(plan_, table_, own(0).clocks, own(0).variates);
  double time = rows[slot::time];
  for (std::size_t steps = 0; steps < most; ++steps) {
    const double hazard = marking[MarkingCache::hazard], from = time;
    if (std::isnan(hazard) || *events >= *review_at) return steps;
    if (draws) draws_.prepare(1, rows + plan_.draw.stream);
    time = draws ? from + *draws_.waits() / hazard : infinity;
    std::size_t way = 0, outcome = 0;
    if (clocked && hazard < infinity) {
      clocks.review(marking + wanted, from);
      if (clocks.earliest() <= time) {
        time = clocks.earliest();
        if (clocks.tied(next_at)) return steps;
        way = runners + clocks.earliest_delay();
        outcome = plan_.changes.first_forced + way - runners;
      }
    }
    if (!(time < next_at) && hazard < infinity) return steps;
    if (outcome == 0) {
      way = first_over(*draws_.uniforms() * marking[MarkingCache::total], marking + MarkingCache::sums, runners);
      outcome = static_cast<std::size_t>(static_cast<int>(marking[MarkingCache::first_outcome])) + way;
    }
    draws_.use(draws);
    rows[slot::time] = time;
    for (std::size_t k = 0; busy && k < plan_.accumulated_rows.size(); ++k)
      rows[plan_.accumulated_rows[k]] = marking[markings_.accumulated() + k];
    rows[plan_.draw.previous_time] = from;
    if (time > rows[plan_.watch.target] && !pass_target(0)) return steps;

    plan_.moves.make(outcome, {rows});
    if (busy) {
      for (const LaneIntegral& integral : plan_.integrals) rows[integral.slot] += area(0, integral, time);
      for (const LanePeak& peak : plan_.peaks) peak.slots.note_held({rows}, rows[peak.value], from, time);
    }
    if (clocked) clocks.follow_firing(outcome, time);
    if (busy && log_.is_used()) log_outcome(0, outcome);
    if (busy && plan_.moves.acts[outcome]) {
      act_alike(1, outcome);
      if (!live_) return steps;
      marking = markings_.find(table_);
    } else {
      marking = markings_.follow(marking, way, table_);
    }
  }
  return most;
}

}  // namespace clockrace
