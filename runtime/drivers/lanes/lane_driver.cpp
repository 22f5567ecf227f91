#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>

#include <clockrace/runtime/drivers/lanes/lane_step.hpp>
#include <clockrace/systems/random.hpp>

namespace clockrace {

LaneDriver::LaneDriver(const Net& net, const LanePlan& plan)
    : RowDriver(net, plan.layout, {plan.watch.events, plan.watch.target, slot::time}, plan.lanes,
                plan.lone.forecasts || plan.lone.recalls ? 4 : 1),
      plan_(plan),
      shared_clocks_(net, plan),
      queues_(net, plan.queues),
      choice_(plan),
      forecast_(plan),
      markings_(net, plan) {
  if (plan.leaps) leaps_.emplace(net, *plan.leaps, table_);
}

void LaneDriver::open(std::size_t replicates) {
  RowDriver::open(replicates);
  log_.clear();
  aside_ = 0;
  own_.reserve(width_);
  while (own_.size() < width_) own_.push_back({{net_, plan_, shared_clocks_}, Schedule(net_), {}, Variates()});
}

void LaneDriver::retire(LaneMask lanes) {
  log_.flush();
  for_each_lane(lanes, [&](std::size_t lane) { queues_.release(seats_[lane]); });
  const LaneMask moving = live_;
  const std::size_t width = width_;
  RowDriver::retire(lanes);
  std::size_t kept = 0;
  if (width_ < width) for_each_lane(moving, [&](std::size_t lane) { log_.attach(kept++, log_.of(lane)); });
}

void LaneDriver::park(std::size_t lane) {
  if (leaps_) at(plan_.leaps->span, lane) = 0;
  park_single_steps(lane);
}

// This keeps it from asking for attention, and on the fast paths of sin and exp.
void LaneDriver::park_single_steps(std::size_t lane) {
  at(slot::time, lane) = 0;
  at(plan_.watch.target, lane) = at(plan_.watch.review_at, lane) = infinity;
  if (plan_.window.width) at(plan_.window.width, lane) = at(plan_.window.start, lane) = at(plan_.window.end, lane) = 0;
}

void LaneDriver::set_aside(LaneMask lanes) {
  const Row rows = plan_.rows_of_a_step();
  aside_rows_.resize(std::size_t{rows} * width_);
  for_each_lane(lanes, [&](std::size_t lane) {
    for (Row row = 0; row < rows; ++row) aside_rows_[lane * rows + row] = at(row, lane);
    park_single_steps(lane);
  });
  aside_ |= lanes;
  live_ &= ~lanes;
}

void LaneDriver::bring_back() {
  const Row rows = plan_.rows_of_a_step();
  for_each_lane(aside_, [&](std::size_t lane) {
    for (Row row = 0; row < rows; ++row) at(row, lane) = aside_rows_[lane * rows + row];
  });
  window_is_new_ |= aside_ != 0;
  live_ |= std::exchange(aside_, 0);
}

void LaneDriver::begin(std::size_t lane, const PathStart& start, double events) {
  load_slots(lane, start, events);
  const State state = table_.state(lane);
  log_.attach(lane, start.log);
  seed_rows(plan_.draw.stream, lane, start.address);
  if (plan_.token_stream) seed_rows(plan_.token_stream, lane, start.address, 1);
  draws_.reset();
  if (plan_.window.width) {
    state[plan_.window.start] = state[slot::time];
    state[plan_.window.width] = std::max(1.0, state[slot::time] * 0x1p-52);
    state[plan_.window.end] = state[slot::time] + state[plan_.window.width];
    window_is_new_ = true;
  }
  own(lane).instant = {};
  own(lane).tallies = start.tallies;
  if (leaps_) leaps_->start(lane, seats_[lane], start.address);
  plan_review(lane);
  if (!plan_.draws_variates) return;
  own(lane).variates.seed(derive_stream(start.address, Purpose::variates));
  own(lane).clocks.reset(state, start.log != nullptr);
}

void LaneDriver::start(std::size_t lane, const PathStart& start) {
  begin(lane, start, 0);
  if (plan_.queues) queues_.start(seats_[lane], table_.state(lane), own(lane).variates);
  if (!plan_.next_at) return;
  own(lane).schedule.start(table_.state(lane));
  at(plan_.next_at, lane) = own(lane).schedule.next();
}

void LaneDriver::restore(std::size_t lane, const PathStart& start, const ReplicateState& saved) {
  begin(lane, start, saved.events);
  if (!plan_.delays.empty()) own(lane).clocks.restore(saved, table_.state(lane), own(lane).variates);
  if (!plan_.next_at) return;
  own(lane).schedule.resume(table_.state(lane), saved.due);
  at(plan_.next_at, lane) = own(lane).schedule.next();
}

void LaneDriver::save_own(std::size_t lane, double time, ReplicateState& saved) {
  for (const LaneIntegral& integral : plan_.integrals) saved.slots[integral.slot] += area(lane, integral, time);
  note_current_peaks(lane, time);
  for (const LanePeak& peak : plan_.peaks) peak.slots.set({saved.slots.data()}, peak.slots.get(table_.state(lane)));
  own(lane).clocks.save(table_.state(lane), time, saved);
  own(lane).schedule.save(time, saved.due);
}

void LaneDriver::read_accumulated(std::size_t lane, double time) {
  for (const LaneIntegral& integral : std::span(plan_.integrals).first(plan_.recorded_integrals))
    at(integral.slot, lane) += area(lane, integral, time);
  note_current_peaks(lane, time);
}

void LaneDriver::note_current_peaks(std::size_t lane, double time) {
  if (plan_.peaks.empty()) return;
  const State state = table_.state(lane);
  const double from = state[plan_.draw.previous_time];
  for (const LanePeak& peak : plan_.peaks) {
    if (peak.in_time) peak.in_time->search(peak.slots, from, time, false, state, peak.element);
    if (!peak.in_time) peak.slots.note_current(state, state[peak.value], from, time);
  }
  if (leaps_) leaps_->settle_peaks(lane, seats_[lane]);
}

void LaneDriver::note_peaks(Row from, Row to) {
  for (const LanePeak& peak : plan_.peaks)
    if (!peak.in_time) table_.kernels().note_peak(peak, from, to, table_.rows());
}

void LaneDriver::close(std::size_t lane, double time, Status status) {
  if (net_.functionals == 0) return;
  const State state = table_.state(lane);
  for (const LaneIntegral& integral : plan_.integrals) state[integral.slot] += area(lane, integral, time);
  state[slot::time] = time;
  own(lane).clocks.end_spells(state,
                              status == Status::stopped ? ClockLikelihood::cancelled : ClockLikelihood::outlasted);
}

void LaneDriver::advance() {
  constexpr int most_steps = 16;
  if (has_leaping_) return advance_with_leaps();
  if (plan_.queues) return advance_with_queues();
  if (width_ == 1 && (plan_.lone.forecasts || plan_.lone.recalls)) {
    bool done = false;
    guarded(0, [&] { done = choice_.forecasts() ? forecast_steps() : recall_steps(); });
    if (!done && live_) step_all();
    return;
  }
  for (int step = 0; step < most_steps && !vacant_ && !has_leaping_; ++step) step_all();
  if (leaps_) turns_.note_step(most_steps, 1);
}

inline void LaneDriver::weigh_all() {
  bound_window();
  weigh(plan_, table_);
  if (!plan_.delays.empty()) review_clocks();
}

void LaneDriver::step_all(LaneMask leaping) {
  const LaneKernels& kernels = table_.kernels();
  double* rows = table_.rows();
  if (plan_.draws()) draw();
  weigh_all();
  if (leaping) {
    leap(leaping);
    weigh_all();
  }
  Attention attention = aim(plan_, table_, leaping != 0);
  if (plan_.window.width) window_is_new_ = leaping | (live_ & kernels.equal(plan_.window.renewed, 1, rows));
  if (plan_.integrates_in_time) attention.trouble = live_;
  for_each_live(attention.trouble, [&](std::size_t lane) { attend(lane); });
  if (const LaneMask passed = attention.passed & ~attention.trouble & live_) job_->reach(passed);
  table_.run(plan_.before_firing);
  plan_.scatters ? scatter() : kernels.apply(log_.is_used() ? plan_.logged_changes : plan_.changes, rows);
  draw_token_uniforms(plan_, kernels, rows);
  table_.run(plan_.after_firing);
  if (!plan_.peaks.empty()) note_peaks(plan_.draw.previous_time, slot::time);
  if (!plan_.delays.empty()) move_clocks();
  if (log_.is_used()) {
    LaneMask fired = live_ & ~kernels.equal(plan_.outcome, 0, rows);
    if (plan_.queues && plan_.acts) fired &= ~kernels.equal(plan_.acts, 1, rows);  // move_tokens() logs those
    if (plan_.clocked.empty())
      log_.add(table_, fired, plan_.outcome, plan_.outcomes.data());
    else
      for_each_lane(fired,
                    [&](std::size_t lane) { log_outcome(lane, static_cast<std::size_t>(at(plan_.outcome, lane))); });
  }
  if (plan_.acts) act_all(kernels.equal(plan_.acts, 1, rows));
}

void LaneDriver::draw() {
  if (table_.width() > 1) return table_.kernels().draw(plan_.draw, table_.rows());
  draws_.prepare(1, table_.row(plan_.draw.stream));
  at(plan_.draw.wait, 0) = *draws_.waits();
  at(plan_.draw.uniform, 0) = *draws_.uniforms();
  draws_.use(1);
}

void LaneDriver::scatter() {
  std::array<std::uint64_t, most_lanes> outcomes;
  table_.kernels().winners(plan_.changes.selections, table_.rows(), outcomes.data());
  for_each_lane(live_, [&](std::size_t lane) {
    plan_.moves.make(outcomes[lane], table_.state(lane));
    at(plan_.outcome, lane) = static_cast<int>(outcomes[lane]);
    if (plan_.acts) at(plan_.acts, lane) = plan_.moves.acts[outcomes[lane]];
  });
}

void LaneDriver::bound_window() {
  if (std::exchange(window_is_new_, false)) table_.run(plan_.on_window);
}

// A loop without calls for the commonest clocks: the time plus a draw that is at hand. It returns the lanes that it has
// left. A clock is that of the next token, or else it replaces the earliest.
template <bool next>
LaneMask LaneDriver::start_plain_clocks(const LaneDelay& delay, LaneMask lanes) {
  if (delay.memory.keeps_duration || delay.can_tie) return lanes;
  const auto width = static_cast<std::ptrdiff_t>(table_.width());
  const std::uint32_t number = delay.number;
  const double* now = table_.row(slot::time);
  double* ranks = table_.row(next ? delay.running.used : plan_.clocks.position);
  double* times = table_.row(next ? delay.running.first : plan_.clocks.first);
  const std::ptrdiff_t to_start_time = delay.running.beside ? (delay.running.beside - delay.running.first) * width : 0;
  LaneMask left = 0;
  for_each_lane(lanes, [&](std::size_t lane) {
    DrawBuffer& buffer = own(lane).clocks.buffer(number);
    if (buffer.empty()) [[unlikely]] {
      left |= LaneMask{1} << lane;
      return;
    }
    double* time = times + static_cast<std::ptrdiff_t>(ranks[lane]) * width + lane;
    *time = now[lane] + buffer.take();
    if (to_start_time != 0) time[to_start_time] = now[lane];
    if (next) ++ranks[lane];
  });
  return left;
}

[[gnu::flatten]] void LaneDriver::review_clocks() {
  const LaneKernels& kernels = table_.kernels();
  double* rows = table_.rows();
  for (const LaneDelay& delay : plan_.delays) {
    if (delay.queue != none) {
      serve(delay);
      continue;
    }
    if (delay.can_suspend) {
      if (delay.memory.keeps_duration || delay.has_likelihood)
        for_each_live(kernels.less(delay.wanted, delay.running.used, rows), [&](std::size_t lane) {
          own(lane).clocks.suspend(delay, at(delay.wanted, lane), table_.state(lane));
        });
      kernels.trim_clocks(delay.running, delay.wanted, rows);
    }
    while (const LaneMask lacking = live_ & kernels.less(delay.running.used, delay.wanted, rows))
      for_each_live(start_plain_clocks<true>(delay, lacking), [&](std::size_t lane) {
        own(lane).clocks.run_next(delay, at(slot::time, lane), table_.state(lane), own(lane).variates);
      });
  }
  if (plan_.queues) find_real_times();
  kernels.earliest(plan_.clocks, rows);
}

[[gnu::flatten]] void LaneDriver::move_clocks() {
  const LaneKernels& kernels = table_.kernels();
  double* rows = table_.rows();
  const auto fired = [&](const LaneDelay& delay) { return kernels.equal(plan_.changes.forced, delay.outcome, rows); };
  for (const LaneDelay& delay : plan_.delays)
    if (delay.has_likelihood)
      for_each_live(fired(delay), [&](std::size_t lane) {
        const State state = table_.state(lane);
        own(lane).clocks.end_spell(delay, earliest_rank(plan_.clocks, delay, state), state, ClockLikelihood::fired);
      });
  for (const ClockedPlace& place : plan_.clocked) {
    for (const std::uint32_t number : place.delays) {
      const LaneDelay& delay = plan_.delays[number];
      if (delay.has_likelihood)
        for_each_live(~fired(delay) & ~kernels.equal(place.rank, infinity, rows), [&](std::size_t lane) {
          own(lane).clocks.end_taken(delay, at(place.rank, lane), table_.state(lane));
        });
      kernels.remove_clock(delay.running, place.rank, rows);
      if (delay.memory.keeps_duration) kernels.remove_clock(delay.memories, place.rank, rows);
    }
  }
  for (const LaneDelay& delay : plan_.delays)
    if (delay.keeps_token)
      for_each_live(start_plain_clocks<false>(delay, live_ & fired(delay)), [&](std::size_t lane) {
        const State state = table_.state(lane);
        own(lane).clocks.start(delay, earliest_rank(plan_.clocks, delay, state), state[slot::time], state,
                               own(lane).variates);
      });
}

void LaneDriver::log_outcome(std::size_t lane, std::size_t outcome) {
  EventLog* log = log_.of(lane);
  if (!log) return;
  const Instance instance = plan_.outcomes[outcome];
  const std::int64_t token = plan_.clocked.empty() ? -1 : own(lane).clocks.token_fired(outcome, table_.state(lane));
  log->add(at(slot::time, lane), instance.family, instance.row, token);
}

bool LaneDriver::pass_target(std::size_t lane) {
  if (at(slot::time, lane) > at(plan_.watch.target, lane)) job_->reach(lane_bit(lane));
  return is_live(lane);
}

double LaneDriver::area(std::size_t lane, const LaneIntegral& integral, double to) {
  const double from = std::max(at(plan_.draw.previous_time, lane), integral.since);
  if (!(to > from)) return 0;
  if (integral.in_time) return integral.in_time->over(from, to, table_.state(lane), integral.element);
  return at(integral.integrand, lane) * (to - from);
}

std::unique_ptr<DriverPlan> plan_lane_driver(Net& net, std::string& why_not) {
  std::unique_ptr<const LanePlan> plan = plan_lanes(net, why_not);
  if (!plan) return nullptr;
  net.layout.method = method_name(plan->leaps ? Method::exact_leap : Method::direct);
  const char* explanation = plan->leaps ? "on SIMD lanes, with single steps while counts are small" : "on SIMD lanes";
  auto planned = std::make_unique<PlannedRows<LanePlan, LaneDriver>>(net, std::move(plan));
  planned->explanation = explanation;
  return planned;
}

}  // namespace clockrace
