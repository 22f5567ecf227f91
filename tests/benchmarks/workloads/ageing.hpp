// Clocks that keep an age and a survival, because their hazards change or they do not start new.
#pragma once

#include "plain.hpp"

namespace plain {

// Weibull clocks whose hazards share a factor that changes. Each keeps the integrated hazard that it has left.
class WeibullClocks {
 public:
  explicit WeibullClocks(double shape) : shape_(shape) {}

  std::size_t size() const { return clocks_.size(); }
  void start(Path& p) { clocks_.push_back({p.t, 0, p.exponential()}); }
  void remove_first() {
    clocks_[first_] = clocks_.back();
    clocks_.pop_back();
  }

  // The hazard has been integrated as factor * age^shape, and from now on has a new factor.
  double first_time(double now, double new_factor) {
    double earliest = never;
    for (std::size_t k = 0; k < clocks_.size(); ++k) {
      Clock& clock = clocks_[k];
      const double reached = std::pow(now - clock.since, shape_);
      clock.left -= factor_ * (reached - clock.reached);
      clock.reached = reached;
      const double time = clock.since + std::pow(reached + clock.left / new_factor, 1 / shape_);
      if (time >= earliest) continue;
      earliest = time;
      first_ = k;
    }
    factor_ = new_factor;
    return earliest;
  }

 private:
  struct Clock {
    double since, reached, left;
  };

  double shape_, factor_ = 0;
  std::vector<Clock> clocks_;
  std::size_t first_ = 0;
};

// The machines that are up share the load. The size is their number.
inline const Workload load_sharing{"load_sharing", 10, R"toml(
[places]
Up = "size"
Down = 0
[transitions]
fail = { reaction = "Up -> Down", delay = "weibull(shape=1.7, scale=10)", hazard_ratio = "size / Up" }
repair = { reaction = "Down -> Up", delay = "lognormal(mu=0, sigma=0.5)" }
[run]
until = "20000 / size"
record = ["Down"]
)toml",
                                   [](Path& p) {
                                     const double load = p.size * std::pow(10, -1.7);
                                     WeibullClocks up(1.7);
                                     Agenda repairs;
                                     for (int i = 0; i < p.size; ++i) up.start(p);
                                     for (;;) {
                                       const auto working = static_cast<double>(up.size());
                                       const double failure = up.first_time(p.t, load / std::max(working, 1.0));
                                       if (!p.step(std::min(failure, repairs.top().time), p.size - working)) return;
                                       if (p.t == failure) {
                                         up.remove_first();
                                         repairs.push({p.t + p.lognormal(0, 0.5)});
                                       } else {
                                         repairs.pop();
                                         up.start(p);
                                       }
                                     }
                                   }};

// Patients stay longer in a crowded ward. The size is the rate of admissions.
inline const Workload changing_law{"changing_law", 4, R"toml(
[places]
Ward = 0
[transitions]
admit = { reaction = "-> Ward", rate = "size" }
leave = { reaction = "Ward ->", delay = "weibull(shape=1.5, scale=1 + Ward / (4 * size))" }
[run]
until = "2000 / size"
)toml",
                                   [](Path& p) {
                                     WeibullClocks ward(1.5);
                                     for (double admission = p.after(p.size);;) {
                                       const auto patients = static_cast<double>(ward.size());
                                       const double factor = std::pow(1 + patients / (4 * p.size), -1.5);
                                       const double departure = ward.first_time(p.t, factor);
                                       if (!p.step(std::min(admission, departure), patients)) return;
                                       if (p.t == departure) {
                                         ward.remove_first();
                                       } else {
                                         ward.start(p);
                                         admission = p.after(p.size);
                                       }
                                     }
                                   }};

// The plain program does not work out the score.
inline const Workload scored_fleet{
    "scored_fleet", 100, R"toml(
life = 10
[places]
Up = "size"
Down = 0
[transitions]
fail = { reaction = "Up -> Down", delay = "gamma(shape=2.5, mean=life)" }
repair = { reaction = "Down -> Up", delay = "lognormal(mu=0, sigma=0.5)" }
[run]
until = 500
record = ["Down"]
score = ["life"]
)toml",
    [](Path& p) {
      enum { failure, repair };
      Agenda agenda;
      for (int i = 0; i < p.size; ++i) agenda.push({p.gamma(2.5, 4), failure});
      for (int down = 0; p.step(agenda.top().time, down);) {
        const bool fails = agenda.take().kind == failure;
        down += fails ? 1 : -1;
        agenda.push(fails ? Event{p.t + p.lognormal(0, 0.5), repair} : Event{p.t + p.gamma(2.5, 4), failure});
      }
    }};

// A fleet that is already worn at the start. The size is the number of machines.
inline const Workload worn_fleet{
    "worn_fleet", 100, R"toml(
[places]
Up = "size"
Down = 0
[transitions]
fail = { reaction = "Up -> Down", delay = "weibull(shape=1.7, scale=10)", age = 6 }
repair = { reaction = "Down -> Up", delay = "lognormal(mu=0, sigma=0.5)" }
[run]
until = 50
record = ["Down"]
)toml",
    [](Path& p) {
      enum { failure, repair };
      const double reached = std::pow(0.6, 1.7);
      Agenda agenda;
      for (int i = 0; i < p.size; ++i) agenda.push({10 * std::pow(reached + p.exponential(), 1 / 1.7) - 6, failure});
      for (int down = 0; p.step(agenda.top().time, down);) {
        const bool fails = agenda.take().kind == failure;
        down += fails ? 1 : -1;
        agenda.push(fails ? Event{p.t + p.lognormal(0, 0.5), repair} : Event{p.t + p.weibull(1.7, 10), failure});
      }
    }};

}  // namespace plain
