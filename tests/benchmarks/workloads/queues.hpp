// Queues and machines, whose clocks are not exponential.
#pragma once

#include "plain.hpp"

namespace plain {

// The size is the number of machines.
inline const Workload fleet_small{"fleet_small", 10, R"toml(
[places]
Up = "size"
Down = 0
[transitions]
fail = { reaction = "Up -> Down", delay = "weibull(shape=1.7, scale=10)" }
repair = { reaction = "Down -> Up", delay = "lognormal(mu=0, sigma=0.5)" }
[run]
until = "max(20, 20000 / size)"
record = ["Down"]
)toml",
                                  [](Path& p) {
                                    enum { failure, repair };
                                    Agenda agenda;
                                    for (int i = 0; i < p.size; ++i) agenda.push({p.weibull(1.7, 10), failure});
                                    for (int down = 0; p.step(agenda.top().time, down);) {
                                      if (agenda.take().kind == failure)
                                        ++down, agenda.push({p.t + p.lognormal(0, 0.5), repair});
                                      else
                                        --down, agenda.push({p.t + p.weibull(1.7, 10), failure});
                                    }
                                  }};
inline const Workload fleet_large{"fleet_large", 10'000, fleet_small.model, fleet_small.program};

// Counts the arrivals of a MAP. The size is the horizon.
inline const Workload map_arrivals{"map_arrivals", 5000, R"toml(
[places]
N = 0
[transitions]
arrive = { reaction = "-> N", delay = "map(D0=[[-3.2, 0.2], [0.1, -0.6]], D1=[[2.7, 0.3], [0.1, 0.4]], alpha=[1, 0])" }
[run]
until = "size"
)toml",
                                   [](Path& p) {
                                     constexpr double leaving[]{3.2, 0.6}, silent[]{0.2, 0.1}, switching[]{0.5, 0.2};
                                     for (int phase = 0;
                                          p.wait(p.after(leaving[phase]), static_cast<double>(p.events));) {
                                       const double point = p.uniform() * leaving[phase];
                                       p.events += point >= silent[phase], phase ^= point < switching[phase];
                                     }
                                   }};

// The size is the number of servers, which are busy nine tenths of the time.
inline const Workload servers{"servers", 10, R"toml(
[places]
Queue = 0
[transitions]
arrive = { reaction = "-> Queue", rate = "0.9 * size" }
serve = { reaction = "Queue ->", delay = "lognormal(mu=-0.32, sigma=0.8)", servers = "size" }
[run]
until = 300
)toml",
                              [](Path& p) {
                                Agenda agenda;
                                double arrival = p.after(0.9 * p.size);
                                for (int present = 0; p.step(std::min(arrival, agenda.top().time), present);) {
                                  const bool arrives = p.t == arrival;
                                  arrives ? void(arrival = p.after(0.9 * p.size)) : agenda.pop();
                                  if (arrives ? ++present <= p.size : --present >= p.size)
                                    agenda.push({p.t + p.lognormal(-0.32, 0.8)});
                                }
                              }};

// An overloaded call centre that adds up its waiting times. The size is the number of agents.
inline const Workload abandonment{
    "abandonment", 10, R"toml(
total = 0
[places]
Waiting = 0
Talking = 0
Free = "size"
[transitions]
call = { reaction = "-> Waiting", rate = "1.1 * size" }
answer = { reaction = "Waiting + Free -> Talking", immediate = true, do = ["total += waited(Waiting)"] }
abandon = { reaction = "Waiting ->", delay = "weibull(shape=1.5, scale=1)" }
finish = { reaction = "Talking -> Free", delay = "gamma(shape=2.5, scale=0.4)" }
[observables]
waits = "total"
[run]
until = 200
record = ["Waiting", "waits"]
)toml",
    [](Path& p) {
      enum { abandon, finish };
      std::vector<double> since;  // for each caller, until it is answered or hangs up
      Agenda agenda;
      int waiting = 0, free = p.size, first = 0;
      for (double call = p.after(1.1 * p.size), waits = 0;;) {
        while (agenda.top().time < never && agenda.top().kind == abandon && agenda.top().who < first) agenda.pop();
        if (!p.step(std::min(call, agenda.top().time), waiting, waits)) return;
        if (p.t == call) {
          if (free == 0) agenda.push({p.t + p.weibull(1.5, 1), abandon, static_cast<int>(since.size())});
          ++waiting, since.push_back(p.t), call = p.after(1.1 * p.size);
        } else if (const Event event = agenda.take(); event.kind == abandon) {
          --waiting, since[event.who] = never;
        } else {
          ++free;
        }
        if (waiting == 0 || free == 0) continue;
        while (since[first] == never) ++first;
        ++p.events, --waiting, --free, waits += p.t - since[first++], agenda.push({p.t + p.gamma(2.5, 0.4), finish});
      }
    }};

// All jobs share one processor. The size is their mean number, in the long run.
inline const Workload processor_sharing{
    "processor_sharing", 4, R"toml(
[places]
Jobs = "size"
[transitions]
arrive = { reaction = "-> Jobs", rate = "size / (size + 1)" }
serve = { reaction = "Jobs ->", delay = "lognormal(mu=-0.5, sigma=1)", speed = "1 / Jobs" }
[run]
until = 2000
)toml",
    [](Path& p) {
      // The heap is in virtual time: the service that a job would have had, were it there from the start.
      const double rate = p.size / (p.size + 1.0);
      Agenda agenda;
      for (int i = 0; i < p.size; ++i) agenda.push({p.lognormal(-0.5, 1)});
      for (double jobs = p.size, served = 0, arrival = p.after(rate);;) {
        const double before = p.t, departure = jobs > 0 ? p.t + (agenda.top().time - served) * jobs : never;
        if (!p.step(std::min(arrival, departure), jobs)) return;
        if (jobs > 0) served += (p.t - before) / jobs;
        if (p.t == arrival)
          ++jobs, agenda.push({served + p.lognormal(-0.5, 1)}), arrival = p.after(rate);
        else
          --jobs, agenda.pop();
      }
    }};

// Urgent jobs of a fixed length interrupt the others, which later resume. The size is the horizon.
inline const Workload preemption{"preemption", 2000, R"toml(
[places]
Urgent = 0
Other = 0
[transitions]
arrive_urgent = { reaction = "-> Urgent", rate = 0.6 }
arrive_other = { reaction = "-> Other", rate = 0.4 }
serve_urgent = { reaction = "Urgent ->", delay = "fixed(0.5)", servers = 1 }
[transitions.serve_other]
reaction = "Other ->"
delay = "uniform(low=0.5, high=2)"
servers = 1
guard = "Urgent == 0"
memory = "resume"
[run]
until = "size"
)toml",
                                 [](Path& p) {
                                   int jobs[2]{};
                                   double left[]{0.5, 0.5 + 1.5 * p.uniform()};  // of the first job of each class
                                   for (double arrival = p.after(1);;) {
                                     const int served = jobs[0] == 0;
                                     const double departure = jobs[served] > 0 ? p.t + left[served] : never;
                                     if (!p.step(std::min(arrival, departure), jobs[0], jobs[1])) return;
                                     if (jobs[served] > 0) left[served] = departure - p.t;
                                     if (p.t == arrival)
                                       ++jobs[p.uniform() < 0.4], arrival = p.after(1);
                                     else
                                       --jobs[served], left[served] = served == 0 ? 0.5 : 0.5 + 1.5 * p.uniform();
                                   }
                                 }};

struct Stage {
  const char* law;
  double (*draw)(Random&);
};

inline constexpr Stage stages[]{
    {"exponential(mean=1)", [](Random& r) { return r.exponential(); }},
    {"gamma(shape=2.5, scale=0.4)", [](Random& r) { return r.gamma(2.5, 0.4); }},
    {"erlang(shape=2, rate=2)", [](Random& r) { return -0.5 * std::log(r.uniform() * r.uniform()); }},
    {"weibull(shape=1.5, scale=1)", [](Random& r) { return r.weibull(1.5, 1); }},
    {"lognormal(mu=0, sigma=0.5)", [](Random& r) { return r.lognormal(0, 0.5); }},
    {"normal(mean=1, sd=0.5)",
     [](Random& r) {
       for (;;)
         if (const double x = 1 + 0.5 * r.normal(); x >= 0) return x;
     }},
    {"uniform(low=0, high=2)", [](Random& r) { return 2 * r.uniform(); }},
    {"loguniform(low=1, high=exp(1))", [](Random& r) { return std::exp(r.uniform()); }},
    {"triangular(low=0, mode=1, high=2)", [](Random& r) { return r.uniform() + r.uniform(); }},
    {"beta(alpha=2.5, beta=1.5)", [](Random& r) { return 1 / (1 + r.gamma(1.5, 1) / r.gamma(2.5, 1)); }},
    {"pareto(shape=3, scale=1)", [](Random& r) { return std::pow(r.uniform(), -1.0 / 3); }},
    {"loglogistic(shape=3, scale=1)", [](Random& r) { return std::pow(1 / r.uniform() - 1, 1.0 / 3); }},
    {"gompertz(shape=1, rate=0.5)", [](Random& r) { return std::log1p(2 * r.exponential()); }},
    {"inverse_gaussian(mean=1, shape=2)",
     [](Random& r) {
       const double y = std::pow(r.normal(), 2) / 4, x = 1 + y - std::sqrt(y * (2 + y));
       return r.uniform() * (1 + x) < 1 ? x : 1 / x;
     }},
    {"frechet(shape=3, scale=1)", [](Random& r) { return r.weibull(-3, 1); }},
    {"rayleigh(scale=1)", [](Random& r) { return std::sqrt(2 * r.exponential()); }},
    {"fixed(1)", [](Random&) { return 1.0; }},
    {"empirical([0.5, 1, 1.5, 2])", [](Random& r) { return 0.5 * (1 + r.below(4)); }},
    {"piecewise(times=[0, 1], rates=[0.5, 2])",
     [](Random& r) {
       const double e = r.exponential();
       return std::min(2 * e, 0.75 + e / 2);
     }},
    {"mixture(weights=[3, 1], laws=[exponential(mean=1), uniform(low=2, high=3)])",
     [](Random& r) { return r.uniform() < 0.75 ? r.exponential() : 2 + r.uniform(); }},
    {"ph(alpha=[1, 0], A=[[-2, 1], [0, -0.5]])",
     [](Random& r) { return r.exponential() / 2 + (r.uniform() < 0.5 ? 2 * r.exponential() : 0); }},
    // The density is 2 exp(-x) (1 - cos x).
    {"me(alpha=[2, 0, -1], A=[[-1, 0, 0], [0, -1, 1], [0, -1, -1]])",
     [](Random& r) {
       for (;;)
         if (const double x = r.exponential(); 2 * r.uniform() < 1 - std::cos(x)) return x;
     }},
    {"gamma(shape=2.5, scale=0.4, upper=2, shift=0.5)", [](Random& r) {
       for (;;)
         if (const double x = r.gamma(2.5, 0.4); x <= 2) return 0.5 + x;
     }}};

inline std::string every_law_model() {
  std::string places = "[places]\n", transitions = "[transitions]\n";
  for (std::size_t k = 0; k < std::size(stages); ++k) {
    const std::string from = "P" + std::to_string(k), to = "P" + std::to_string((k + 1) % std::size(stages));
    places += from + (k == 0 ? " = 'size'\n" : " = 0\n");
    transitions +=
        "leave_" + from + " = { reaction = '" + from + " -> " + to + "', delay = '" + stages[k].law + "' }\n";
  }
  return places + transitions + "[run]\nuntil = 1000\nevery = 50\n";
}

// Tokens go round a cycle with a stage for each law. The size is their number.
inline const Workload every_law{"every_law", 5, every_law_model(), [](Path& p) {
                                  std::vector<int> tokens(std::size(stages));
                                  Agenda agenda;
                                  const auto enter = [&](int k) {
                                    ++tokens[k], agenda.push({p.t + stages[k].draw(p), k});
                                  };
                                  for (int i = 0; i < p.size; ++i) enter(0);
                                  while (p.step(agenda.top().time, tokens)) {
                                    const int k = agenda.take().kind;
                                    --tokens[k], enter((k + 1) % static_cast<int>(std::size(stages)));
                                  }
                                }};

}  // namespace plain
