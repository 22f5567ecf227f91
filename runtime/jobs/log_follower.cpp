#include <clockrace/runtime/jobs/log_follower.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/drivers/sparse/replicate_firing.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

namespace clockrace {

LogFollower::LogFollower(const Net& net, const SparsePlan& plan)
    : net_(net), plan_(plan), starter_(net), r_(net, plan) {
  r_.choose_token_ = [this](const SparseReplicate::Taking& taking) { return take(taking); };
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
  due_.clear();
  r_.start(starter_.values(), false, {}, nullptr);
  try {
    run();
  } catch (const Impossible& impossible) {
    return {-infinity, impossible.why};
  }
  if (!std::isnan(functional()) && functional() < infinity) return {functional(), {}};
  throw PathFailure(Status::bad_hazard, "a hazard is negative, infinite or not a number along the way");
}

std::string LogFollower::event_name() const {
  return fmt::format("event {} ('{}' at time {})", next_ + 1, instance_name(net_, upcoming().family, upcoming().row),
                     log_->time[next_]);
}

bool LogFollower::next_is_now(Timing timing) {
  return more() && log_->time[next_] == r_.now() && net_.families[upcoming().family].timing == timing;
}

void LogFollower::require_possible(const std::string& when) {
  if (functional() != -infinity) return;
  const Instance clock = r_.delays_.functional().impossible();
  throw Impossible{clock.family == none
                       ? fmt::format("{} has no hazard", when)
                       : fmt::format("the law of '{}' does not allow its clock to run, or to fire, as it has by {}",
                                     instance_name(net_, clock.family, clock.row), when)};
}

void LogFollower::run() {
  const double horizon = std::min(net_.until(), log_->watched_until);
  settle();
  while (!r_.stopped_) {
    poll_interrupt(next_);
    const double listed = more() ? log_->time[next_] : infinity;
    if (!next_is_now(Timing::at) && !next_is_now(Timing::delay) && keep_unlisted_appointment()) continue;
    const double scheduled = next_appointment(), time = std::min(listed, scheduled);
    if (time > horizon) break;
    if (time > r_.now()) {
      r_.gates_.end_instant();
      due_.clear();
    }
    r_.world_.now() = time;
    if (scheduled > listed) {
      fire_listed();
      continue;
    }
    const std::uint32_t appointment = r_.world_.queue.top().id;
    r_.world_.queue.pop();
    r_.gates_.make_due(r_.world_, appointment);
    due_.push_back(plan_.appointments[appointment].gate);
  }
  if (more()) throw Impossible{fmt::format("{} comes after `stop` holds", event_name())};
  r_.close_functionals(r_.stopped_ ? r_.now() : horizon);
  require_possible(fmt::format("the end, at time {}", r_.now()));
}

double LogFollower::next_appointment() {
  ClockQueue& queue = r_.world_.queue;
  return queue.empty() ? infinity : queue.top().time;
}

bool LogFollower::keep_unlisted_appointment() {
  if (next_appointment() == r_.now()) return false;
  std::erase_if(due_, [&](std::uint32_t gate) { return r_.gates_.due(gate) == 0; });
  std::uint32_t chosen = none;
  double highest = -infinity;
  for (const std::uint32_t gate : due_) {
    const Instance x = plan_.gates[gate];
    if (!is_enabled(net_.families[x.family], r_.state(), x.row)) continue;
    if (const double priority = tie_rank(net_, x, r_.state()).priority; priority > highest)
      std::tie(chosen, highest) = std::pair(gate, priority);
  }
  if (chosen == none) return false;
  r_.gates_.keep(chosen);
  r_.drifts_.accrue_timed(r_.world_);
  fire(plan_.gates[chosen], none, -1);
  settle();
  return true;
}

void LogFollower::settle() {
  for (;;) {
    r_.settle_derived();
    const std::vector<std::uint32_t>& rivals = r_.gates_.rivals(r_.world_);
    if (rivals.empty()) break;
    const std::uint32_t named =
        next_is_now(Timing::immediate) ? plan_.families[upcoming().family].first_gate + upcoming().row : none;
    const bool listed = std::binary_search(rivals.begin(), rivals.end(), named);
    if (!listed && rivals.size() > 1) {
      if (named != none)
        throw Impossible{fmt::format("{} is not among the immediates that may fire then", event_name())};
      const Instance x = plan_.gates[rivals[0]];
      throw InputError(fmt::format("the events leave open which immediate fired at time {}: '{}' or another", r_.now(),
                                   instance_name(net_, x.family, x.row)));
    }
    const std::uint32_t gate = listed ? named : rivals[0];
    r_.add_branch(gate, rivals);
    r_.gates_.mark(gate);
    fire(plan_.gates[gate], none, listed ? log_->token_of(next_) : -1);
    next_ += listed;
  }
  r_.review();
}

std::uint32_t LogFollower::clock_that_fired(Instance instance, std::int64_t number) {
  const DelayPlan& plan = plan_.delays;
  const Family& family = net_.families[instance.family];
  const std::uint32_t pool =
      family.per == none ? plan_.families[instance.family].first_lasting_pool + instance.row
                         : family.arcs[family.per].place[instance.row] - plan_.families[instance.family].pool_to_slot;
  std::uint32_t delay = plan.first_delay[pool];
  while (plan.delays[delay].instance.family != instance.family || plan.delays[delay].instance.row != instance.row)
    ++delay;
  const std::uint32_t running = r_.delays_.running_clocks(delay);
  const bool named = number >= 0 && family.per != none;
  const std::uint32_t token =
      named ? r_.delays_.numbered_token(pool, static_cast<std::uint32_t>(number)) : r_.delays_.first_token(pool);
  if (token == none || !r_.delays_.runs(r_.delays_.clock_of(r_.world_, token, delay)))
    throw Impossible{
        fmt::format("{} has no running clock{}", event_name(), named ? fmt::format(" on token {}", number) : "")};
  for (std::uint32_t k = 1, other = token; !named && k < running; ++k) {
    other = r_.delays_.token(other).newer;
    if (!are_alike(family.arcs[family.per].place.block, token, other))
      throw InputError(fmt::format("{} leaves open which of {} tokens fired; give its `token`", event_name(), running));
  }
  // Any of several clocks that are alike may be the one. If they tie, each of them fires in turn.
  if (!named && !family.law.form->can_tie()) functional() += std::log(running);
  return r_.delays_.clock_of(r_.world_, token, delay);
}

void LogFollower::fire(Instance instance, std::uint32_t own_token, std::int64_t number) {
  named_token_ = own_token == none && pool_named_by(instance) != none ? number : -1;
  r_.fire_instance(instance, own_token);
}

void LogFollower::fire_listed() {
  const Instance instance = upcoming();
  const Family& family = net_.families[instance.family];
  if (!is_enabled(family, r_.state(), instance.row) || family.timing == Timing::immediate)
    throw Impossible{fmt::format("{} is not enabled", event_name())};
  r_.drifts_.accrue_timed(r_.world_);
  std::uint32_t token = none;
  if (family.timing == Timing::hazard) {
    Drifts::add_jump(r_.world_, instance);
  } else if (family.timing == Timing::delay) {
    const std::uint32_t clock = clock_that_fired(instance, log_->token_of(next_));
    token = r_.delays_.token_of(clock);
    r_.delays_.spend(r_.world_, clock, keeps_token(family, instance.row));
  } else {
    const std::uint32_t gate = plan_.families[instance.family].first_gate + instance.row;
    if (r_.gates_.due(gate) == 0) throw Impossible{fmt::format("{} is not at one of its times", event_name())};
    r_.gates_.keep(gate);
  }
  fire(instance, token, log_->token_of(next_));
  if (functional() == -infinity) require_possible(event_name());
  ++next_;
  settle();
}

}  // namespace clockrace
