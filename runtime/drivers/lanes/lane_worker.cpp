#include <clockrace/runtime/drivers/lanes/lane_worker.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/drivers/lanes/lane_driver.hpp>
#include <clockrace/runtime/drivers/lanes/lane_step.hpp>

namespace clockrace {

LaneWorker::LaneWorker(const Net& net, const LanePlan& plan)
    : LaneRunner(net, plan.layout, plan.observer, plan.lanes, plan.watch.events),
      plan_(plan),
      shared_clocks_(net, plan),
      choice_(plan),
      forecast_(plan),
      markings_(net, plan) {
  if (plan.lone.forecasts || plan.lone.recalls) fewest_lanes_ = 4;
}

void LaneWorker::add_seats(std::size_t count) {
  seats_.reserve(count);
  while (seats_.size() < count)
    seats_.push_back({{net_, plan_, shared_clocks_}, {net_, plan_.appointments}, {}, Variates()});
}

// An empty lane goes on computing, unheeded. This keeps it from asking for attention, and on the fast paths of sin and
// exp.
void LaneWorker::park(std::size_t lane) {
  at(slot::time, lane) = 0;
  at(plan_.watch.next_sample, lane) = at(plan_.watch.review_at, lane) = infinity;
  if (plan_.window.width) at(plan_.window.width, lane) = at(plan_.window.start, lane) = at(plan_.window.end, lane) = 0;
}

void LaneWorker::start(std::size_t lane, const StreamAddress& address) {
  const State state = table_.state(lane);
  seed_rows(plan_.draw.stream, lane, address);
  if (plan_.token_stream) seed_rows(plan_.token_stream, lane, address, 1);
  draws_.reset();
  state[plan_.watch.next_sample] = times_[0];
  if (plan_.window.width) {
    state[plan_.window.start] = 0;
    state[plan_.window.width] = state[plan_.window.end] = 1;
    window_is_new_ = true;
  }
  seat(lane).instant = {};
  plan_review(lane);
  if (!plan_.draws_variates) return;
  seat(lane).variates.seed(derive_stream(address, Purpose::variates));
  seat(lane).clocks.reset(state, !block_->logs.empty());
  seat(lane).schedule.start(state);
  if (plan_.next_at) state[plan_.next_at] = seat(lane).schedule.next();
}

void LaneWorker::finish(std::size_t lane, Status status, double time) {
  if (net_.functionals > 0) {
    const State state = table_.state(lane);
    for (const LaneIntegral& integral : plan_.integrals) state[integral.slot] += area(lane, integral, time);
    state[slot::time] = time;
    seat(lane).clocks.book_survivors(
        state, status == Status::stopped ? ClockLikelihood::cancelled : ClockLikelihood::outlasted);
    record_functionals(net_, state, *block_, lanes_[lane].path);
  }
  end(lane, status, time);
}

void LaneWorker::step() {
  bool done = false;
  if (table_.width() == 1 && (plan_.lone.forecasts || plan_.lone.recalls))
    guarded(0, [&] { done = choice_.forecasts() ? forecast_steps() : recall_steps(); });
  if (!done && live_) step_all();
}

void LaneWorker::step_all() {
  const LaneKernels& kernels = table_.kernels();
  double* rows = table_.rows();
  if (plan_.draws()) draw();
  bound_window();
  weigh(plan_, table_);
  if (!plan_.delays.empty()) review_clocks();
  Attention attention = aim(plan_, table_);
  if (plan_.window.width) window_is_new_ = live_ & kernels.equal(plan_.window.renewed, 1, rows);
  if (plan_.integrates_in_time) attention.trouble = live_;
  for_each_live(attention.trouble, [&](std::size_t lane) { attend(lane); });
  const LaneMask sampling = attention.sampling & ~attention.trouble & live_;
  for_each_live(sampling ? observer_.pass_samples(table_, sampling, lanes_.data(), plan_.watch.next_sample) : 0,
                [&](std::size_t lane) { pass_samples(lane, at(slot::time, lane)); });
  table_.run(plan_.before_firing);
  plan_.scatters ? scatter() : kernels.apply(block_->logs.empty() ? plan_.changes : plan_.logged_changes, rows);
  draw_token_uniforms(plan_, kernels, rows);
  table_.run(plan_.after_firing);
  if (!plan_.delays.empty()) move_clocks();
  if (!block_->logs.empty()) {
    const LaneMask fired = live_ & ~kernels.equal(plan_.outcome, 0, rows);
    if (plan_.clocked.empty())
      observer_.log().add(table_, fired, lanes_.data(), plan_.outcome, plan_.outcomes.data());
    else
      for_each_lane(fired,
                    [&](std::size_t lane) { log_outcome(lane, static_cast<std::size_t>(at(plan_.outcome, lane))); });
  }
  if (plan_.acts) act_all(kernels.equal(plan_.acts, 1, rows));
}

void LaneWorker::draw() {
  if (table_.width() > 1) return table_.kernels().draw(plan_.draw, table_.rows());
  draws_.prepare(1, table_.row(plan_.draw.stream));
  at(plan_.draw.wait, 0) = *draws_.waits();
  at(plan_.draw.uniform, 0) = *draws_.uniforms();
  draws_.use(1);
}

void LaneWorker::scatter() {
  std::array<std::uint64_t, most_lanes> outcomes;
  table_.kernels().winners(plan_.changes.selections, table_.rows(), outcomes.data());
  for_each_lane(live_, [&](std::size_t lane) {
    plan_.moves.make(outcomes[lane], table_.state(lane));
    at(plan_.outcome, lane) = static_cast<int>(outcomes[lane]);
    if (plan_.acts) at(plan_.acts, lane) = plan_.moves.acts[outcomes[lane]];
  });
}

void LaneWorker::bound_window() {
  if (std::exchange(window_is_new_, false)) table_.run(plan_.on_window);
}

// A loop without calls for the commonest clocks: the time plus a draw that is at hand. It returns the lanes that it has
// left. A clock is that of the next token, or else it replaces the earliest.
template <bool next>
LaneMask LaneWorker::start_plain_clocks(const LaneDelay& delay, LaneMask lanes) {
  if (delay.memory != Memory::restart || delay.can_tie || delay.running.beside) return lanes;
  const auto width = static_cast<std::ptrdiff_t>(table_.width());
  const std::uint32_t number = delay.number;
  const double* now = table_.row(slot::time);
  double* ranks = table_.row(next ? delay.running.used : plan_.clocks.position);
  double* times = table_.row(next ? delay.running.first : plan_.clocks.first);
  LaneMask left = 0;
  for_each_lane(lanes, [&](std::size_t lane) {
    DrawBuffer& supply = seat(lane).clocks.supply(number);
    if (supply.empty()) [[unlikely]] {
      left |= LaneMask{1} << lane;
      return;
    }
    times[static_cast<std::ptrdiff_t>(ranks[lane]) * width + lane] = now[lane] + supply.take();
    if (next) ++ranks[lane];
  });
  return left;
}

[[gnu::flatten]] void LaneWorker::review_clocks() {
  const LaneKernels& kernels = table_.kernels();
  double* rows = table_.rows();
  for (const LaneDelay& delay : plan_.delays) {
    if (delay.can_suspend) {
      if (delay.memory != Memory::restart || delay.running.beside)
        for_each_live(kernels.less(delay.wanted, delay.running.used, rows), [&](std::size_t lane) {
          seat(lane).clocks.suspend(delay, at(delay.wanted, lane), table_.state(lane));
        });
      kernels.trim_clocks(delay.running, delay.wanted, rows);
    }
    while (const LaneMask lacking = live_ & kernels.less(delay.running.used, delay.wanted, rows))
      for_each_live(start_plain_clocks<true>(delay, lacking), [&](std::size_t lane) {
        seat(lane).clocks.run_next(delay, at(slot::time, lane), table_.state(lane), seat(lane).variates);
      });
  }
  kernels.earliest(plan_.clocks, rows);
}

[[gnu::flatten]] void LaneWorker::move_clocks() {
  const LaneKernels& kernels = table_.kernels();
  double* rows = table_.rows();
  const auto fired = [&](const LaneDelay& delay) { return kernels.equal(plan_.changes.forced, delay.outcome, rows); };
  for (const LaneDelay& delay : plan_.delays)
    if (delay.running.beside)
      for_each_live(fired(delay), [&](std::size_t lane) {
        const State state = table_.state(lane);
        seat(lane).clocks.book(delay, earliest_rank(plan_.clocks, delay, state), state, ClockLikelihood::fired);
      });
  for (const ClockedPlace& place : plan_.clocked) {
    for (const std::uint32_t number : place.delays) {
      const LaneDelay& delay = plan_.delays[number];
      if (delay.running.beside)
        for_each_live(~fired(delay) & ~kernels.equal(place.rank, infinity, rows), [&](std::size_t lane) {
          seat(lane).clocks.book_taken(delay, at(place.rank, lane), table_.state(lane));
        });
      kernels.remove_clock(delay.running, place.rank, rows);
      if (delay.memory != Memory::restart) kernels.remove_clock(delay.memories, place.rank, rows);
    }
  }
  for (const LaneDelay& delay : plan_.delays)
    if (delay.keeps_token)
      for_each_live(start_plain_clocks<false>(delay, live_ & fired(delay)), [&](std::size_t lane) {
        const State state = table_.state(lane);
        seat(lane).clocks.start(delay, earliest_rank(plan_.clocks, delay, state), state[slot::time], state,
                                seat(lane).variates);
      });
}

void LaneWorker::log_outcome(std::size_t lane, std::size_t outcome) {
  const Instance instance = plan_.outcomes[outcome];
  const std::int64_t token = plan_.clocked.empty() ? -1 : seat(lane).clocks.token_fired(outcome, table_.state(lane));
  observer_.log().of(lanes_[lane]).add(at(slot::time, lane), instance.family, instance.row, token);
}

bool LaneWorker::pass_samples(std::size_t lane, double time) {
  Lane& own = lanes_[lane];
  const std::size_t last = observer_.samples_before(time, own.sample);
  if (observer_.reads_time()) {
    for (std::size_t k = own.sample; k < last; ++k) {
      poll_interrupt(k);
      sample_as_of(lane, times_[k], k, k + 1);
    }
  } else {
    observer_.sample(table_.state(lane), own.seat, own.first_sample + own.sample, own.first_sample + last);
  }
  own.sample = last;
  at(plan_.watch.next_sample, lane) = times_[last];
  if (times_[last] < infinity) return true;
  finish(lane, Status::reached_until, net_.until());
  return false;
}

void LaneWorker::sample_as_of(std::size_t lane, double time, std::size_t first, std::size_t last) {
  const State state = table_.state(lane);
  const double now = std::exchange(state[slot::time], time);
  totals_.clear();
  for (const LaneIntegral& integral : plan_.integrals) {
    totals_.push_back(state[integral.slot]);
    state[integral.slot] += area(lane, integral, time);
  }
  observer_.sample(state, lanes_[lane].seat, lanes_[lane].first_sample + first, lanes_[lane].first_sample + last);
  // Backwards, since a functional may have two integrals.
  for (std::size_t k = totals_.size(); k-- > 0;) state[plan_.integrals[k].slot] = totals_[k];
  state[slot::time] = now;
}

double LaneWorker::area(std::size_t lane, const LaneIntegral& integral, double to) {
  const double from = at(plan_.draw.previous_time, lane);
  if (integral.in_time) return integral.in_time->over(from, to, table_.state(lane), integral.element);
  return to > from ? at(integral.integrand, lane) * (to - from) : 0;
}

std::unique_ptr<Worker> make_lane_worker(const Net& net, const LanePlan& plan) {
  return std::make_unique<LaneWorker>(net, plan);
}

}  // namespace clockrace
