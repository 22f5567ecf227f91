#include <clockrace/runtime/filter/propagator.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/random.hpp>

#include <fmt/format.h>

#include <utility>

namespace clockrace {

void Losses::add(const Losses& other) {
  datum = std::max(datum, other.datum);
  failures += other.failures;
  if (other.first_failure && (!first_failure || other.first_failure->path < first_failure->path))
    first_failure = other.first_failure;
}

Propagator::Propagator(const Net& net, const DriverPlan& plan, const Timeline& timeline)
    : net_(net),
      timeline_(timeline),
      driver_(plan.make_driver()),
      starter_(net),
      observer_(net),
      plain_{.slots = net.initial, .is_initial = false} {}

Losses Propagator::run(const Propagation& propagation, std::size_t first, std::size_t last) {
  work_ = &propagation;
  next_ = first;
  last_ = last;
  first_visit_ = propagation.pause == 0 ? 0 : timeline_.pauses[propagation.pause - 1] + 1;
  last_visit_ = timeline_.pauses[propagation.pause];
  driver_->run(*this, last - first);
  return std::exchange(losses_, {});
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
    if (replicate != &plain_) replicate = &(saved_ = *replicate);
    starter_.prior().change(perturb(particle, work.from.own(parent) + origins()),
                            {(replicate == &plain_ ? plain_ : saved_).slots.data()});
  }
  if (work.from.has_stopped(parent)) {
    weigh(particle, plain_, true);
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
    driver_->guarded(lane, [&] {
      driver_->close(lane, pause, Status::reached_until);
      driver_->save(lane, pause, saved_);
      weigh(own.particle, saved_, false);
      driver_->release(lane);
    });
  });
}

void Propagator::stop(std::size_t lane, double time) {
  driver_->save(lane, time, saved_);
  weigh(seats_[driver_->seat(lane)].particle, saved_, true);
  driver_->release(lane);
}

inline void Propagator::weigh(std::size_t particle, ReplicateState& replicate, bool has_stopped) {
  const Visit& visit = timeline_.visits[last_visit_];
  replicate.slots[slot::time] = visit.time;
  try {
    const double log_weight = observer_.weigh(visit, {replicate.slots.data()}, work_->to.own(particle));
    work_->log_weights[particle] = log_weight;
    if (log_weight == -infinity) losses_.datum = std::max(losses_.datum, std::optional(observer_.impossible()));
    work_->to.store(particle, replicate, has_stopped);
  } catch (const PathFailure& failure) {
    lose(particle, failure, visit.time);
  }
}

void Propagator::fail(std::size_t lane, const PathFailure& failure) {
  lose(seats_[driver_->seat(lane)].particle, failure, driver_->state(lane)[slot::time]);
}

void Propagator::lose(std::size_t particle, const PathFailure& failure, double time) {
  work_->log_weights[particle] = NAN;
  ++losses_.failures;
  if (!losses_.first_failure || particle < losses_.first_failure->path)
    losses_.first_failure = Failure{particle, fmt::format("{}, at time {} in a particle", failure.what(), time)};
}

bool Propagator::goes_on() {
  poll_interrupt();
  return true;
}

}  // namespace clockrace
