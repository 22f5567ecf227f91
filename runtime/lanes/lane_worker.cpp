#include <clockrace/runtime/lanes/lane_worker.hpp>

#include <clockrace/runtime/lanes/lane_ledgers.hpp>
#include <clockrace/runtime/lanes/lane_runner.hpp>
#include <clockrace/runtime/lanes/token_numbers.hpp>
#include <clockrace/systems/duration_supply.hpp>
#include <clockrace/systems/firing.hpp>
#include <clockrace/systems/steps.hpp>

namespace clockrace {
namespace {

// What a replicate keeps outside the rows. It stays put when its lane moves.
struct Seat {
  Seat(const Net& net, const LanePlan& plan) : durations(plan.delays.size()), diary(net, plan.appointments) {}

  std::vector<DurationSupply> durations;
  Diary diary;
  InstantWatch instant;
  TokenNumbers tokens;
  LaneSpells spells;
  Variates variates;
};

class LaneWorker final : public LaneRunner<LaneWorker> {
 public:
  LaneWorker(const Net& net, const LanePlan& plan)
      : LaneRunner(net, plan.layout, plan.observer, plan.lanes, plan.watch.events),
        plan_(plan),
        laws_(plan.delays.size()),
        books_clocks_(
            std::any_of(net.families.begin(), net.families.end(), [](const Family& x) { return !x.views.empty(); })) {}

 private:
  friend LaneRunner;

  void step() {
    const LaneKernels& kernels = table_.kernels();
    double* rows = table_.rows();
    if (!plan_.hazards.empty())
      kernels.width == 1 && plan_.spares.empty() ? draw_alone(rows) : kernels.draw(plan_.draw, rows);
    table_.run(plan_.before);
    if (!plan_.delays.empty()) review_clocks();
    if (plan_.instant) kernels.sum_hazards(plan_.immediates, plan_.immediate_race.sums, rows);
    if (!plan_.hazards.empty()) {
      kernels.sum_hazards(plan_.hazards, plan_.hazard_race.sums, rows);
      kernels.advance(plan_.draw, rows);
    } else if (plan_.instant) {
      kernels.draw_uniform(plan_.draw.stream, plan_.draw.uniform, rows);
    }
    table_.run(plan_.after_draw);
    if (plan_.window) {
      kernels.sum_hazards(plan_.thinned, plan_.hazard_race.total() - static_cast<Row>(plan_.thinned.size()), rows);
      table_.run(plan_.after_thinning);
    }
    Attention attention = kernels.watch(plan_.watch, rows);
    if (plan_.integrates_in_time) attention.trouble = live_;
    for_each_lane(attention.trouble & live_, [&](std::size_t lane) { guarded(lane, [&] { attend(lane); }); });
    for_each_lane(attention.sampling & ~attention.trouble & live_,
                  [&](std::size_t lane) { guarded(lane, [&] { pass_samples(lane, at(slot::time, lane)); }); });
    table_.run(plan_.before_firing);
    kernels.apply(block_->logs.empty() ? plan_.changes : plan_.logged_changes, rows);
    for (const Row spare : plan_.spares) kernels.draw_uniform(plan_.draw.stream, spare, rows);
    table_.run(plan_.after_firing);
    if (!plan_.delays.empty()) move_clocks();
    if (!block_->logs.empty())
      for_each_lane(live_ & ~kernels.equal(plan_.outcome, 0, rows), [&](std::size_t lane) { log_outcome(lane); });
    if (plan_.acts)
      for_each_lane(live_ & kernels.equal(plan_.acts, 1, rows),
                    [&](std::size_t lane) { guarded(lane, [&] { act(lane, outcome_in(plan_.outcome, lane)); }); });
  }

  void draw_alone(double* rows) {
    if (ahead_.next == DrawsAhead::count) draw_ahead(rows + plan_.draw.stream, ahead_);
    rows[plan_.draw.uniform] = ahead_.uniforms[ahead_.next];
    rows[plan_.draw.wait] = ahead_.waits[ahead_.next++];
  }

  Seat& seat(std::size_t lane) { return seats_[lanes_[lane].seat]; }
  Instance outcome_in(Row row, std::size_t lane) { return plan_.outcomes[static_cast<std::size_t>(at(row, lane))]; }

  // Starting and ending.

  void add_seats(std::size_t count) {
    while (seats_.size() < count) seats_.emplace_back(net_, plan_);
  }

  // An empty lane goes on computing, unheeded. This keeps it from asking for attention, and on the fast paths of sin
  // and exp.
  void park(std::size_t lane) {
    at(slot::time, lane) = 0;
    at(plan_.watch.next_sample, lane) = at(plan_.watch.review_at, lane) = infinity;
    if (plan_.window) at(plan_.window, lane) = 0;
  }

  void start(std::size_t lane, const StreamAddress& address) {
    const State state = table_.state(lane);
    seed_rows(plan_.draw.stream, lane, address);
    ahead_.next = DrawsAhead::count;
    state[plan_.watch.next_sample] = times_[0];
    if (plan_.window) state[plan_.window] = 1;
    seat(lane).instant = {};
    plan_review(lane);
    if (!plan_.draws_variates) return;
    seat(lane).variates.seed(derive_stream(address, Purpose::variates));
    for (DurationSupply& supply : seat(lane).durations) supply.reset();
    if (!block_->logs.empty()) seat(lane).tokens.reset(plan_.clocked.size());
    for (Row r = 0; r < plan_.clock_count; ++r) state[plan_.clock_rows + r] = infinity;
    for (const LaneDelay& delay : plan_.delays) state[delay.clocks.running] = 0;
    if (books_clocks_) seat(lane).spells.reset(net_, plan_);
    seat(lane).diary.start(state);
    if (plan_.next_at) state[plan_.next_at] = seat(lane).diary.next();
  }

  void finish(std::size_t lane, Status status, double time) {
    if (net_.ledgers > 0) {
      const State state = table_.state(lane);
      for (const LaneIntegral& integral : plan_.integrals) state[integral.slot] += area(lane, integral, time);
      state[slot::time] = time;
      if (books_clocks_) seat(lane).spells.end_path(plan_, state);
      record_ledgers(net_, state, *block_, lanes_[lane].path);
    }
    end(lane, status, time);
  }

  // Samples.

  // Stores the samples before `time`, and ends the path if that is all of them. Returns whether it goes on.
  bool pass_samples(std::size_t lane, double time) {
    Lane& own = lanes_[lane];
    std::size_t last = own.sample;
    while (times_[last] < time) ++last;
    if (observer_.reads_time()) {
      for (std::size_t k = own.sample; k < last; ++k) sample_as_of(lane, times_[k], k, k + 1);
    } else {
      observer_.sample(table_.state(lane), own.seat, own.first_sample + own.sample, own.first_sample + last);
    }
    own.sample = last;
    at(plan_.watch.next_sample, lane) = times_[last];
    if (times_[last] < infinity) return true;
    finish(lane, Status::reached_until, net_.until());
    return false;
  }

  void sample_as_of(std::size_t lane, double time, std::size_t first, std::size_t last) {
    const State state = table_.state(lane);
    const double now = std::exchange(state[slot::time], time);
    totals_.clear();
    for (const LaneIntegral& integral : plan_.integrals) {
      totals_.push_back(state[integral.slot]);
      state[integral.slot] += area(lane, integral, time);
    }
    observer_.sample(state, lanes_[lane].seat, lanes_[lane].first_sample + first, lanes_[lane].first_sample + last);
    for (std::size_t k = 0; k < totals_.size(); ++k) state[plan_.integrals[k].slot] = totals_[k];
    state[slot::time] = now;
  }

  double area(std::size_t lane, const LaneIntegral& integral, double to) {
    const double from = at(plan_.draw.previous_time, lane);
    if (integral.in_time) return integral.in_time->over(from, to, table_.state(lane), integral.element);
    return to > from ? at(integral.integrand, lane) * (to - from) : 0;
  }

  // Lanes in trouble. The time is that of the step's end, and the marking still that of its start.

  void attend(std::size_t lane) {
    const State state = table_.state(lane);
    if (plan_.stop && state[plan_.stop] != 0) {
      const double time = state[plan_.draw.previous_time];
      sample_as_of(lane, time, lanes_[lane].sample, times_.size() - 1);
      return finish(lane, Status::stopped, time);
    }
    refresh(net_, plan_.scalar_needs, state);
    if (!(state[plan_.watch.total] <= net_.max_hazard) || (plan_.window && state[plan_.window] < narrowest_window))
      diagnose(lane);
    const double time = state[slot::time];
    if (!pass_samples(lane, time)) return;
    for (const LaneIntegral& integral : plan_.integrals)
      if (integral.in_time) state[integral.slot] += area(lane, integral, time);
    if (plan_.next_at && state[plan_.next_at] == time && !(plan_.instant && state[plan_.instant] != 0))
      return keep_appointment(lane);
    if (state[plan_.watch.events] >= state[plan_.watch.review_at]) review(lane, pending_outcome(lane));
  }

  // Throws for a bad weight or hazard, unless the fault lies after the horizon.
  void diagnose(std::size_t lane) {
    const State state = table_.state(lane);
    const double step_end = state[slot::time], from = state[plan_.draw.previous_time];
    const bool instant = plan_.instant && state[plan_.instant] != 0;
    for (const double time : {from, plan_.window ? std::min(step_end, net_.until()) : from}) {
      if (time > from) pass_samples(lane, time);
      state[slot::time] = time;
      Instance largest;
      double total = 0, most = -1;
      for (const Instance instance : std::span(plan_.outcomes).subspan(1)) {
        const Family& family = net_.families[instance.family];
        if (instant && family.timing == Timing::immediate && is_enabled(family, state, instance.row))
          tie_rank(net_, instance, state);
        if (instant || family.timing != Timing::hazard) continue;
        const double hazard = written_hazard(family, state, instance.row);
        if (!(hazard >= 0)) fail_hazard(net_, instance, hazard);
        total += hazard;
        if (hazard > most) std::tie(most, largest) = std::pair(hazard, instance);
      }
      if (total > net_.max_hazard) fail_total_hazard(net_, largest, total);
      if (plan_.window && state[plan_.window] < narrowest_window)
        fail_hazard(net_, plan_.outcomes[plan_.hazards.size()], 0);
      // The vector and scalar forms of a function can differ in the last digit, and so in the sign of a hazard near 0.
      if (time == from && std::isnan(step_end)) fail_hazard(net_, largest, NAN);
    }
    state[slot::time] = step_end;
  }

  Instance pending_outcome(std::size_t lane) {
    for (const Race& race : plan_.changes.races)
      for (std::uint32_t j = 0; j < race.count; ++j)
        if (at(race.target, lane) < at(race.sums + 1 + j, lane)) return plan_.outcomes[race.first + j];
    return plan_.delays.empty() ? Instance{} : outcome_in(plan_.changes.forced, lane);
  }

  // The kernels check no limit. A review comes before the first firing that could pass one.
  void review(std::size_t lane, Instance next) {
    if (next.family == none) return;
    const State state = table_.state(lane);
    if (state[plan_.watch.events] >= net_.max_events) fail_max_events(net_, next);
    require_room_to_fire(net_, next, state);
    if (seat(lane).instant.endless(net_, state, state[slot::time], state[plan_.watch.events]))
      fail_endless_instant(net_, next);
    plan_review(lane);
  }

  void plan_review(std::size_t lane) {
    at(plan_.watch.review_at, lane) = infinity;
    bring_review_forward(lane);
  }

  void bring_review_forward(std::size_t lane) {
    double most = 0;
    for (const std::uint32_t slot : plan_.growing) most = std::max(most, at(slot, lane));
    const double safe = std::min(InstantWatch::interval, std::floor((largest_count - most) / plan_.largest_gain));
    double& review_at = at(plan_.watch.review_at, lane);
    review_at = std::min({review_at, at(plan_.watch.events, lane) + safe, net_.max_events});
  }

  // Scheduled firings and `do`.

  void keep_appointment(std::size_t lane) {
    const State state = table_.state(lane);
    const std::optional<Instance> due = seat(lane).diary.take(state, ties_, seat(lane).variates);
    state[plan_.next_at] = seat(lane).diary.next();
    if (!due) return;
    const Instance instance = *due;
    require_room_to_fire(net_, instance, state);
    if (state[plan_.watch.events] >= state[plan_.watch.review_at]) review(lane, instance);
    for (const Arc& arc : net_.families[instance.family].arcs)
      state[arc.place[instance.row]] += arc.change[instance.row];
    ++state[plan_.watch.events];
    if (!block_->logs.empty())
      block_->logs[lanes_[lane].path].add(state[slot::time], instance.family, instance.row, -1);
    act(lane, instance);
  }

  void act(std::size_t lane, Instance instance) {
    const State state = table_.state(lane);
    if (run_actions(net_, instance, state, seat(lane).variates)) refresh(net_, plan_.reassigned, state);
    bring_review_forward(lane);
  }

  // Clocks.

  void start_clock(std::size_t lane, std::size_t delay, Row row) {
    Seat& own = seat(lane);
    DurationSupply& supply = own.durations[delay];
    if (supply.empty()) [[unlikely]] {
      if (supply.started()) {
        supply.refill(own.variates);
      } else {
        guarded(lane, [&] {
          supply.start(laws_[delay].of(net_, plan_.delays[delay].instance, table_.state(lane)), own.variates);
        });
      }
      if (supply.empty()) return;
    }
    at(row, lane) = at(slot::time, lane) + supply.take();
    if (books_clocks_) own.spells.start(plan_, delay, row, table_.state(lane));
  }

  void review_clocks() {
    const LaneKernels& kernels = table_.kernels();
    for (std::size_t d = 0; d < plan_.delays.size(); ++d) {
      const ClockRows& clocks = plan_.delays[d].clocks;
      if (plan_.delays[d].can_suspend) {
        if (books_clocks_)
          for_each_lane(live_ & kernels.less(clocks.wanted, clocks.running, table_.rows()), [&](std::size_t lane) {
            guarded(lane, [&] { seat(lane).spells.trim(plan_, d, table_.state(lane)); });
          });
        kernels.trim_clocks(clocks, table_.rows());
      }
      while (const LaneMask lacking = live_ & kernels.less(clocks.running, clocks.wanted, table_.rows()))
        for_each_lane(lacking, [&](std::size_t lane) {
          start_clock(lane, d, clocks.first + static_cast<Row>(at(clocks.running, lane)++));
        });
    }
    kernels.earliest(plan_.clock_rows, plan_.clock_count, plan_.clock_time, plan_.clock_position, table_.rows());
  }

  void move_clocks() {
    const LaneKernels& kernels = table_.kernels();
    if (books_clocks_)
      for_each_lane(live_, [&](std::size_t lane) {
        guarded(lane, [&] { seat(lane).spells.follow_firing(plan_, table_.state(lane)); });
      });
    for (std::size_t d = 0; d < plan_.delays.size(); ++d) {
      const LaneDelay& delay = plan_.delays[d];
      if (delay.place != none) kernels.remove_clock(delay.clocks, plan_.clocked[delay.place].rank, table_.rows());
      if (!delay.keeps_token) continue;
      for_each_lane(live_ & kernels.equal(plan_.changes.forced, delay.outcome, table_.rows()), [&](std::size_t lane) {
        start_clock(lane, d, plan_.clock_rows + static_cast<Row>(at(plan_.clock_position, lane)));
      });
    }
  }

  void log_outcome(std::size_t lane) {
    const auto outcome = static_cast<std::uint32_t>(at(plan_.outcome, lane));
    const LaneDelay* delay =
        outcome >= plan_.changes.first_forced ? &plan_.delays[outcome - plan_.changes.first_forced] : nullptr;
    std::int64_t token = -1;
    for (std::size_t p = 0; p < plan_.clocked.size(); ++p) {
      const bool own = delay && delay->place == p, taken = at(plan_.clocked[p].rank, lane) < infinity;
      if (!own && !taken) continue;
      const double rank = taken ? at(plan_.clocked[p].rank, lane)
                                : at(plan_.clock_position, lane) - (delay->clocks.first - plan_.clock_rows);
      const std::int64_t number = seat(lane).tokens.number(p, rank, taken);
      if (own || token < 0) token = number;
    }
    const Instance instance = plan_.outcomes[outcome];
    block_->logs[lanes_[lane].path].add(at(slot::time, lane), instance.family, instance.row, token);
  }

  const LanePlan& plan_;
  std::vector<LawCache> laws_;
  bool books_clocks_;
  std::vector<Seat> seats_;
  std::vector<double> totals_;
  TieRace ties_;
  DrawsAhead ahead_;
};

}  // namespace

std::unique_ptr<Worker> make_lane_worker(const Net& net, const LanePlan& plan) {
  return std::make_unique<LaneWorker>(net, plan);
}

}  // namespace clockrace
