// What every driver on lanes does alike: it fills a block, one path in each lane at a time.
#pragma once

#include <clockrace/runtime/drivers/rows/lane_observer.hpp>
#include <clockrace/runtime/study/path_probe.hpp>
#include <clockrace/runtime/study/simulator.hpp>
#include <clockrace/systems/firing/start.hpp>
#include <clockrace/systems/messages/failure.hpp>
#include <clockrace/systems/random.hpp>

#include <cmath>
#include <utility>

namespace clockrace {

// A lane takes the block's next path as soon as its own has ended, and the table narrows when none are left. The driver
// derives from this, and has:
//   add_seats(count)      makes room for what `count` replicates keep outside the rows
//   start(lane, address)  begins a path, whose slots are set
//   step()                moves every live lane on
//   park(lane)            makes an empty lane, which goes on computing, harmless
template <class Driver>
class LaneRunner : public Worker {
 public:
  bool run(const BlockRequest& request, ResultBlock& block) final {
    request_ = &request;
    block_ = &block;
    next_path_ = 0;
    table_.reset(block.count < fewest_lanes_ ? 1 : std::min(block.count, most_lanes_));
    observer_.begin(block);
    driver().add_seats(table_.width());
    live_ = 0;
    vacant_ = first_lanes(table_.width());
    for (std::size_t lane = 0; lane < table_.width(); ++lane) lanes_[lane].seat = lane;
    for (;;) {
      if (vacant_) fill_vacant();
      if (!live_ || (!block.failures.empty() && !request.keep_going)) break;
      driver().step();
      if (cancelled()) return false;
      if (request.probe && request.probe->asked()) [[unlikely]]
        answer_probe();
    }
    observer_.flush();
    return true;
  }

  bool fills_runs() const final { return observer_.fills_runs(); }

 protected:
  using Lane = LaneCursor;

  // `events` is the row that counts firings.
  LaneRunner(const Net& net, const RowLayout& layout, const ObserverPlan& observer, std::size_t lanes, Row events)
      : net_(net),
        table_(layout),
        observer_(net, observer),
        times_(net.layout.times),
        starter_(net),
        most_lanes_(lanes),
        events_(events) {
    times_.push_back(infinity);
  }

  double& at(Row row, std::size_t lane) { return table_.at(row, lane); }

  bool cancelled() const { return request_->cancel && request_->cancel->load(std::memory_order_relaxed); }

  // Runs scalar code for a lane. If it fails, the path ends at the lane's time.
  template <class Code>
  void guarded(std::size_t lane, Code code) {
    try {
      code();
    } catch (const PathFailure& failure) {
      fail(lane, failure);
    }
  }

  [[gnu::noinline]] void fail(std::size_t lane, const PathFailure& failure) {
    observer_.flush();
    record_failure(net_, *block_, lanes_[lane].path, failure, at(slot::time, lane), lanes_[lane].sample);
    end(lane, failure.status, at(slot::time, lane));
  }

  // The same for each of these lanes that is live.
  template <class Code>
  void for_each_live(LaneMask lanes, Code code) {
    for_each_lane(lanes & live_, [&](std::size_t lane) { guarded(lane, [&] { code(lane); }); });
  }

  void end(std::size_t lane, Status status, double time) {
    const std::size_t path = lanes_[lane].path;
    block_->status[path] = status;
    block_->end_time[path] = time;
    block_->events[path] = static_cast<std::int64_t>(std::fmin(at(events_, lane), 0x1p62));
    live_ &= ~(LaneMask{1} << lane);
    vacant_ |= LaneMask{1} << lane;
    request_->count_path();
  }

  // Starts one of the lane's generators, in the four rows from `first`.
  void seed_rows(Row first, std::size_t lane, const StreamAddress& address, std::uint64_t which = 0) {
    const Stream stream = derive_stream(address, Purpose::race, which);
    for (Row word = 0; word < stream.size(); ++word) at(first + word, lane) = std::bit_cast<double>(stream[word]);
  }

  const Net& net_;
  LaneTable table_;
  LaneObserver observer_;
  std::vector<double> times_;  // ends with infinity
  std::array<Lane, most_lanes> lanes_{};
  LaneMask live_ = 0;
  ResultBlock* block_ = nullptr;
  std::size_t fewest_lanes_ = 1;  // a block of fewer paths runs them one by one

 private:
  Driver& driver() { return static_cast<Driver&>(*this); }

  [[gnu::noinline]] void answer_probe() {
    std::optional<std::size_t> oldest;
    for_each_lane(live_, [&](std::size_t lane) {
      if (!oldest || lanes_[lane].path < lanes_[*oldest].path) oldest = lane;
    });
    if (!oldest) return;
    const State state = table_.state(*oldest);
    request_->probe->answer({block_->first + lanes_[*oldest].path, state[slot::time], state[events_]},
                            [&] { return growth_of(net_, state, starter_.values()); });
  }

  void fill_vacant() {
    observer_.log().flush();
    while (vacant_ && next_path_ < block_->count && (block_->failures.empty() || request_->keep_going)) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(vacant_));
      vacant_ &= vacant_ - 1;
      live_ |= LaneMask{1} << lane;
      guarded(lane, [&] { start_path(lane, next_path_++); });
    }
    if (!vacant_) return;
    if (live_ && lane_kernels(std::popcount(live_)).width < table_.width()) {
      table_.narrow(live_);
      std::size_t to = 0;
      for_each_lane(live_, [&](std::size_t from) { lanes_[to++] = lanes_[from]; });
      live_ = first_lanes(to);
      vacant_ = first_lanes(table_.width()) & ~live_;
    }
    for_each_lane(std::exchange(vacant_, 0), [&](std::size_t lane) { driver().park(lane); });
  }

  void start_path(std::size_t lane, std::size_t path) {
    lanes_[lane] = {0, path * (times_.size() - 1), path, lanes_[lane].seat};
    const State state = table_.state(lane);
    state[slot::time] = state[events_] = 0;
    starter_.start(request_->seed, block_->first + path);
    starter_.record_draws(*block_, path);
    for (std::size_t slot = 0; slot < net_.initial.size(); ++slot) state[slot] = starter_.values()[slot];
    observer_.start(state, lanes_[lane].seat);
    driver().start(lane, address_of(net_, request_->seed, block_->first + path));
  }

  Starter starter_;
  std::size_t most_lanes_;
  Row events_;
  LaneMask vacant_ = 0;
  const BlockRequest* request_ = nullptr;
  std::size_t next_path_ = 0;
};

}  // namespace clockrace
