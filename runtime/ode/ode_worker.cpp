#include <clockrace/runtime/ode/ode_worker.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

// The table has one lane, so its rows are consecutive numbers.
class OdeWorker final : public SteppedRunner<OdeWorker>, OdeFluxes {
 public:
  OdeWorker(const Net& net, const OdePlan& plan) : SteppedRunner(net, plan), plan_(plan), stepper_(plan.shape, *this) {}

 private:
  friend LaneRunner;

  double& row(Row which) { return table_.rows()[which]; }

  void scatter(const double* y) {
    for (const Row variable : plan_.variables) row(variable) = *y++;
  }

  const double* fluxes(const double* y) override {
    scatter(y);
    table_.run(plan_.find_fluxes);
    return &row(plan_.fluxes);
  }

  const double* partials(const double* y) override {
    scatter(y);
    table_.run(plan_.find_partials);
    return table_.rows() + plan_.partials;
  }

  void start(std::size_t lane, const StreamAddress& address) {
    for (const OdePlan::Integral& integral : plan_.integrals) row(integral.variable) = 0;
    peaks_.assign(plan_.flows.size(), 0);
    stepper_.restart();
    length_ = 1e-6 * net_.until();
    trigger_by_ = infinity;
    last_trigger_ = hasty_triggers_ = 0;
    begin_path(lane, address);
    if (live_) take_state();
  }

  void park(std::size_t) {}

  void step() {
    guarded(0, [&] { attempt(); });
  }

  // After the rows have changed behind the stepper's back.
  void take_state() {
    std::transform(plan_.variables.begin(), plan_.variables.end(), stepper_.values().begin(),
                   [&](Row variable) { return row(variable); });
    stepper_.moved();
    check_fluxes();
  }

  // Times closer than this are one; a jump in a hazard is then simply stepped over.
  double shortest() { return (stepper_.values()[0] + 1e-9 * net_.until()) * 1e-14; }
  // How closely the time of a trigger is found.
  double precision() { return (stepper_.values()[0] + 1e-3 * net_.until()) * 1e-10; }

  // Bisects towards a trigger, and halves a step in which something in t may hide.
  double next_length(double time) {
    const double left = row(plan_.barrier) - time;
    double length = std::min({std::max(length_, shortest()), left, net_.dt > 0 ? net_.dt : infinity});
    // A sliver of a step before the barrier would spoil a multistep formula's past.
    if (length < left && length > left / 2 && left > 4 * shortest()) length = left / 2;
    const double ahead = trigger_by_ - time;
    length = std::min(length, std::max(ahead / 2, precision()));
    for (; !plan_.find_steady.empty() && length > shortest(); length /= 2) {
      row(plan_.window_end) = time + length;
      table_.run(plan_.find_steady);
      if (row(plan_.steady) != 0) break;
    }
    return length;
  }

  // The first of some fractions of the step tried at which a trigger holds; 0 if there is none.
  double first_trigger() {
    if (!plan_.has_triggers) return 0;
    for (const double fraction : {0.25, 0.5, 0.75, 1.0}) {
      scatter(stepper_.within(fraction).data());
      table_.run(plan_.find_trigger);
      if (row(plan_.trigger) != 0) return fraction;
    }
    return 0;
  }

  // Between attempts, the rows hold the stepper's values.
  void attempt() {
    const double time = row(slot::time), length = next_length(time), error = stepper_.attempt(length);
    const bool accurate = error <= 1 || (length <= shortest() && error < infinity);
    const double trigger = accurate ? first_trigger() : 0;
    const double proposed = length * stepper_.growth(error);
    const bool cut = length < length_;
    if (!cut || !accurate) stepper_.account(accurate ? length : 0);
    length_ = cut && accurate ? std::max(length_, proposed) : proposed;
    if (!accurate && length <= shortest()) diagnose(time + length);
    if (!accurate || (trigger > 0 && length > precision())) {
      if (trigger > 0) trigger_by_ = time + trigger * length;
      return scatter(stepper_.values().data());
    }
    const double barrier = row(plan_.barrier);
    accept(length >= barrier - time ? barrier : std::min(time + length, barrier));
    if (trigger > 0) watch_haste();
    if (trigger > 0 || row(slot::time) >= trigger_by_) trigger_by_ = infinity;
    if (trigger == 0 && row(slot::time) < barrier) return;
    arrive(0);
    if (live_) take_state();
  }

  // A count that the solver's error has taken below 0 is put back. One that goes on falling from there is a failure.
  void accept(double time) {
    stepper_.accept();
    const std::span<double> y = stepper_.values();
    y[0] = time;
    std::vector<std::pair<std::size_t, double>> negative;
    for (const std::size_t k : plan_.counts)
      if (y[k] < 0) negative.emplace_back(k, std::exchange(y[k], 0));
    negative.empty() ? scatter(y.data()) : stepper_.moved();
    check_fluxes();
    for (const auto& [k, count] : negative)
      if (stepper_.slopes()[k] * net_.until() < -1e-6) fail_row(net_, plan_, plan_.variables[k], count);
    for (const OdePlan::Integral& integral : plan_.integrals) {
      const double integrand = row(integral.integrand);
      double& total = row(integral.slot);
      total = std::isfinite(integrand + total) ? row(integral.variable) : integrand + total;
    }
  }

  // A hazard that tends to 0 may pass it by the solver's error, which is small beside the most that it has been.
  void check_fluxes() {
    double total = 0;
    bool sound = true;
    for (Row j = 0; j < peaks_.size(); ++j) {
      const double hazard = row(plan_.fluxes + j);
      peaks_[j] = std::max(peaks_[j], hazard);
      sound &= hazard >= -1e-4 * peaks_[j] - 1e-9;
      total += hazard;
    }
    if (!sound || !(total <= net_.max_hazard)) check_hazards(net_, plan_, table_.state(0));
  }

  [[noreturn]] void diagnose(double ahead) {
    scatter(stepper_.values().data());
    row(slot::time) = ahead;
    fail_hazard(net_, check_hazards(net_, plan_, table_.state(0)), 0);
  }

  // An immediate that is ready again as soon as it has fired would hold the time still.
  void watch_haste() {
    constexpr double most_hasty = 1000;
    const double gap = row(slot::time) - std::exchange(last_trigger_, row(slot::time));
    hasty_triggers_ = gap < 10 * precision() ? hasty_triggers_ + 1 : 0;
    if (hasty_triggers_ > most_hasty) fail_endless_instant(net_, instant_.last_fired());
  }

  const OdePlan& plan_;
  OdeStepper stepper_;
  std::vector<double> peaks_;  // beside the flows
  double length_ = 0;          // that the error allows the next step
  double trigger_by_ = infinity, last_trigger_ = 0, hasty_triggers_ = 0;
};

}  // namespace

std::unique_ptr<Worker> make_worker(const Net& net, const OdePlan& plan) {
  return std::make_unique<OdeWorker>(net, plan);
}

}  // namespace clockrace
