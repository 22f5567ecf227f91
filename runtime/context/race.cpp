// Enabling, changing and firing clocks.
#include <clockrace/runtime/context/race.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/systems/clock_update.hpp>

#include <fmt/format.h>

#include <utility>

namespace clockrace::detail {

namespace {

constexpr ClockOptions default_options;

void check_amount(const char* name, double value) {
  if (!(value >= 0 && value < never_time))
    throw InputError(fmt::format("its {} must be finite and not negative, but is {}", name, value));
}

void check_pace(Pace pace) {
  check_amount("speed", pace.speed);
  check_amount("hazard ratio", pace.hazard_ratio);
}

double rate_at(double rate, Pace pace) { return rate * pace.speed * pace.hazard_ratio; }

// The clock as it is now, without its draw.
Clock without_draw(const Clock& clock, Pace pace, double now) {
  Clock state = undrawn_clock(pace, std::max(now, clock.update_time), std::max(0.0, age_at(clock, now)));
  state.enabling_time = clock.enabling_time;
  return state;
}

Clock enabled_at(double enabling_time, Pace pace, double now) {
  Clock state = undrawn_clock(pace, std::max(now, enabling_time), std::max(0.0, now - enabling_time));
  state.enabling_time = enabling_time;
  return state;
}

// Gives an undrawn clock the draw that leaves it this much integrated hazard.
void give_draw(Clock& state, const Law& law, double exponential) {
  const double enabling_time = state.enabling_time;
  state = start_clock(law, state.pace, state.update_time, state.age, exponential);
  state.enabling_time = enabling_time;
}

}  // namespace

void Race::check_time(double time) const {
  if (!std::isfinite(time)) throw InputError(fmt::format("the time must be finite, but is {}", time));
  if (time < now_) throw InputError(fmt::format("time cannot go back from {} to {}", now_, time));
}

void Race::check(const Request& request, bool is_new) const {
  const ClockOptions& options = request.options;
  check_pace(options.pace);
  for (const PacedLaw& variant : request.variants) check_pace(variant.pace);
  if (!(options.weight > 0 && options.weight < never_time))
    throw InputError(fmt::format("its weight must be finite and positive, but is {}", options.weight));
  if (std::isnan(options.priority)) throw InputError("its priority is not a number");
  if (request.sampler >= samplers_.size())
    throw InputError(fmt::format("it is routed to sampler {}, but there are {}", request.sampler, samplers_.size()));
  if (options.enabling_time) {
    const double age = now_ - *options.enabling_time;
    if (!std::isfinite(age))
      throw InputError(fmt::format("its enabling time must be finite, but is {}", *options.enabling_time));
    if (is_new && !can_reach(request.law, age))
      throw InputError(fmt::format("its age {} is past the end of {}", age, call_text(request.law)));
  }
  if (!options.bound && options.pace == Pace{}) return;
  const double rate = rate_at(exponential_rate(request.law).value_or(0), options.pace);
  check_amount("rate", rate);
  check_amount("bound", options.bound.value_or(0));
  if (options.bound && rate > *options.bound)
    throw InputError(fmt::format("its rate {} is above its bound {}", rate, *options.bound));
}

void Race::make_room(std::uint32_t clock) {
  const std::size_t size = std::max<std::size_t>(clock + 1, rows_.size() + rows_.size() / 2);
  rows_.resize(size);
  clocks_.resize(size);
  schedule_.resize(size);
}

// Atoms need their firing times known to be ranked, and a rate cannot wait for an enabling time.
bool Race::takes_seat(std::size_t sampler, const LawStore::Entry& law, const Clock& state) const {
  switch (samplers_[sampler].method()) {
    case Sampler::first_to_fire:
    case Sampler::next_reaction: return false;
    case Sampler::first_reaction: return !law.has_atoms && can_reach(law.law, state.age);
    default: return law.rate >= 0 && state.update_time <= now_;
  }
}

double Race::exponential(std::uint32_t clock, KeyedStreams::Use use) {
  return settings_.common_random ? streams_.exponential(extra(clock).stream, use) : variates_.exponential();
}

void Race::draw(std::uint32_t clock, Clock& state, std::uint32_t law) {
  const LawStore::Entry& entry = laws_[law];
  if (settings_.common_random || state.age > 0 || state.pace.hazard_ratio != 1 || entry.has_atoms)
    return give_draw(state, entry.law, exponential(clock, KeyedStreams::duration));
  const double duration = laws_.draw(law, variates_), enabling_time = state.enabling_time;
  state = duration < never_time ? drawn_clock(duration, state.update_time, state.pace.speed)
                                : endless_clock(entry.law, state.update_time, state.pace.speed, variates_);
  state.enabling_time = enabling_time;
}

void Race::set_rate(std::uint32_t clock, Pace pace) {
  const Row& row = rows_[clock];
  const double rate = std::max(0.0, laws_[clocks_.law[clock]].rate);
  samplers_[row.sampler].set_rate(row.seat, rate_at(rate, pace), extra(clock).bound);
}

void Race::put(std::uint32_t clock, const Clock& state, bool seated) {
  Row& row = rows_[clock];
  clocks_.store(clock, state);
  if (seated) {
    row.place = Place::seated;
    row.seat = samplers_[row.sampler].add(clock);
    ++seated_;
    set_rate(clock, state.pace);
  } else if (state.firing_time == never_time) {
    row.place = Place::idle;
  } else if (state.can_tie || state.firing_time <= now_) {
    row.place = Place::ranked;
    const double time = clocks_.firing_time[clock] = schedule_.instant_of(state.firing_time, now_);
    schedule_.add_ranked(clock, time, extra(clock).rank, exponential(clock, KeyedStreams::tie), now_);
  } else {
    row.place = Place::queued;
    schedule_.add(clock, state.firing_time);
  }
}

inline void Race::take_out(std::uint32_t clock) {
  const Row& row = rows_[clock];
  if (row.place == Place::queued || row.place == Place::ranked) {
    schedule_.remove(clock);
  } else if (row.place == Place::seated) {
    samplers_[row.sampler].remove(row.seat);
    --seated_;
  }
}

// Short cuts for the commonest calls: a fresh continuous clock, and a new rate for an exponential one.
void Race::start(std::uint32_t clock, const Law& law) {
  const std::uint32_t index = laws_.find_or_add(law);
  const LawStore::Entry& entry = laws_[index];
  if (!queues_fresh_draws_ || entry.has_atoms || entry.has_phase) return enable(clock, {law, default_options});
  if (clock >= rows_.size()) make_room(clock);
  next_.reset();
  ++enabled_;
  laws_.hold(clocks_.law[clock] = index);
  rows_[clock] = {Place::queued};
  if (likelihood_.sets() > 0) likelihood_.enable(clock, law, {}, {}, now_, std::nullopt);
  if (entry.rate >= 0 && takes_seat(0, entry, undrawn_clock({}, now_)))
    return put(clock, undrawn_clock({}, now_), true);
  const double time = now_ + laws_.draw(index, variates_);
  if (time == never_time) [[unlikely]]
    return put(clock, endless_clock(law, now_, 1, variates_), false);
  clocks_.store_plain(clock, now_, time);
  schedule_.add(clock, time);
}

void Race::change_law(std::uint32_t clock, const Law& law) {
  const Row& row = rows_[clock];
  const std::uint32_t index = laws_.find_or_add(law);
  const double rate = laws_[index].rate;
  if (rate < 0 || row.place != Place::seated || row.sampler != 0 || row.has_extra || phases_.in_gap(clock) ||
      clocks_.update[clock].pace != Pace{})
    return enable(clock, {law, default_options});
  next_.reset();
  if (likelihood_.sets() > 0) likelihood_.enable(clock, law, {}, {}, now_, std::nullopt);
  laws_.hold(index);
  laws_.release(std::exchange(clocks_.law[clock], index));
  samplers_[0].set_rate(row.seat, rate, Extra{}.bound);
}

void Race::enable(std::uint32_t clock, const Request& request) {
  const ClockOptions& options = request.options;
  const bool is_new = !enabled(clock);
  check(request, is_new);
  if (clock >= rows_.size()) make_room(clock);
  next_.reset();
  if (likelihood_.sets() > 0)
    likelihood_.enable(clock, request.law, options.pace, request.variants, now_, options.enabling_time);

  std::uint32_t law = laws_.find_or_add(request.law);
  if (laws_[law].has_phase) {
    law = laws_.find_or_add(phases_.enter_gap(clock, request.law));
  } else {
    phases_.leave_gap(clock);
  }

  const Extra wanted{
      {options.priority, options.weight}, options.bound.value_or(-1), settings_.common_random ? request.stream : 0};
  const bool reranked = !is_new && !(wanted.rank == extra(clock).rank);
  rows_[clock].has_extra = !(wanted == Extra{});
  if (rows_[clock].has_extra) {
    if (clock >= extras_.size()) extras_.resize(rows_.size());
    extras_[clock] = wanted;
  }
  if (!is_new) return change(clock, law, options, request.sampler, reranked);

  ++enabled_;
  laws_.hold(clocks_.law[clock] = law);
  rows_[clock].sampler = static_cast<std::uint8_t>(request.sampler);
  Clock state = enabled_at(options.enabling_time.value_or(now_), options.pace, now_);
  const bool seated = takes_seat(request.sampler, laws_[law], state);
  if (!seated) draw(clock, state, law);
  put(clock, state, seated);
}

void Race::change(std::uint32_t clock, std::uint32_t law, const ClockOptions& options, std::size_t sampler,
                  bool reranked) {
  Row& row = rows_[clock];
  const std::uint32_t old_index = clocks_.law[clock];
  const Law &old_law = laws_[old_index].law, &new_law = laws_[law].law;
  const Clock old = clocks_.load(clock);
  // The enabling time that it has already still means a new age, if it has ever run at another speed.
  const bool aged = options.enabling_time && (*options.enabling_time != old.enabling_time ||
                                              old.update_time - old.age != old.enabling_time || old.pace.speed != 1);
  Clock state = aged ? enabled_at(*options.enabling_time, options.pace, now_) : without_draw(old, options.pace, now_);
  const bool seated = takes_seat(sampler, laws_[law], state);
  const bool redraws = options.redraw || samplers_[sampler].method() == Sampler::first_to_fire;
  if (!seated) {
    if (old.kept == Kept::undrawn || (aged && redraws)) {
      draw(clock, state, law);
    } else if (aged) {
      give_draw(state, new_law, hazard_left(old, old_law, now_));
    } else if (redraws) {
      redraw(state = old, new_law, options.pace, now_, exponential(clock, KeyedStreams::duration));
    } else {
      carry(state = old, old_law, new_law, options.pace, now_);
    }
  }
  laws_.hold(clocks_.law[clock] = law);
  laws_.release(old_index);

  const bool stays = seated ? row.place == Place::seated && row.sampler == sampler
                            : row.place != Place::seated && state.firing_time == old.firing_time &&
                                  state.can_tie == old.can_tie && !reranked;
  if (!stays) take_out(clock);
  row.sampler = static_cast<std::uint8_t>(sampler);
  if (!stays) return put(clock, state, seated);
  clocks_.store(clock, state);
  if (seated) set_rate(clock, state.pace);
}

void Race::set_pace(std::uint32_t clock, Pace pace) {
  check_pace(pace);
  check_amount("rate", rate_at(std::max(0.0, laws_[clocks_.law[clock]].rate), pace));
  next_.reset();
  if (likelihood_.sets() > 0) likelihood_.set_pace(clock, pace, now_);
  change(clock, clocks_.law[clock], {.pace = pace}, rows_[clock].sampler, false);
}

[[gnu::always_inline]] inline void Race::retire(std::uint32_t clock) {
  next_.reset();
  take_out(clock);
  rows_[clock].place = Place::disabled;
  laws_.release(clocks_.law[clock]);
  --enabled_;
}

void Race::disable(std::uint32_t clock) {
  if (likelihood_.sets() > 0) likelihood_.disable(clock, now_);
  retire(clock);
}

void Race::forget_phase(std::uint32_t clock) {
  phases_.forget(clock);
  likelihood_.forget(clock);
}

DueClock Race::next_of_all() const {
  if (next_) return *next_;
  DueClock first = schedule_.first();
  Dice dice(dice_seed_, step_);
  const auto firing_time = [&](std::uint32_t clock, double exponential) {
    Clock drawn = without_draw(state(clock), state(clock).pace, now_);
    give_draw(drawn, law(clock), exponential);
    return drawn.firing_time;
  };
  for (const StepwiseSampler& sampler : samplers_) {
    if (sampler.empty()) continue;
    if (sampler.method() == Sampler::first_reaction) {
      sampler.race_each(firing_time, dice, first);
    } else {
      sampler.race_rates(now_, dice, first);
    }
  }
  next_ = first;
  return first;
}

void Race::require_due(std::uint32_t clock, double time) const {
  check_time(time);
  const DueClock first = next();
  if (time != first.time || (clock != first.clock && clocks_.firing_time[clock] != time))
    throw InputError(fmt::format("it is not due at {}; fire what next() gives, or use force()", time));
}

inline void Race::move_to(double time) {
  now_ = time;
  ++step_;
  next_.reset();
  schedule_.reach(time);
}

inline void Race::count_firing_at(double time) {
  if (time > now_) {
    at_this_instant_ = 0;
    return;
  }
  if (at_this_instant_++ == 0) allowed_at_this_instant_ = enabled_;
  if (at_this_instant_ > allowed_at_this_instant_ &&
      at_this_instant_ - allowed_at_this_instant_ > settings_.most_at_one_instant)
    throw RunError(fmt::format("it is in an endless loop: {} firings at time {}", at_this_instant_, time));
}

int Race::arrive(std::uint32_t clock, double time, int mark) {
  const double gap = std::max(0.0, age_at(state(clock), time));
  if (mark > 0) {
    phases_.observe(clock, gap, mark);
    return mark;
  }
  if (!settings_.common_random) return phases_.arrive(clock, gap, variates_);
  Variates own(streams_.take(extra(clock).stream, KeyedStreams::mark));
  return phases_.arrive(clock, gap, own);
}

[[gnu::always_inline]] inline int Race::complete(std::uint32_t clock, double time, int mark) {
  mark = phases_.in_gap(clock) ? arrive(clock, time, mark) : 1;
  if (likelihood_.sets() > 0) likelihood_.fire(clock, time, mark);
  retire(clock);
  return mark;
}

int Race::fire(std::uint32_t clock, double time) {
  count_firing_at(time);
  move_to(time);
  return complete(clock, time, 0);
}

// A draw that falls later than `time` is already one given survival until then. The others are made again.
int Race::force(std::uint32_t clock, double time, int mark) {
  check_time(time);
  if (mark < 0 || mark > phases_.marks(clock))
    throw InputError(fmt::format("its marks run from 1 to {}, so none is {}", phases_.marks(clock), mark));
  count_firing_at(time);
  mark = complete(clock, time, mark);
  std::vector<std::uint32_t> overtaken;
  for (DueClock due = schedule_.first(); due.time <= time; due = schedule_.first()) {
    overtaken.push_back(due.clock);
    schedule_.remove(due.clock);
  }
  move_to(time);
  for (const std::uint32_t other : overtaken) {
    Clock overdue = state(other);
    if (!overdue.can_tie || overdue.firing_time < time) {
      overdue = without_draw(overdue, overdue.pace, time);
      draw(other, overdue, clocks_.law[other]);
    }
    put(other, overdue, false);
  }
  return mark;
}

void Race::advance(double time) {
  check_time(time);
  if (time == now_) return;
  const DueClock first = next();
  if (first.time < time)
    throw InputError(fmt::format("time cannot advance to {}, because a clock fires at {}", time, first.time));
  at_this_instant_ = 0;
  move_to(time);
  if (first.time > time || rows_[first.clock].place != Place::seated) return;
  // A stepwise sampler would now draw again, and lose the firing that was promised for this instant.
  Clock due = without_draw(state(first.clock), state(first.clock).pace, time);
  due.kept = Kept::firing_age;
  due.firing_age = due.age;
  due.firing_time = time;
  take_out(first.clock);
  put(first.clock, due, false);
}

void Race::reseed(const StreamAddress& address) {
  seed(address);
  laws_.empty_pools();
  schedule_.clear();
  for (std::uint32_t clock = 0; clock < rows_.size(); ++clock) {
    if (!enabled(clock) || rows_[clock].place == Place::seated) continue;
    Clock fresh = state(clock);
    redraw(fresh, law(clock), fresh.pace, now_, exponential(clock, KeyedStreams::duration));
    put(clock, fresh, false);
  }
}

}  // namespace clockrace::detail
