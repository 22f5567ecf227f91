// Epidemics. The size is the number of people, unless a comment says otherwise.
#pragma once

#include <array>

#include "plain.hpp"

namespace plain {

// R0 is 2.5 times `spread`.
inline std::string sir_model(const std::string& people, const std::string& rest) {
  return "N = " + people + R"toml(
spread = 1
[places]
S = "N - 10"
I = 10
R = 0
[transitions]
infect = { reaction = "S + I -> 2 I", rate = "0.25 * spread / N" }
recover = { reaction = "I -> R", rate = 0.1 }
[run]
until = 200
)toml" + rest;
}

template <bool logged = false>
void sir(Path& p, double people, double spread = 1) {
  const double beta = 0.25 * spread / people;
  double S = people - 10, I = 10;
  for (int j; (j = p.race({beta * S * I, 0.1 * I}, S, I, people - S - I)) >= 0;) {
    S -= 1 - j, I += 1 - 2 * j;
    if (logged) p.log.emplace_back(p.t, j);
  }
}

inline const Workload sir_small{"sir_small", 1000, sir_model("'size'", "every = 1"), [](Path& p) { sir(p, p.size); }};
inline const Workload sir_large{"sir_large", 100'000, sir_small.model, sir_small.program};
inline const Workload event_log{
    "event_log", 1000, sir_model("'size'", "every = 20"), [](Path& p) { sir<true>(p, p.size); }, nullptr, true};

// The size is the number of samples, which far exceeds that of the events.
inline const Workload dense_samples{"dense_samples", 2000, sir_model("200", "every = '200 / size'"),
                                    [](Path& p) { sir(p, 200); }};

inline const Workload erlang_periods{
    "erlang_periods", 30'000, R"toml(
[places]
S = "size - 20"
I = 20
[transitions]
infect = { reaction = "S + I -> 2 I", rate = "0.4 / size" }
recover = { reaction = "I ->", delay = "erlang(shape=3, mean=6)" }
[run]
until = 100
every = 1
)toml",
    [](Path& p) {
      const double beta = 0.4 / p.size;
      std::array<double, 4> stages{20};
      for (double S = p.size - 20, I = 20;;) {
        const int j = p.race({stages[0] / 2, stages[1] / 2, stages[2] / 2, beta * S * I}, S, I);
        if (j < 0) return;
        if (j == 3) {
          --S, ++I, ++stages[0];
          continue;
        }
        --stages[j], ++stages[j + 1];
        if (j == 2)
          --I;
        else
          --p.events;
      }
    }};

// Daily observables, and no places, are recorded.
inline const Workload observed{
    "observed", 100, sir_model("'size'", R"toml(
every = 1
record = ["force", "prevalence"]
[observables]
force = "1 - exp(-0.25 * I / N)"
prevalence = "I / (S + I + R)"
)toml"),
    [](Path& p) {
      const double beta = 0.25 / p.size;
      double S = p.size - 10, I = 10;
      for (int j; (j = p.race({beta * S * I, 0.1 * I}, 1 - std::exp(-beta * I), I / p.size)) >= 0;) {
        S -= 1 - j;
        I += 1 - 2 * j;
      }
    }};

// The size is the number of scenarios.
inline const Workload sweep{"sweep", 100'000, sir_model("30", R"toml(
times = [200]
[sweep]
sobol = { points = "size", ranges = { spread = [0.2, 2] } }
)toml"),
                            [](Path& p) { sir(p, 30, p.swept); }};

inline const Workload seasonal{
    "seasonal", 2000, R"toml(
[places]
S = "size / 2"
I = "size / 100"
R = "size - S - I"
[transitions]
infect = { reaction = "S -> I", rate = "0.3 * (I + 1) / size * (1 + 0.25 * cos(2 * pi * t / 365))" }
recover = { reaction = "I -> R", rate = 0.15 }
wane = { reaction = "R -> S", rate = 0.003 }
[run]
until = 1095
every = 7
)toml",
    [](Path& p) {
      // Thinning against the season's peak. Below its trough a candidate needs no cosine.
      const double beta = 0.3 / p.size;
      for (double S = 0.5 * p.size, I = 0.01 * p.size, R = p.size - S - I;;) {
        const double mean = beta * S * (I + 1), others = 0.15 * I + 0.003 * R, total = others + 1.25 * mean;
        if (!p.wait(p.after(total), S, I, R)) return;
        const double point = p.uniform() * total - others;
        if (point > 0.75 * mean && point > mean * (1 + 0.25 * std::cos(2 * std::numbers::pi / 365 * p.t))) continue;
        ++p.events;
        if (point >= 0)
          --S, ++I;
        else if (point >= -0.15 * I)
          --I, ++R;
        else
          --R, ++S;
      }
    }};

inline const Workload gamma_periods{
    "gamma_periods", 10'000, R"toml(
[places]
S = "size - 20"
E = 0
I = 20
[transitions]
infect = { reaction = "S + I -> E + I", rate = "0.4 / size" }
onset = { reaction = "E -> I", delay = "gamma(shape=2.5, scale=1.2)" }
recover = { reaction = "I ->", delay = "gamma(shape=4.5, scale=1.5)" }
[run]
until = 200
every = 1
)toml",
    [](Path& p) {
      enum { onset, recovery };
      const double beta = 0.4 / p.size;
      double S = p.size - 20, E = 0, I = 20;
      Agenda agenda;
      for (int i = 0; i < 20; ++i) agenda.push({p.gamma(4.5, 1.5), recovery});
      for (double infection; p.step(std::min(infection = p.after(beta * S * I), agenda.top().time), S, E, I);) {
        if (p.t == infection)
          --S, ++E, agenda.push({p.t + p.gamma(2.5, 1.2), onset});
        else if (agenda.take().kind == onset)
          --E, ++I, agenda.push({p.t + p.gamma(4.5, 1.5), recovery});
        else
          --I;
      }
    }};

// The size is the number of age groups, all of which meet each other.
inline const Workload age_groups{
    "age_groups", 8, R"toml(
contact = { for = "a in age, b in age", value = "if(a == b, 0.2, 0.3 / size) / 500" }
[sets]
age = "1..size"
[places]
S = { for = "a in age", initial = 495 }
I = { for = "a in age", initial = 5 }
[transitions]
infect = { for = "a in age", reaction = "S[a] -> I[a]", rate = "sum(contact[a, b] * I[b] for b in age)" }
recover = { for = "a in age", reaction = "I[a] ->", rate = 0.2 }
[run]
until = 60
every = 2
record = ["I"]
)toml",
    [](Path& p) {
      // The program takes the matrix as given, and does not use its pattern.
      const int n = p.size;
      std::vector<int> S(n, 495), I(n);
      std::vector<double> contact(n * n, 0.3 / n / 500), force(n), sums(n);
      for (int a = 0; a < n; ++a) contact[a * n + a] = 0.2 / 500;
      int infectious = 0;
      const auto add = [&](int b, int change) {
        I[b] += change, infectious += change;
        double total = 0;
        for (int a = 0; a < n; ++a) sums[a] = total += S[a] * (force[a] += change * contact[b * n + a]) + 0.2 * I[a];
      };
      for (int a = 0; a < n; ++a) add(a, 5);
      while (p.step(infectious > 0 ? p.after(sums.back()) : never, I)) {
        const double point = p.uniform() * sums.back();
        const auto a = static_cast<int>(std::lower_bound(sums.begin(), sums.end(), point) - sums.begin());
        const bool recovers = sums[a] - point < 0.2 * I[a];
        S[a] -= !recovers, add(a, recovers ? -1 : 1);
      }
    }};

// The size is the number of towns, in a ring along which the infectious travel.
inline const Workload metapopulation{"metapopulation", 20, R"toml(
[sets]
town = "0..size - 1"
[places]
S = { for = "i in town", initial = 300 }
I = { for = "i in town", initial = "if(mod(i, 10) == 0, 10, 0)" }
[transitions]
infect = { for = "i in town", reaction = "S[i] + I[i] -> 2 I[i]", rate = 0.001 }
recover = { for = "i in town", reaction = "I[i] ->", rate = 0.1 }
left = { for = "i in town", reaction = "I[i] -> I[mod(i - 1, size)]", rate = 0.01 }
right = { for = "i in town", reaction = "I[i] -> I[mod(i + 1, size)]", rate = 0.01 }
[run]
until = 150
every = 5
record = ["I"]
)toml",
                                     [](Path& p) {
                                       std::vector<int> S(p.size, 300), I(p.size);
                                       Tree tree(p.size);
                                       const auto add = [&](int i, int change) {
                                         I[i] += change, tree.set(i, I[i] * (0.12 + 0.001 * S[i]));
                                       };
                                       for (int i = 0; i < p.size; i += 10) add(i, 10);
                                       while (p.step(p.after(tree.total()), I)) {
                                         const int i = tree.pick(p);
                                         const double point = p.uniform() * (0.12 + 0.001 * S[i]);
                                         const bool infects = point > 0.12;
                                         S[i] -= infects, add(i, infects ? 1 : -1);
                                         if (point < 0.02) add((i + (point < 0.01 ? 1 : p.size - 1)) % p.size, 1);
                                       }
                                     }};

inline const std::string contact_network = R"toml(
[sets]
node = "0..size - 1"
edge = { of = ["node", "node"], file = "edges.csv", symmetric = true }
[places]
S = { for = "i in node", initial = "1 - I[i]" }
I = { for = "i in node", initial = "i >= size - seeds" }
[observables]
infectious = "sum(I)"
[run]
until = "horizon"
every = "horizon / 20"
record = ["infectious"]
)toml";

// Transmission along an edge takes a gamma time from the infection.
inline std::string network_sir_model(const std::string& parameters) {
  return parameters + "\nhorizon = 100" + contact_network + R"toml(
[transitions.infect]
for = "(i, j) in edge"
reaction = "I[i] + S[j] -> I[i] + I[j]"
per = "I[i]"
delay = "gamma(shape=2.5, scale=scale)"
memory = "continue"
[transitions.recover]
for = "i in node"
reaction = "I[i] ->"
delay = "lognormal(mu=2, sigma=0.3)"
)toml";
}

// An infection draws its recovery first, and schedules only the transmissions that come before that.
void network_sir(Path& p, int seeds, const auto& draw_period, const auto& draw_delay) {
  enum { infection, recovery };
  std::vector<bool> reached(p.size);
  Agenda agenda;
  int infectious = 0;
  const auto infect = [&](int i) {
    const double period = draw_period();
    reached[i] = true, ++infectious, agenda.push({p.t + period, recovery});
    for (const int j : (*p.graph)[i])
      if (const double delay = reached[j] ? never : draw_delay(); delay < period)
        agenda.push({p.t + delay, infection, j});
  };
  for (int i = p.size - seeds; i < p.size; ++i) infect(i);
  for (;;) {
    const Event event = agenda.take();
    if (event.time < never && event.kind == infection && reached[event.who]) continue;
    if (!p.step(event.time, infectious)) return;
    event.kind == infection ? infect(event.who) : void(--infectious);
  }
}

inline void network_sir(Path& p, int seeds, double scale) {
  network_sir(
      p, seeds, [&] { return p.lognormal(2, 0.3); }, [&] { return p.gamma(2.5, scale); });
}

inline const Workload network_rates{"network_rates", 10'000, "seeds = 20\nhorizon = 30" + contact_network + R"toml(
[transitions]
infect = { for = "(i, j) in edge", reaction = "I[i] + S[j] -> I[i] + I[j]", rate = 0.5 }
recover = { for = "i in node", reaction = "I[i] ->", rate = 1 }
)toml",
                                    [](Path& p) {
                                      network_sir(
                                          p, 20, [&] { return p.exponential(); }, [&] { return 2 * p.exponential(); });
                                    },
                                    grown_graph<false>};

inline const Workload network{"network", 10'000, network_sir_model("seeds = 20\nscale = 2"),
                              [](Path& p) { network_sir(p, 20, 2); }, grown_graph<false>};

// Outbreaks that die out after a few cases, in a large network.
inline const Workload network_extinction{"network_extinction", 10'000, network_sir_model("seeds = 2\nscale = 10"),
                                         [](Path& p) { network_sir(p, 2, 10); }, grown_graph<false>};

inline const Workload scale_free{
    "scale_free", 1000, "seeds = 'size / 10'\nhorizon = 10" + contact_network + R"toml(
[transitions]
infect = { for = "(i, j) in edge", reaction = "I[i] + S[j] -> I[i] + I[j]", rate = 0.25 }
recover = { for = "i in node", reaction = "I[i] -> S[i]", rate = 1 }
)toml",
    [](Path& p) {
      // An infectious node tries all its edges alike. A try at an infectious neighbour is no event.
      std::vector<char> ill(p.size);
      Tree tree(p.size);
      int infectious = 0;
      const auto hazard = [&](int i) { return 1 + 0.25 * static_cast<double>((*p.graph)[i].size()); };
      const auto set = [&](int i, bool to) { ill[i] = to, infectious += to ? 1 : -1, tree.set(i, to * hazard(i)); };
      for (int i = p.size - p.size / 10; i < p.size; ++i) set(i, true);
      while (p.wait(p.after(tree.total()), infectious)) {
        const int i = tree.pick(p);
        const std::vector<int>& neighbours = (*p.graph)[i];
        if (p.uniform() * hazard(i) < 1)
          ++p.events, set(i, false);
        else if (const int j = neighbours[p.below(neighbours.size())]; !ill[j])
          ++p.events, set(j, true);
      }
    },
    grown_graph<true>};

}  // namespace plain
