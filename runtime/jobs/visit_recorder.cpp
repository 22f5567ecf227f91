#include <clockrace/runtime/jobs/visit_recorder.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/runtime/jobs/block_job.hpp>
#include <clockrace/runtime/jobs/outcome_writer.hpp>
#include <clockrace/runtime/jobs/tally_writer.hpp>
#include <clockrace/systems/expression/derived.hpp>
#include <clockrace/systems/observations/observer.hpp>
#include <clockrace/systems/random.hpp>

#include <utility>

namespace clockrace {
namespace {

class VisitRecorder final : public BlockJob {
 public:
  VisitRecorder(const Net& net, const DriverPlan& driver, const SamplePlan& samples, const Timeline& timeline,
                const FittedPaths* fitted)
      : BlockJob(net, driver),
        timeline_(timeline),
        fitted_(fitted),
        writer_(net, samples),
        outcomes_(net, samples.outcomes),
        observer_(net),
        seats_(driver.lanes()),
        followers_(derived_parameters(net, uses::swept)) {
    if (!net.layout.tallies.empty()) tallies_.emplace(net.layout);
    for (const std::uint32_t id : derived_recorded(net))
      for (std::uint32_t k = 0; net.derived[id].accumulates() && k < net.derived[id].slots(); ++k)
        accumulated_.push_back(net.derived[id].first + k);
  }

  bool run(const BlockRequest& request, ResultBlock& block) override {
    for (Seat& seat : seats_) seat.is_paused = false;
    writer_.begin(block);
    if (tallies_) tallies_->begin(block);
    const bool finished = BlockJob::run(request, block);
    writer_.flush();
    if (tallies_) tallies_->flush();
    return finished;
  }

 private:
  struct Seat {
    std::size_t visit = 0, samples = 0;  // the next, and how many are stored
    std::vector<double> origins, batch_totals;
    Variates variates;  // of the observations
    TallySheet* tallies = nullptr;

    const FittedPath* repeated = nullptr;  // until its last pause
    std::size_t pauses = 0;                // that it has passed
    bool is_paused = false;
    ReplicateState paused;
  };

  Seat& own(std::size_t lane) { return seats_[driver_->seat(lane)]; }
  std::uint64_t scenario_of(std::uint64_t path) const { return path / net_.layout.replicates; }
  std::uint32_t fit_of(std::uint64_t path) const { return fitted_->shares.fit_of[scenario_of(path)]; }
  const FittedPath& fitted_path(std::uint64_t path) const {
    return fitted_->paths[fit_of(path)][path % net_.layout.replicates];
  }

  bool make_slots(Starter& starter, std::uint64_t path) override {
    if (!fitted_) return BlockJob::make_slots(starter, path);
    std::vector<double> swept = swept_values(net_, scenario_of(path));
    const std::uint32_t fit = fit_of(path);
    for (std::size_t k = 0; k < swept.size(); ++k)
      if (fitted_->shares.is_foreseen[fit][k]) swept[k] = net_.layout.swept[k].values[fitted_->shares.fitted[fit]];
    const FittedPath& fitted = fitted_path(path);
    starter.start(particle_address(fitted.filter_seed, 0, fitted.lineage.particles[0]), swept, fitted.normals);
    return true;
  }

  bool fill(std::size_t lane) override {
    Seat& seat = own(lane);
    if (std::exchange(seat.is_paused, false)) {
      driver_->resume(lane, seat.paused, address_in(lane), timeline_.visits[seat.visit].time, seat.tallies);
      return true;
    }
    if (!next_path(lane)) return false;
    const std::uint64_t path = block_->first + path_in(lane);
    PathStart start = path_start(lane, timeline_.visits[0].time);
    seat.visit = seat.samples = seat.pauses = 0;
    seat.batch_totals.clear();
    seat.repeated = fitted_ ? &fitted_path(path) : nullptr;
    if (fitted_) start.address.scenario = fitted_->shares.fitted[fit_of(path)];
    seat.variates.seed(derive_stream(start.address, Purpose::observation));
    start.address = address_in(lane);
    start.tallies = seat.tallies = tallies_ ? &tallies_->start_path(driver_->seat(lane)) : nullptr;
    seat.origins.resize(observer_.origins());
    slots_ = start.slots;
    observer_.begin({slots_.data()}, seat.origins.data());
    writer_.start_path(start.slots, driver_->seat(lane));
    driver_->start(lane, start);
    return true;
  }

  StreamAddress address_in(std::size_t lane) {
    const Seat& seat = own(lane);
    if (!seat.repeated) return path_start(lane, 0).address;
    return particle_address(seat.repeated->filter_seed, seat.pauses, seat.repeated->lineage.particles[seat.pauses]);
  }

  void reach(LaneMask lanes) override {
    for_each_lane(lanes, [&](std::size_t lane) { driver_->guarded(lane, [&] { pass_visits(lane); }); });
  }

  void pass_visits(std::size_t lane) {
    Seat& seat = own(lane);
    const double next_change = driver_->next_changes()[lane];
    while (seat.visit < timeline_.visits.size() && timeline_.visits[seat.visit].time < next_change) {
      const Visit& visit = timeline_.visits[seat.visit];
      if (seat.repeated && seat.visit == timeline_.pauses.back()) return begin_forecast(lane, visit);
      record(lane, visit.time);
      if (seat.repeated && visit.pause != none) return pause(lane, visit.time);
    }
    if (seat.visit == timeline_.visits.size()) return finish(lane, Status::reached_until, net_.until());
    driver_->targets()[lane] = timeline_.visits[seat.visit].time;
  }

  void pause(std::size_t lane, double time) {
    Seat& seat = own(lane);
    driver_->close(lane, time, Status::reached_until);
    driver_->save(lane, time, seat.paused);
    ++seat.pauses;
    seat.is_paused = true;
    driver_->release(lane);
  }

  // The visit is recorded once the path has resumed, with its own scenario's values.
  void begin_forecast(std::size_t lane, const Visit& visit) {
    Seat& seat = own(lane);
    check_repetition(lane, visit, visit.time);
    pause(lane, visit.time);
    take_own_values(lane, {seat.paused.slots.data()});
  }

  void take_own_values(std::size_t lane, State state) {
    own(lane).repeated = nullptr;
    const std::uint64_t path = block_->first + path_in(lane);
    const std::vector<double> swept = swept_values(net_, scenario_of(path));
    for (std::size_t k = 0; k < swept.size(); ++k)
      if (fitted_->shares.is_foreseen[fit_of(path)][k]) state[net_.swept_slots[k]] = swept[k];
    refresh(net_, followers_, state);
  }

  // The steps of a solver may differ with what is scheduled after the data, and so its last digits.
  void check_repetition(std::size_t lane, const Visit& visit, double as_of) {
    std::vector<double> origins = own(lane).origins;
    const double found = observer_.weigh(visit, copy_of(lane, as_of, visit.time), origins.data());
    const double expected = own(lane).repeated->lineage.last_log_weight;
    if (net_.method != Method::ode && !(std::abs(found - expected) <= 1e-9 * (1 + std::abs(expected))))
      throw PathFailure(Status::bad_value,
                        "the path differs from the one that the filter found; were parts of the fit "
                        "run by different builds, or on different kinds of processor?");
  }

  State copy_of(std::size_t lane, double as_of, double time) {
    const State state = driver_->state(lane);
    for (std::size_t slot = 0; slot < slots_.size(); ++slot) slots_[slot] = state[slot];
    if (!accumulated_.empty()) {
      state[slot::time] = as_of;
      driver_->read_accumulated(lane, as_of);
      state[slot::time] = slots_[slot::time];
      for (const std::uint32_t slot : accumulated_) std::swap(slots_[slot], state[slot]);
    }
    slots_[slot::time] = time;
    return {slots_.data()};
  }

  // Records the lane's next visit. A path that has stopped stays as it was then.
  void record(std::size_t lane, double as_of) {
    Seat& seat = own(lane);
    poll_interrupt(seat.visit);
    const Visit& visit = timeline_.visits[seat.visit++];
    const State state = copy_of(lane, as_of, visit.time);
    if (visit.sample != none) {
      const std::size_t sample = path_in(lane) * net_.layout.times.size() + seat.samples++;
      writer_.write(*driver_, lane, as_of, sample, sample + 1);
      for (const Observation& observation : net_.observations)
        if (observation.recorded != none)
          observer_.draw(observation, state, seat.origins.data(), seat.variates,
                         &block_->paths[observation.recorded][sample * observation.variable.elements]);
    }
    observer_.pass(visit, state, seat.origins.data());
    if (visit.batch != none)
      outcomes_.write_batch(state, seat.tallies, visit.batch, seat.batch_totals, *block_, path_in(lane));
  }

  void stop(std::size_t lane, double time) override {
    const Seat& seat = own(lane);
    while (seat.visit < timeline_.visits.size()) {
      if (seat.repeated && seat.visit == timeline_.pauses.back()) {
        check_repetition(lane, timeline_.visits[seat.visit], time);
        take_own_values(lane, driver_->state(lane));
      }
      record(lane, time);
    }
    finish(lane, Status::stopped, time);
  }

  void finish(std::size_t lane, Status status, double time) {
    const std::size_t path = path_in(lane);
    if (!net_.outcomes.empty()) outcomes_.write(*driver_, lane, time, *block_, path);
    driver_->close(lane, time, status);
    if (net_.functionals > 0) record_functionals(net_, driver_->state(lane), *block_, path);
    if (tallies_) tallies_->finish_path(driver_->seat(lane), path);
    if (fitted_) {
      block_->extras.end()[-2][path] = fitted_path(block_->first + path).chain;
      block_->extras.back()[path] = fitted_path(block_->first + path).log_likelihood;
    }
    end_path(path, status, time, events(lane));
    driver_->release(lane);
  }

  void fail(std::size_t lane, const PathFailure& failure) override {
    writer_.flush();
    fail_path(path_in(lane), failure, driver_->state(lane)[slot::time], events(lane), own(lane).samples);
  }

  const Timeline& timeline_;
  const FittedPaths* fitted_;
  SampleWriter writer_;
  OutcomeWriter outcomes_;
  std::optional<TallyWriter> tallies_;
  Observer observer_;
  std::vector<Seat> seats_;
  std::vector<std::uint32_t> followers_;    // the derived values that follow swept parameters
  std::vector<std::uint32_t> accumulated_;  // slots
  std::vector<double> slots_;               // scratch
};

}  // namespace

std::unique_ptr<Worker> make_visit_recorder(const Net& net, const DriverPlan& driver, const SamplePlan& samples,
                                            const Timeline& timeline, const FittedPaths* fitted) {
  return std::make_unique<VisitRecorder>(net, driver, samples, timeline, fitted);
}

}  // namespace clockrace
