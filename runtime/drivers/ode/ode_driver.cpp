#include <clockrace/runtime/drivers/ode/ode_driver.hpp>

#include <clockrace/runtime/drivers/ode/smooth_peaks.hpp>
#include <clockrace/runtime/drivers/ode/solution_checks.hpp>
#include <clockrace/systems/ode/solver.hpp>

#include <algorithm>
#include <cmath>

namespace clockrace {
namespace {

OdeSolver::Settings settings_of(const Net& net) {
  const std::vector<double>& times = net.layout.times;
  return {net.tolerance, times.size() > 1 && times[0] == 0 ? times[1] : times[0], net.until()};
}

// The solver runs ahead, and the replicate follows through the values within its last step. The replicate stops at each
// sample and wherever something may fire. If something does, the solver starts again from there.
//
// The table has one lane, so its rows are consecutive numbers.
class OdeDriver final : public SteppedDriver, OdeFluxes {
 public:
  OdeDriver(const Net& net, const OdePlan& plan)
      : SteppedDriver(net, plan),
        plan_(plan),
        solver_(plan.shape, *this, settings_of(net)),
        history_(plan.lags, table_),
        events_(net, plan.triggers, table_, history_, instant_),
        conditions_(plan.conditions, table_),
        windows_(plan.windows, table_),
        signs_(plan.signs, table_),
        in_conditions_(excursions(plan.in_conditions)),
        in_rates_(excursions(plan.in_rates)),
        in_quotients_(excursions(plan.in_quotients)),
        sliding_(plan.sliding, table_),
        forcing_(plan.forcing, table_, net.until()),
        checks_(net, plan, table_),
        peaks_(net, plan, table_, [this](double time) { load(time); }),
        y_(plan.variables.size()) {}

  void start(std::size_t, const PathStart& start) override { launch(start, nullptr); }

 private:
  double& row(Row which) { return table_.rows()[which]; }
  Excursions excursions(const ExcursionPlan& plan) {
    return {plan, table_, net_.tolerance, [this](double time) { load(time); }};
  }
  double firings() { return row(plan_.instant.events); }

  void scatter(double time, const double* y) {
    row(slot::time) = time;
    for (const Row variable : plan_.variables) row(variable) = *y++;
  }

  const std::vector<double>& gathered() {
    std::ranges::transform(plan_.variables, y_.begin(), [&](Row variable) { return row(variable); });
    return y_;
  }

  void put(double time, const double* y) {
    scatter(time, y);
    if (!history_.empty()) history_.look_up();
  }

  void load(double time) { put(time, solver_.values_at(time).data()); }

  const double* fluxes(double time, const double* y) override {
    put(time, y);
    plan_.find_fluxes.run(table_.rows());
    return table_.rows() + plan_.fluxes;
  }

  const double* partials(double time, const double* y) override {
    put(time, y);
    plan_.find_partials.run(table_.rows());
    return table_.rows() + plan_.partials;
  }

  void restore(std::size_t, const PathStart& start, const ReplicateState& saved) override { launch(start, &saved); }

  void save_own(std::size_t lane, double time, ReplicateState& saved) override {
    SteppedDriver::save_own(lane, time, saved);
    saved.history = history_.past();
    saved.triggers = events_.triggers();
  }

  void launch(const PathStart& start, const ReplicateState* saved) {
    begin(0, start, saved);
    for (const OdePlan::Integral& integral : plan_.integrals) row(integral.variable) = row(integral.slot);
    history_.start(saved ? &saved->history : nullptr);
    history_.look_up();
    events_.start(saved ? &saved->triggers : nullptr);
    forcing_.start();
    for (Excursions* watch : {&in_conditions_, &in_rates_, &in_quotients_}) watch->start();
    sliding_.start();
    integrated_to_ = row(slot::time);
    checks_.start();
    arrive(0);
    if (!live_) return;
    solver_.start(gathered());
    for (const auto& [place, unit] : plan_.units) row(unit) = row(place) == 0 ? solver_.borrowed_scale() : 0;
    restart(true);
  }

  void advance() override {
    guarded(0, [&] { follow_solver(); });
  }

  bool settle(std::size_t) override {
    for (;;) {
      const double before = firings();
      events_.settle(own(0).variates);
      const double after_events = firings();
      if (after_events != before) last_fired_ = instant_.last_fired();
      const bool stopped = instant_.settle(table_.state(0), own(0));
      if (firings() == after_events) return stopped;
      last_fired_ = instant_.last_fired();
      history_.look_up();
      if (stopped || plan_.triggers.events.empty()) return stopped;
    }
  }

  // From the table's time and values, after they or the equations have changed.
  void restart(bool jumped) {
    now_ = row(slot::time);
    jump_ = forcing_.next_jump(now_);
    solver_.restart(now_, gathered(), before_jump());
    history_.restart(jumped);
    history_.look_up();
    examine();
    note_conditions();
    window_ = excursion_ = infinity;
    switch_ = now_;
  }

  // An equality that holds by its overshoot is noted as true, so the solution's next move is seen to end it.
  void note_conditions() {
    conditions_.note();
    if (!plan_.crossings.empty()) plan_.crossings.begin_step(table_.state(0));
  }

  double before_jump() const { return jump_ == narrowest_window ? 0 : std::nextafter(jump_, 0.0); }

  // Looks at a point that the solution has reached.
  void examine() {
    for (const auto& [place, unit] : plan_.units) row(unit) = std::min(1.0, std::max(row(unit), std::abs(row(place))));
    if (history_.reads_the_future())
      throw PathFailure(Status::bad_value, "the delay of a lag() is negative, or not a number");
    read_accumulated(0, now_);
    const double since = std::exchange(integrated_to_, now_);
    for (const auto& [first, count, integral] : plan_.integrals_in_time)
      for (Row k = 0; k < count; ++k) row(first + k) += integral.over(since, now_, table_.state(0), k);
    if (!checks_.needs_fluxes() && plan_.integrals.empty()) return;
    plan_.find_fluxes.run(table_.rows());
    checks_.check_fluxes();
    for (const OdePlan::Integral& integral : plan_.integrals) {
      const double integrand = row(integral.integrand);
      double& total = row(integral.slot);
      total = std::isfinite(integrand + total) ? row(integral.variable) : integrand + total;
    }
  }

  // The table holds the values at the present time.
  double end_of_step() {
    if (now_ >= excursion_) excursion_ = infinity;
    double end = std::min({net_.until(), before_jump(), excursion_, own(0).schedule.next(), events_.next()});
    const double longest = std::min(net_.dt > 0 ? net_.dt : infinity, history_.longest_step(net_.until()));
    end = std::min(end, std::max(now_ + longest, std::nextafter(now_, infinity)));
    const double wanted = std::min(end, now_ + solver_.next_length()), safe = forcing_.safe_end(now_, wanted);
    return safe < wanted ? safe : end;
  }

  // Takes a step that passes over nothing in the rates.
  void take_step() {
    if (sliding_.review()) solver_.restart(now_, gathered(), before_jump());
    if (!in_rates_.empty() || !in_quotients_.empty()) gathered();
    windows_.note();
    signs_.note();
    for (try_step(); passes_excursion(); try_step()) {
      put(now_, y_.data());
      history_.restart(false);
      solver_.restart(now_, y_, before_jump());
    }
    row(slot::time) = now_;
  }

  void try_step() {
    const bool stepped = solver_.step(end_of_step());
    row(slot::time) = now_;
    if (!stepped) checks_.fail_to_step();
    checks_.note_step(solver_.time());
    if (!history_.empty() && solver_.time() > now_)
      history_.add_step(now_, solver_.time(), [&](double time) { scatter(time, solver_.values_at(time).data()); });
  }

  // Finds any window that the step has passed over, and looks for an excursion before it.
  bool passes_excursion() {
    double end = solver_.time();
    window_ = infinity;
    if (end <= now_) return false;
    if (!windows_.empty() || !signs_.empty()) load(end);
    const bool flipped = signs_.passed_any();
    if (windows_.passed_any()) std::tie(end, window_) = find_switch(windows_, end);
    std::optional<double> found = in_rates_.find(now_, end);
    if (!found && flipped) found = in_quotients_.find(now_, end);
    if (found) excursion_ = *found;
    return found.has_value();
  }

  // The times just before and just after one of the watch's switches, to the last bit if that is within reach.
  std::pair<double, double> find_switch(SwitchWatch& watch, double passed) {
    constexpr int most_halvings = 60;
    double before = now_;
    for (int k = 0; k < most_halvings && std::nextafter(before, infinity) < passed; ++k) {
      const double middle = before + (passed - before) / 2;
      load(middle);
      (watch.passed_first() ? passed : before) = middle;
    }
    return {before, passed};
  }

  // Bisection finds some change of a condition. An excursion before that shows that there was an earlier one.
  double first_switch() {
    double end = solver_.time();
    while (!conditions_.empty() && end > now_) {
      double before = end;
      load(end);
      if (conditions_.passed_any()) std::tie(before, end) = find_switch(conditions_, end);
      const std::optional<double> earlier = in_conditions_.find(now_, before);
      if (!earlier) break;
      end = *earlier;
    }
    return end;
  }

  void follow_solver() {
    if (now_ >= before_jump()) {
      row(slot::time) = now_ = jump_;
      history_.look_up();
      if (integrated_to_ < plan_.warmup && now_ >= plan_.warmup) {
        examine();
        clear_averages();
      }
      return stop_here(true);
    }
    if (now_ >= solver_.time()) take_step();
    if (now_ >= switch_) switch_ = first_switch();
    const double barrier = std::min({row(plan_.barrier), events_.next(), window_}), time = std::min(switch_, barrier);
    peaks_.search(now_, time);
    load(time);
    const bool switched = time > now_ && conditions_.passed_any();
    if (switched) plan_.crossings.after_leap(table_.state(0));
    now_ = time;
    const bool ends_warmup = integrated_to_ < plan_.warmup && now_ >= plan_.warmup;
    examine();
    if (ends_warmup) clear_averages();
    if (switched || time >= barrier) return stop_here(time >= window_ || ends_warmup);
    note_conditions();
  }

  // The solver follows them from the start, like any integral.
  void clear_averages() {
    for (const Derived& derived : net_.derived)
      if (derived.kind == Derived::Kind::integral && derived.since > 0)
        std::fill_n(&row(derived.first), derived.count, 0);
    for (const OdePlan::Integral& integral : plan_.integrals)
      if (integral.is_warmed) row(integral.variable) = 0;
  }

  // Fires what is due, and tells the job.
  void stop_here(bool equations_changed) {
    const double before = firings();
    arrive(0);
    if (!live_) return;
    const bool fired = firings() != before;
    if (fired) checks_.note_firing(now_, last_fired_);
    if (fired || equations_changed) return restart(fired);
    note_conditions();
  }

  const OdePlan& plan_;
  OdeSolver solver_;
  History history_;
  TriggeredEvents events_;
  SwitchWatch conditions_, windows_, signs_;
  Excursions in_conditions_, in_rates_, in_quotients_;
  Sliding sliding_;
  Forcing forcing_;
  SolutionChecks checks_;
  SmoothPeaks peaks_;
  std::vector<double> y_;
  double now_ = 0;        // the replicate's time; the table's moves about as the solver tries its steps
  double jump_ = 0;       // the next time at which a formula jumps in the time alone
  double window_ = 0;     // the time at which the last step entered a window of a rate, if it passed over one
  double excursion_ = 0;  // a time within a pulse of a rate that a step has passed over, at which one must end
  double switch_ = 0;     // the first time at which a condition changes within the last step, or else the step's end
  double integrated_to_ = 0;
  Instance last_fired_;
};

}  // namespace

std::unique_ptr<DriverPlan> plan_ode_driver(Net& net) { return plan_stepped_driver<OdePlan, OdeDriver>(net); }

}  // namespace clockrace
