// What the jobs that fill a block of results do alike: they give its paths to a driver, and note how each ends.
#pragma once

#include <clockrace/runtime/drivers/driver.hpp>
#include <clockrace/runtime/study/simulator.hpp>
#include <clockrace/systems/firing/start.hpp>

namespace clockrace {

class BlockJob : public Worker, protected Job {
 public:
  bool run(const BlockRequest& request, ResultBlock& block) override;

 protected:
  BlockJob(const Net& net, const DriverPlan& plan) : net_(net), driver_(plan.make_driver()), starter_(net) {}

  // Gives the lane's seat the block's next path, and makes its slots. Returns false if none is left.
  bool next_path(std::size_t lane);
  // Says whether they may have changed.
  virtual bool make_slots(Starter& starter, std::uint64_t path) { return starter.start(request_->seed, path); }
  // Of the lane's path.
  PathStart path_start(std::size_t lane, double target) const {
    EventLog* log = block_->logs.empty() ? nullptr : &block_->logs[path_in(lane)];
    return {starter_.values(), address_of(net_, request_->seed, block_->first + path_in(lane)), target, log,
            same_slots_};
  }
  std::size_t path_in(std::size_t lane) const { return paths_[driver_->seat(lane)]; }
  void end_path(std::size_t path, Status status, double time, double events);
  // Also blanks its samples from `next_sample` on.
  void fail_path(std::size_t path, const PathFailure& failure, double time, double events, std::size_t next_sample = 0);
  // Of the path so far.
  virtual double events(std::size_t lane) { return driver_->events(lane); }

  const Net& net_;
  std::unique_ptr<Driver> driver_;
  ResultBlock* block_ = nullptr;

 private:
  bool goes_on() final;
  bool has_failed() const { return !block_->failures.empty() && !request_->keep_going; }
  void answer_probe();

  Starter starter_;
  const BlockRequest* request_ = nullptr;
  std::size_t next_path_ = 0;
  std::array<std::size_t, most_lanes> paths_{};  // by seat
  bool same_slots_ = false, cancelled_ = false;
};

}  // namespace clockrace
