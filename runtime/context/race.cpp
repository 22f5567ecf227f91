// Enabling and changing clocks.
#include <clockrace/runtime/context/race_moves.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/systems/clocks/clock_update.hpp>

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

Clock enabled_at(double enabling_time, Pace pace, double now) {
  Clock state = undrawn_clock(pace, std::max(now, enabling_time), std::max(0.0, now - enabling_time));
  state.enabling_time = enabling_time;
  return state;
}

}  // namespace

void Race::check(const Request& request, bool is_new) const {
  const ClockOptions& options = request.options;
  check_pace(options.pace);
  for (const Variant& variant : request.variants) check_pace(variant.pace);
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

// A delay at an atom stays a tie if it has a rank to settle one by.
bool Race::is_imminent(std::uint32_t clock, const Clock& state) const {
  if (!is_brief(state.firing_time - now_, now_) || state.update_time != now_) return false;
  const double wait = wait_of(state);
  if (!state.can_tie) return wait > 0;
  return state.age == 0 && is_too_brief_for_decimals(wait, now_) && extra(clock).rank == ClockSchedule::Rank{};
}

void Race::put(std::uint32_t clock, const Clock& state, bool seated) {
  Row& row = rows_[clock];
  clocks_.store(clock, state);
  present_.note_update(clock, state);
  if (seated) {
    row.place = Place::seated;
    row.seat = samplers_[row.sampler].add(clock);
    ++seated_;
    set_rate(clock, state.pace);
  } else if (state.firing_time == never_time) {
    row.place = Place::idle;
  } else if (is_imminent(clock, state)) {
    row.place = Place::queued;
    const FineTime due = present_.at(now_) + wait_of(state);
    clocks_.firing_time[clock] = due.time;
    schedule_.add_imminent(clock, due);
  } else if (state.can_tie || state.firing_time <= now_) {
    row.place = Place::ranked;
    const double time = clocks_.firing_time[clock] = schedule_.instant_of(state.firing_time, now_);
    schedule_.add_ranked(clock, time, extra(clock).rank, exponential(clock, KeyedStreams::tie), now_);
  } else {
    row.place = Place::queued;
    schedule_.add(clock, state.firing_time);
  }
}

// Short cuts for the commonest calls: a fresh continuous clock, and a new rate for an exponential one.
void Race::start(std::uint32_t clock, const Law& law, std::span<const Variant> variants) {
  const std::uint32_t index = laws_.find_or_add(law);
  const LawStore::Entry& entry = laws_[index];
  if (!queues_fresh_draws_ || entry.has_atoms || entry.has_phase)
    return enable(clock, {law, default_options, 0, 0, variants});
  if (clock >= rows_.size()) make_room(clock);
  next_.reset();
  ++enabled_;
  laws_.hold(clocks_.law[clock] = index);
  rows_[clock] = {Place::queued};
  if (likelihood_.sets() > 0) likelihood_.enable(clock, law, {}, variants, now_, std::nullopt);
  if (entry.rate >= 0 && takes_seat(0, entry, undrawn_clock({}, now_)))
    return put(clock, undrawn_clock({}, now_), true);
  const double duration = laws_.draw(index, variates_), time = now_ + duration;
  if (time == never_time) [[unlikely]]
    return put(clock, endless_clock(law, now_, 1, variates_), false);
  if (is_brief(duration, now_) || present_.is_fine(now_)) [[unlikely]]
    return put(clock, drawn_clock(duration, now_), false);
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
  const Clock current = present_.caught_up(clock, old, now_);
  Clock state =
      aged ? enabled_at(*options.enabling_time, options.pace, now_) : without_draw(current, options.pace, now_);
  const bool seated = takes_seat(sampler, laws_[law], state);
  const bool redraws = options.redraw || samplers_[sampler].method() == Sampler::first_to_fire;
  if (!seated) {
    if (old.kept == Kept::undrawn || (aged && redraws)) {
      draw(clock, state, law);
    } else if (aged) {
      give_draw(state, new_law, hazard_left(current, old_law, now_));
    } else if (redraws) {
      redraw(state = current, new_law, options.pace, now_, exponential(clock, KeyedStreams::duration));
    } else {
      carry(state = current, old_law, new_law, options.pace, now_);
    }
  }
  laws_.hold(clocks_.law[clock] = law);
  laws_.release(old_index);

  const bool stays = seated ? row.place == Place::seated && row.sampler == sampler
                            : row.place != Place::seated && state.firing_time == old.firing_time &&
                                  state.can_tie == old.can_tie && !reranked && !is_imminent(clock, state);
  if (!stays) take_out(clock);
  row.sampler = static_cast<std::uint8_t>(sampler);
  if (!stays) return put(clock, state, seated);
  clocks_.store(clock, state);
  present_.note_update(clock, state);
  if (seated) set_rate(clock, state.pace);
}

void Race::set_pace(std::uint32_t clock, Pace pace) {
  check_pace(pace);
  check_amount("rate", rate_at(std::max(0.0, laws_[clocks_.law[clock]].rate), pace));
  next_.reset();
  if (likelihood_.sets() > 0) likelihood_.set_pace(clock, pace, now_);
  change(clock, clocks_.law[clock], {.pace = pace}, rows_[clock].sampler, false);
}

}  // namespace clockrace::detail
