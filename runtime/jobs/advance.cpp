#include <clockrace/runtime/jobs/advance.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/firing/start.hpp>

namespace clockrace {
namespace {

class AdvanceJob final : public Job {
 public:
  AdvanceJob(const Net& net, Driver& driver, const Advance& advance, std::size_t first, std::size_t last)
      : net_(net), driver_(driver), advance_(advance), next_(first), last_(last) {}

  std::optional<Failure> failure;

 private:
  std::size_t& replicate_in(std::size_t lane) { return replicates_[driver_.seat(lane)]; }

  bool fill(std::size_t lane) override {
    for (; next_ < last_ && advance_.from[next_].has_stopped; ++next_) advance_.to[next_] = advance_.from[next_];
    if (next_ == last_ || failure) return false;
    const std::size_t replicate = replicate_in(lane) = next_++;
    driver_.resume(lane, advance_.from[replicate], address_of(net_, advance_.seed, replicate), advance_.time);
    return true;
  }

  void pause(std::size_t lane, double time, Status status) {
    ReplicateState& saved = advance_.to[replicate_in(lane)];
    driver_.close(lane, time, status);
    driver_.save(lane, time, saved);
    saved.has_stopped = status == Status::stopped;
    driver_.release(lane);
  }

  void reach(LaneMask lanes) override {
    for_each_lane(lanes, [&](std::size_t lane) {
      driver_.guarded(lane, [&] { pause(lane, advance_.time, Status::reached_until); });
    });
  }

  void stop(std::size_t lane, double time) override { pause(lane, time, Status::stopped); }

  void fail(std::size_t lane, const PathFailure& cause) override {
    const std::size_t replicate = replicate_in(lane);
    if (failure && failure->path < replicate) return;
    failure = Failure{replicate, failure_text(net_, cause, replicate, driver_.state(lane)[slot::time])};
  }

  bool goes_on() override {
    poll_interrupt();
    return true;
  }

  const Net& net_;
  Driver& driver_;
  const Advance& advance_;
  std::size_t next_, last_;
  std::array<std::size_t, most_lanes> replicates_{};  // by seat
};

}  // namespace

std::optional<Failure> advance_replicates(const Net& net, Driver& driver, const Advance& advance, std::size_t first,
                                          std::size_t last) {
  AdvanceJob job(net, driver, advance, first, last);
  driver.run(job, last - first);
  return job.failure;
}

}  // namespace clockrace
