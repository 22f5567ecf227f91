// The job of taking a filter's particles to their next pause, and weighing them there.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>
#include <clockrace/runtime/filter/cohort_weigher.hpp>
#include <clockrace/runtime/filter/particles.hpp>
#include <clockrace/runtime/filter/requests.hpp>
#include <clockrace/systems/firing/start.hpp>

namespace clockrace {

struct Propagation {
  const FilterRequest& request;
  std::span<const double> swept;
  std::size_t pause;
  std::span<const double> steps;  // of a swarm: the sds of this pause's
  const Particles& from;
  std::span<const std::uint32_t> parents;
  Particles& to;
  std::span<double> log_weights;
};

// Why some particles weigh nothing.
struct Losses {
  std::optional<DatumId> datum;  // the last that ruled one out
  std::uint64_t failures = 0, cut_short = 0;
  std::optional<Failure> first_failure;

  void add(const Losses& other);
};

// One for each worker.
class Propagator final : Job {
 public:
  Propagator(const Net& net, const DriverPlan& plan, const Timeline& timeline, const std::vector<BatchPlan>& weighing);

  // The particles' own numbers are the origins of their changes, and then any normals.
  std::size_t origins() const { return observer_.origins(); }
  Losses run(const Propagation& propagation, std::size_t first, std::size_t last);

 private:
  struct Seat {
    std::size_t particle = 0, visit = 0;
  };

  bool fill(std::size_t lane) override;
  void reach(LaneMask lanes) override;
  void stop(std::size_t lane, double time) override;
  void fail(std::size_t lane, const PathFailure& failure) override;
  bool goes_on() override;

  void start(std::size_t lane, std::size_t particle);
  bool resume(std::size_t lane, std::size_t particle);
  std::span<const double> perturb(std::size_t particle, const double* normals);
  bool carry(std::size_t first, std::size_t count);
  void store(std::size_t particle, ReplicateState& replicate, bool has_stopped);
  void weigh(std::size_t first, std::size_t last);
  void weigh_alone(std::size_t particle);
  bool cut_short_if_long(std::size_t lane);
  void lose(std::size_t particle, const PathFailure& failure, double time);

  const Net& net_;
  const Timeline& timeline_;
  std::unique_ptr<Driver> driver_;
  Starter starter_;
  Observer observer_;
  CohortWeigher weigher_;
  std::size_t lanes_;
  Variates variates_;

  const Propagation* work_ = nullptr;
  std::size_t next_ = 0, last_ = 0;               // particles
  std::size_t first_visit_ = 0, last_visit_ = 0;  // the pause is the last
  std::array<Seat, most_lanes> seats_{};
  ReplicateState saved_, plain_;
  std::vector<double> targets_, scratch_;
  Losses losses_;
};

}  // namespace clockrace
