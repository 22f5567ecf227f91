#include <clockrace/runtime/jobs/recorder.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/jobs/block_job.hpp>
#include <clockrace/runtime/jobs/outcome_writer.hpp>
#include <clockrace/runtime/jobs/tally_writer.hpp>

namespace clockrace {
namespace {

class Recorder final : public BlockJob {
 public:
  Recorder(const Net& net, const DriverPlan& driver, const SamplePlan& plan)
      : BlockJob(net, driver),
        plan_(plan),
        writer_(net, plan),
        outcomes_(net, plan.outcomes),
        times_(net.layout.times),
        samples_(times_.size()),
        samples_per_time_(samples_ > 1 ? 1 / times_[1] : 0) {
    times_.push_back(infinity);
    if (!net.layout.tallies.empty()) tallies_.emplace(net.layout);
  }

  bool run(const BlockRequest& request, ResultBlock& block) override {
    writer_.begin(block);
    if (tallies_) tallies_->begin(block);
    const auto is_scalar = [](const SamplePlan::Copied& place) { return place.elements == 1; };
    const bool only_scalars = !block.in_runs && plan_.computed.empty() && std::ranges::all_of(plan_.copied, is_scalar);
    scalars_ = only_scalars ? plan_.copied.size() : 0;
    const bool finished = BlockJob::run(request, block);
    writer_.flush();
    if (tallies_) tallies_->flush();
    return finished;
  }

  bool fills_runs() const override { return writer_.fills_runs(); }

 private:
  struct Cursor {
    std::size_t origin = 0;  // path * times
    std::size_t sample = 0;  // the next
  };

  Cursor& cursor(std::size_t lane) { return cursors_[driver_->seat(lane)]; }

  bool fill(std::size_t lane) override {
    if (!next_path(lane)) return false;
    PathStart start = path_start(lane, times_[0]);
    if (tallies_) start.tallies = &tallies_->start_path(driver_->seat(lane));
    cursor(lane) = {path_in(lane) * samples_, 0};
    writer_.start_path(start.slots, driver_->seat(lane));
    driver_->start(lane, start);
    return true;
  }

  void reach(LaneMask lanes) override {
    switch (scalars_) {
      case 1: lanes = store_scalars<1>(lanes); break;
      case 2: lanes = store_scalars<2>(lanes); break;
      case 3: lanes = store_scalars<3>(lanes); break;
      case 4: lanes = store_scalars<4>(lanes); break;
      default: break;
    }
    for_each_lane(lanes, [&](std::size_t lane) { driver_->guarded(lane, [&] { store_samples(lane); }); });
  }

  // The commonest case, with all that the lanes share in registers. It leaves the lanes whose paths end.
  template <std::size_t count>
  LaneMask store_scalars(LaneMask lanes) {
    std::array<const double*, count> rows;
    std::array<double*, count> columns;
    for (std::size_t k = 0; k < count; ++k) {
      rows[k] = &driver_->state(0)[plan_.copied[k].first_slot];
      columns[k] = writer_.column(plan_.copied[k].variable);
    }
    const Driver& driver = *driver_;
    const double *next_changes = driver.next_changes(), *times = times_.data(), until = times[samples_ - 1];
    double* targets = driver.targets();
    LaneMask ending = 0;
    for (; lanes != 0; lanes &= lanes - 1) {
      const auto lane = static_cast<std::size_t>(std::countr_zero(lanes));
      const double next_change = next_changes[lane];
      if (!(next_change <= until)) {
        ending |= lane_bit(lane);
        continue;
      }
      Cursor& own = cursors_[driver.seat(lane)];
      std::size_t sample = own.sample;
      const std::size_t origin = own.origin;
      do {
#pragma GCC unroll 4
        for (std::size_t k = 0; k < count; ++k) columns[k][origin + sample] = rows[k][lane];
      } while (times[++sample] < next_change);
      own.sample = sample;
      targets[lane] = times[sample];
    }
    return ending;
  }

  // How many sample times are below `time`, given that `passed` are.
  std::size_t samples_before(double time, std::size_t passed) const {
    // Times are most often evenly spaced, and a right guess takes no branch that depends on the time.
    const double steps = std::min(time * samples_per_time_, static_cast<double>(samples_ - 1));
    const std::size_t guess = steps > 0 ? static_cast<std::int64_t>(steps) : 0;
    if (times_[guess] < time && time <= times_[guess + 1]) return guess + 1;
    // The step doubles, so that passing one sample is cheap, and so is passing all that are left.
    std::size_t step = 1;
    for (; passed + step <= samples_ && times_[passed + step - 1] < time; step *= 2) passed += step;
    const double* first = times_.data() + passed;
    return std::lower_bound(first, first + std::min(step - 1, samples_ - passed), time) - times_.data();
  }

  [[gnu::always_inline]] void store_samples(std::size_t lane) {
    Cursor& own = cursor(lane);
    const std::size_t last = samples_before(driver_->next_changes()[lane], own.sample);
    while (own.sample < last) {
      if (plan_.reads_time) poll_interrupt(own.sample);
      const std::size_t end = plan_.reads_time ? own.sample + 1 : last;
      writer_.write(*driver_, lane, times_[own.sample], own.origin + own.sample, own.origin + end);
      own.sample = end;
    }
    driver_->targets()[lane] = times_[last];
    if (last == samples_) finish(lane, Status::reached_until, net_.until());
  }

  void stop(std::size_t lane, double time) override {
    Cursor& own = cursor(lane);
    writer_.write(*driver_, lane, time, own.origin + own.sample, own.origin + samples_);
    own.sample = samples_;
    finish(lane, Status::stopped, time);
  }

  void finish(std::size_t lane, Status status, double time) {
    if (!net_.outcomes.empty()) outcomes_.write(*driver_, lane, time, *block_, path_in(lane));
    driver_->close(lane, time, status);
    if (net_.functionals > 0) record_functionals(net_, driver_->state(lane), *block_, path_in(lane));
    if (tallies_) tallies_->finish_path(driver_->seat(lane), path_in(lane));
    end_path(path_in(lane), status, time, events(lane));
    driver_->release(lane);
  }

  void fail(std::size_t lane, const PathFailure& failure) override {
    writer_.flush();
    fail_path(path_in(lane), failure, driver_->state(lane)[slot::time], events(lane), cursor(lane).sample);
  }

  const SamplePlan& plan_;
  SampleWriter writer_;
  OutcomeWriter outcomes_;
  std::optional<TallyWriter> tallies_;
  std::vector<double> times_;  // ends with infinity
  std::size_t samples_;
  double samples_per_time_;
  std::size_t scalars_ = 0;  // the number of places, if they are all that is recorded and have no indices
  std::array<Cursor, most_lanes> cursors_{};
};

}  // namespace

std::unique_ptr<Worker> make_recorder(const Net& net, const DriverPlan& driver, const SamplePlan& samples) {
  return std::make_unique<Recorder>(net, driver, samples);
}

}  // namespace clockrace
