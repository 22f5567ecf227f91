#include <clockrace/runtime/jobs/log_follower.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

namespace clockrace {

LogFollower::LogFollower(const Net& net, const SparsePlan& plan)
    : net_(net), plan_(plan), starter_(net), r_(net, plan), world_(r_.world), start_(r_) {
  r_.choose_token = [this](const TokenRequest& taking) { return take(taking); };
  classify_places();
}

LogLikelihood LogFollower::follow(std::uint64_t scenario, const EventLog& log) {
  log_ = &log;
  last_mentions_.reset();
  choices_.clear();
  if (!log.time.empty() && log.time.back() > net_.until())
    throw InputError(fmt::format("there is an event at time {}, after until = {}; give a later --until",
                                 log.time.back(), net_.until()));
  starter_.start(0, scenario * net_.layout.replicates);
  LogLikelihood total = follow_one_way();
  while (choices_.next_way()) {
    poll_interrupt();
    const double way = follow_one_way().value;
    if (way == -infinity) continue;
    total = {std::max(total.value, way) + std::log1p(std::exp(-std::abs(total.value - way))), {}};
  }
  return total;
}

LogLikelihood LogFollower::follow_one_way() {
  next_ = 0;
  numbered_.clear();
  start_.start({starter_.values()}, false);
  try {
    run();
  } catch (const Impossible& impossible) {
    return {-infinity, impossible.why};
  }
  if (!std::isnan(log_likelihood()) && log_likelihood() < infinity) return {log_likelihood(), {}};
  throw PathFailure(Status::bad_hazard, "a hazard is negative, infinite or not a number along the way");
}

std::string LogFollower::event_name() const {
  return fmt::format("event {} ('{}' at time {})", next_ + 1, instance_name(net_, upcoming().family, upcoming().row),
                     log_->time[next_]);
}

bool LogFollower::next_is_now(Timing timing) {
  return more() && log_->time[next_] == world_.now() && net_.families[upcoming().family].timing == timing;
}

void LogFollower::require_possible(const std::string& when) {
  if (log_likelihood() != -infinity) return;
  const Instance clock = r_.clocks.likelihood().impossible();
  throw Impossible{clock.family == none
                       ? fmt::format("{} has no hazard", when)
                       : fmt::format("the law of '{}' does not allow its clock to run, or to fire, as it has by {}",
                                     instance_name(net_, clock.family, clock.row), when)};
}

void LogFollower::run() {
  const double horizon = std::min(net_.until(), log_->watched_until);
  settle();
  while (!r_.stopped) {
    poll_interrupt(next_);
    const double listed = more() ? log_->time[next_] : infinity;
    if (!next_is_now(Timing::at) && !next_is_now(Timing::delay) && fire_unlisted_schedule()) continue;
    const double scheduled = next_scheduled(), time = std::min(listed, scheduled);
    if (time > horizon) break;
    if (time > world_.now()) r_.untimed.end_instant();
    world_.now() = time;
    if (scheduled > listed) {
      fire_listed();
      continue;
    }
    world_.queue.pop();
    r_.untimed.reach_schedule(world_);
  }
  if (more()) throw Impossible{fmt::format("{} comes after `stop` holds", event_name())};
  r_.close_functionals(r_.stopped ? world_.now() : horizon);
  require_possible(fmt::format("the end, at time {}", world_.now()));
}

// The queue holds nothing else.
double LogFollower::next_scheduled() const { return world_.queue.empty() ? infinity : world_.queue.top().time; }

bool LogFollower::fire_unlisted_schedule() {
  if (next_scheduled() == world_.now()) return false;
  UntimedId chosen;
  double highest = -infinity;
  for (const UntimedId id : r_.untimed.due()) {
    const Instance x = plan_.untimed[id];
    if (!r_.untimed.is_due(id) || !is_enabled(net_.families[x.family], world_.state(), x.row)) continue;
    const double priority = tie_rank(net_, x, world_.state()).priority;
    if (priority > highest) chosen = id;
    highest = std::max(highest, priority);
  }
  if (!chosen) return false;
  r_.untimed.take_due(chosen);
  r_.drifts.accrue_timed(world_);
  fire(plan_.untimed[chosen], {}, -1);
  settle();
  return true;
}

void LogFollower::settle() {
  for (;;) {
    r_.settle_derived();
    const std::vector<UntimedId>& rivals = r_.untimed.rivals(world_);
    if (rivals.empty()) break;
    const UntimedId named =
        next_is_now(Timing::immediate) ? world_.plan_of(upcoming()).first_untimed + upcoming().row : UntimedId();
    const bool listed = std::ranges::binary_search(rivals, named);
    if (!listed && rivals.size() > 1) {
      if (named) throw Impossible{fmt::format("{} is not among the immediates that may fire then", event_name())};
      const Instance x = plan_.untimed[rivals[0]];
      throw InputError(fmt::format("the events leave open which immediate fired at time {}: '{}' or another",
                                   world_.now(), instance_name(net_, x.family, x.row)));
    }
    const UntimedId chosen = listed ? named : rivals[0];
    Drifts::add_branch(world_, chosen, rivals);
    r_.untimed.request_review(chosen);
    fire(plan_.untimed[chosen], {}, listed ? log_->token_of(next_) : -1);
    if (listed) ++next_;
  }
  r_.review();
}

ClockId LogFollower::clock_that_fired(Instance instance, std::int64_t number) {
  const Family& family = net_.families[instance.family];
  const PoolId pool =
      family.per == none ? world_.plan_of(instance).first_lasting_pool + instance.row : pool_named_by(instance);
  DelayId delay = plan_.delays.first_delay[pool];
  while (world_.delay(delay).instance != instance) ++delay;
  const std::uint32_t running = world_.clocks.running[delay].count;
  const bool named = number >= 0 && family.per != none;
  const TokenId token = named ? numbered_token(pool, number) : world_.tokens.pools[pool].oldest;
  if (!token || world_.clocks.activity(world_.clock_of(token, delay)) != Activity::running)
    throw Impossible{
        fmt::format("{} has no running clock{}", event_name(), named ? fmt::format(" on token {}", number) : "")};
  TokenId other = token;
  for (std::uint32_t k = 1; !named && k < running; ++k) {
    other = world_.tokens[other].newer;
    if (!are_alike(family.arcs[family.per].place.block, token, other))
      throw InputError(fmt::format("{} leaves open which of {} tokens fired; give its `token`", event_name(), running));
  }
  // Any of several clocks that are alike may be the one. If they tie, each of them fires in turn.
  if (!named && !family.law.form->can_tie()) log_likelihood() += std::log(running);
  return world_.clock_of(token, delay);
}

void LogFollower::fire(Instance instance, TokenId own, std::int64_t number) {
  named_token_ = !own && pool_named_by(instance) ? number : -1;
  r_.fire(instance, own);
}

void LogFollower::fire_listed() {
  const Instance instance = upcoming();
  const Family& family = net_.families[instance.family];
  if (!is_enabled(family, world_.state(), instance.row) || family.timing == Timing::immediate)
    throw Impossible{fmt::format("{} is not enabled", event_name())};
  r_.drifts.accrue_timed(world_);
  TokenId token;
  if (family.timing == Timing::hazard) {
    Drifts::add_jump(world_, instance);
  } else if (family.timing == Timing::delay) {
    const ClockId clock = clock_that_fired(instance, log_->token_of(next_));
    token = world_.clocks.owners[clock].token;
    r_.clocks.fire(world_, clock);
  } else {
    const UntimedId id = world_.plan_of(instance).first_untimed + instance.row;
    if (!r_.untimed.is_due(id)) throw Impossible{fmt::format("{} is not at one of its times", event_name())};
    r_.untimed.take_due(id);
  }
  fire(instance, token, log_->token_of(next_));
  if (log_likelihood() == -infinity) require_possible(event_name());
  ++next_;
  settle();
}

}  // namespace clockrace
