#include <clockrace/runtime/filter/propagator.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/random.hpp>

#include <fmt/format.h>

#include <utility>

namespace clockrace {

void Losses::add(const Losses& other) {
  datum = std::max(datum, other.datum);
  failures += other.failures;
  cut_short += other.cut_short;
  if (other.first_failure && (!first_failure || other.first_failure->path < first_failure->path))
    first_failure = other.first_failure;
}

Propagator::Propagator(const Net& net, const DriverPlan& plan, const Timeline& timeline,
                       const std::vector<BatchPlan>& weighing)
    : net_(net),
      timeline_(timeline),
      driver_(plan.make_driver()),
      starter_(net),
      observer_(net),
      weigher_(net, weighing, observer_),
      lanes_(plan.lanes()),
      plain_{.slots = net.initial, .is_initial = false} {}

Losses Propagator::run(const Propagation& propagation, std::size_t first, std::size_t last) {
  work_ = &propagation;
  first_visit_ = propagation.pause == 0 ? 0 : timeline_.pauses[propagation.pause - 1] + 1;
  last_visit_ = timeline_.pauses[propagation.pause];
  targets_.clear();
  for (std::size_t visit = first_visit_; visit <= last_visit_; ++visit)
    targets_.push_back(timeline_.visits[visit].time);
  std::fill(&propagation.log_weights[first], propagation.log_weights.data() + last, 0);
  while (first < last && carry(first, std::min(lanes_, last - first))) {
    weigh(first, std::min(first + lanes_, last));
    first += lanes_;
    poll_interrupt();
  }
  if (first < last) {
    next_ = first;
    last_ = last;
    driver_->run(*this, last - first);
    weigh(first, last);
  }
  return std::exchange(losses_, {});
}

bool Propagator::carry(std::size_t first, std::size_t count) {
  const Propagation& work = *work_;
  if (work.pause == 0 || !work.steps.empty() || !net_.shortcuts.has(Shortcut::cohorts)) return false;
  std::array<const double*, most_lanes> from;
  for (std::size_t lane = 0; lane < count; ++lane) {
    if (!work.from.is_plain(work.parents[first + lane])) return false;
    from[lane] = work.from.row(work.parents[first + lane]);
    seats_[lane].particle = first + lane;
  }
  double* to = work.to.make_plain(first, count);
  const std::size_t stride = work.to.stride();
  if (!driver_->carry(
          *this, {{from.data(), count}, to, stride, particle_address(work.request.seed, work.pause, first), targets_}))
    return false;
  for (std::size_t k = stride - origins(); k < stride; ++k)
    for (std::size_t lane = 0; lane < count; ++lane) to[lane * stride + k] = from[lane][k];
  return true;
}

bool Propagator::fill(std::size_t lane) {
  while (next_ < last_) {
    const std::size_t particle = next_++;
    seats_[driver_->seat(lane)] = {particle, first_visit_};
    if (work_->pause == 0) {
      start(lane, particle);
      return true;
    }
    if (resume(lane, particle)) return true;
  }
  return false;
}

std::span<const double> Propagator::perturb(std::size_t particle, const double* normals) {
  const std::span<double> own(work_->to.own(particle) + origins(), work_->steps.size());
  variates_.seed(derive_stream(particle_address(work_->request.seed, work_->pause, particle), Purpose::filter));
  for (std::size_t k = 0; k < own.size(); ++k) own[k] = normals[k] + work_->steps[k] * variates_.normal();
  return own;
}

void Propagator::start(std::size_t lane, std::size_t particle) {
  const FilterRequest& request = work_->request;
  const StreamAddress address = particle_address(request.seed, 0, particle);
  const std::span<const double> normals =
      request.swarm.empty() ? request.normals : perturb(particle, &request.swarm[particle * request.steps.size()]);
  driver_->state(lane)[slot::time] = 0;  // which a failure names
  starter_.start(address, work_->swept, normals);
  if (origins() > 0) {
    scratch_ = starter_.values();
    observer_.begin({scratch_.data()}, work_->to.own(particle));
  }
  driver_->start(lane, {starter_.values(), address, timeline_.visits[0].time});
}

// Returns whether the lane has a replicate to run.
bool Propagator::resume(std::size_t lane, std::size_t particle) {
  const Propagation& work = *work_;
  const std::size_t parent = work.parents[particle];
  const ReplicateState* replicate = &work.from.load(parent, plain_);
  std::copy_n(work.from.own(parent), origins(), work.to.own(particle));
  if (!work.steps.empty()) {
    ReplicateState& copy = replicate == &plain_ ? plain_ : saved_;
    if (replicate != &copy) copy = *replicate;
    starter_.prior().change(perturb(particle, work.from.own(parent) + origins()), {copy.slots.data()});
    replicate = &copy;
  }
  if (work.from.has_stopped(parent)) {
    store(particle, plain_, true);
    return false;
  }
  driver_->resume(lane, *replicate, particle_address(work.request.seed, work.pause, particle),
                  timeline_.visits[first_visit_].time);
  return true;
}

void Propagator::reach(LaneMask lanes) {
  const double pause = timeline_.visits[last_visit_].time;
  for_each_lane(lanes, [&](std::size_t lane) {
    Seat& own = seats_[driver_->seat(lane)];
    const double next_change = driver_->next_changes()[lane];
    if (next_change <= pause) {
      while (timeline_.visits[own.visit].time < next_change) ++own.visit;
      driver_->targets()[lane] = timeline_.visits[own.visit].time;
      return;
    }
    if (cut_short_if_long(lane)) return;
    driver_->guarded(lane, [&] {
      driver_->close(lane, pause, Status::reached_until);
      driver_->save(lane, pause, saved_);
      store(own.particle, saved_, false);
      driver_->release(lane);
    });
  });
}

void Propagator::stop(std::size_t lane, double time) {
  if (cut_short_if_long(lane)) return;
  driver_->save(lane, time, saved_);
  store(seats_[driver_->seat(lane)].particle, saved_, true);
  driver_->release(lane);
}

void Propagator::store(std::size_t particle, ReplicateState& replicate, bool has_stopped) {
  replicate.slots[slot::time] = targets_.back();
  work_->to.store(particle, replicate, has_stopped);
}

// Those that have failed or are cut short have NaN as their log weights.
void Propagator::weigh(std::size_t first, std::size_t last) {
  const Propagation& work = *work_;
  std::array<const double*, most_lanes> slots;
  for (std::size_t count = 0; first < last; first += count) {
    for (count = 0; count < std::min(weigher_.width(), last - first) && !std::isnan(work.log_weights[first + count]);
         ++count)
      slots[count] = work.to.slots(first + count);
    if (count > 1 && weigher_.weigh(timeline_.visits[last_visit_], {slots.data(), count}, work.to.own(first),
                                    work.to.stride(), &work.log_weights[first], losses_.datum))
      continue;
    const bool has_failed = count == 0 && std::isnan(work.log_weights[first]);
    count = std::max<std::size_t>(count, 1);
    for (std::size_t k = 0; k < count && !has_failed; ++k) weigh_alone(first + k);
  }
}

void Propagator::weigh_alone(std::size_t particle) {
  const Visit& visit = timeline_.visits[last_visit_];
  try {
    const double log_weight = observer_.weigh(visit, {work_->to.slots(particle)}, work_->to.own(particle));
    work_->log_weights[particle] = log_weight;
    if (log_weight == -infinity) losses_.datum = std::max(losses_.datum, std::optional(observer_.impossible()));
  } catch (const PathFailure& failure) {
    lose(particle, failure, visit.time);
  }
}

void Propagator::fail(std::size_t lane, const PathFailure& failure) {
  if (!cut_short_if_long(lane)) lose(seats_[driver_->seat(lane)].particle, failure, driver_->state(lane)[slot::time]);
}

// Events only grow, so it makes no difference how soon this is noticed.
bool Propagator::cut_short_if_long(std::size_t lane) {
  if (work_->request.most_events == infinity || driver_->events(lane) <= work_->request.most_events) return false;
  work_->log_weights[seats_[driver_->seat(lane)].particle] = NAN;
  ++losses_.cut_short;
  driver_->release(lane);
  return true;
}

void Propagator::lose(std::size_t particle, const PathFailure& failure, double time) {
  work_->log_weights[particle] = NAN;
  ++losses_.failures;
  if (!losses_.first_failure || particle < losses_.first_failure->path)
    losses_.first_failure = Failure{particle, fmt::format("{}, at time {} in a particle", failure.what(), time)};
}

bool Propagator::goes_on() {
  poll_interrupt();
  if (work_->request.most_events < infinity)
    for_each_lane(driver_->live(), [&](std::size_t lane) { cut_short_if_long(lane); });
  return true;
}

}  // namespace clockrace
