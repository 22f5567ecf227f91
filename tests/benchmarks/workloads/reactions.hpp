// Reaction networks and other Markov models without clocks of their own.
#pragma once

#include "plain.hpp"

namespace plain {

// The circadian clock of Vilar, Kueh, Barkai and Leibler (2002). The size is the horizon.
inline const Workload oscillator{
    "oscillator", 20, R"toml(
[places]
Da = 1
Dr = 1
Ba = 0
Br = 0
Ma = 0
Mr = 0
A = 0
R = 0
C = 0
[transitions]
bind_a = { reaction = "Da + A -> Ba", rate = 1 }
bind_r = { reaction = "Dr + A -> Br", rate = 1 }
free_a = { reaction = "Ba -> Da + A", rate = 50 }
free_r = { reaction = "Br -> Dr + A", rate = 100 }
basal_a = { reaction = "Da -> Da + Ma", rate = 50 }
basal_r = { reaction = "Dr -> Dr + Mr", rate = 0.01 }
active_a = { reaction = "Ba -> Ba + Ma", rate = 500 }
active_r = { reaction = "Br -> Br + Mr", rate = 50 }
make_a = { reaction = "Ma -> Ma + A", rate = 50 }
make_r = { reaction = "Mr -> Mr + R", rate = 5 }
pair = { reaction = "A + R -> C", rate = 2 }
unpair = { reaction = "C -> R", rate = 1 }
lose_ma = { reaction = "Ma ->", rate = 10 }
lose_mr = { reaction = "Mr ->", rate = 0.5 }
lose_a = { reaction = "A ->", rate = 1 }
lose_r = { reaction = "R ->", rate = 0.2 }
[run]
until = "size"
every = 1
record = ["A", "R", "C"]
)toml",
    [](Path& p) {
      double Da = 1, Dr = 1, Ma = 0, Mr = 0, A = 0, R = 0, C = 0;
      for (;;) {
        const double Ba = 1 - Da, Br = 1 - Dr;
        switch (p.race({Da * A, Dr * A, 50 * Ba, 100 * Br, 50 * Da, 0.01 * Dr, 500 * Ba, 50 * Br, 50 * Ma, 5 * Mr,
                        2 * A * R, C, 10 * Ma, 0.5 * Mr, A, 0.2 * R},
                       A, R, C)) {
          case 0: --Da, --A; break;
          case 1: --Dr, --A; break;
          case 2: ++Da, ++A; break;
          case 3: ++Dr, ++A; break;
          case 4:
          case 6: ++Ma; break;
          case 5:
          case 7: ++Mr; break;
          case 8: ++A; break;
          case 9: ++R; break;
          case 10: --A, --R, ++C; break;
          case 11: --C, ++R; break;
          case 12: --Ma; break;
          case 13: --Mr; break;
          case 14: --A; break;
          case 15: --R; break;
          default: return;
        }
      }
    }};

// Three genes that repress each other in a ring, through Hill functions. The size is the volume.
inline const Workload hill{
    "hill", 10, R"toml(
[sets]
gene = "0..2"
[places]
P = { for = "g in gene", initial = "g * size" }
[transitions]
make = { for = "g in gene", reaction = "-> P[g]", hazard = "20 * size / (1 + (P[mod(g + 2, 3)] / size)^2.5)" }
lose = { for = "g in gene", reaction = "P[g] ->", rate = 1 }
[run]
until = 50
)toml",
    [](Path& p) {
      const double volume = p.size;
      double P[]{0, volume, 2 * volume}, made[3];
      const auto repress = [&](int g) { made[(g + 1) % 3] = 20 * volume / (1 + std::pow(P[g] / volume, 2.5)); };
      for (int g = 0; g < 3; ++g) repress(g);
      for (int j; (j = p.race({made[0], made[1], made[2], P[0], P[1], P[2]}, P[0], P[1], P[2])) >= 0; repress(j % 3))
        P[j % 3] += j < 3 ? 1 : -1;
    }};

// A cycle of Michaelis-Menten steps. The size is their number.
inline const Workload enzymes{"enzymes", 30, R"toml(
[sets]
step = "0..size - 1"
[places]
X = { for = "i in step", initial = 10 }
[transitions.convert]
for = "i in step"
reaction = "X[i] -> X[mod(i + 1, size)]"
hazard = "(10 + mod(i, 3)) * X[i] / (5 + X[i])"
[observables]
first = "X[0]"
[run]
until = 50
record = ["first"]
)toml",
                              [](Path& p) {
                                std::vector<double> X(p.size);
                                Tree tree(p.size);
                                const auto add = [&](int i, double n) {
                                  X[i] += n, tree.set(i, (10 + i % 3) * X[i] / (5 + X[i]));
                                };
                                for (int i = 0; i < p.size; ++i) add(i, 10);
                                while (p.step(p.after(tree.total()), X[0])) {
                                  const int i = tree.pick(p);
                                  add(i, -1), add(i + 1 == p.size ? 0 : i + 1, 1);
                                }
                              }};

// Mass action among a ring of species, with three transitions for each. The size is the number of species.
inline const Workload mass_action{"mass_action", 10, R"toml(
[sets]
species = "0..size - 1"
[places]
X = { for = "i in species" }
[transitions]
make = { for = "i in species", reaction = "-> X[i]", rate = 10 }
join = { for = "i in species", reaction = "X[i] + X[mod(i + 1, size)] -> X[mod(i + 2, size)]", rate = 0.05 }
lose = { for = "i in species", reaction = "X[i] ->", rate = 0.5 }
[run]
until = 40
every = 2
)toml",
                                  [](Path& p) {
                                    std::vector<int> X(p.size);
                                    Tree tree(p.size);
                                    const auto next = [&](int i) { return i + 1 == p.size ? 0 : i + 1; };
                                    const auto joining = [&](int i) { return 0.05 * X[i] * X[next(i)]; };
                                    const auto update = [&](int i) { tree.set(i, 10 + 0.5 * X[i] + joining(i)); };
                                    for (int i = 0; i < p.size; ++i) update(i);
                                    while (p.step(p.after(tree.total()), X)) {
                                      const int i = tree.pick(p), j = next(i), k = next(j);
                                      const double single = 10 + 0.5 * X[i],
                                                   point = p.uniform() * (single + joining(i));
                                      if (point < single)
                                        X[i] += point < 10 ? 1 : -1;
                                      else
                                        --X[i], --X[j], ++X[k], update(j), update(k);
                                      update(i), update(i == 0 ? p.size - 1 : i - 1);
                                    }
                                  }};

// Protein made in bursts, and shared out at each cell division, by draws in `do`. The size is the rate of bursts.
inline const Workload bursts{"bursts", 20, R"toml(
[places]
P = 0
[transitions]
burst = { rate = "size", do = ["P += poisson(mean=4)"] }
lose = { reaction = "P ->", rate = 0.3 }
divide = { at = 1.5, repeat = 2, do = ["P = binomial(n=P, p=0.5)"] }
[run]
until = 50
every = 1
)toml",
                             [](Path& p) {
                               std::poisson_distribution<> burst(4);
                               double division = 1.5;
                               for (int P = 0;;) {
                                 const double total = p.size + 0.3 * P, time = p.after(total);
                                 if (!p.step(std::min(time, division), P)) return;
                                 if (time > division)
                                   P = std::binomial_distribution<>(P, 0.5)(p), division += 2;
                                 else
                                   P += p.uniform() * total < p.size ? burst(p) : -1;
                               }
                             }};

// A line of three stations with small buffers, and a helper who joins when the first fills. The size is the horizon.
inline const Workload guards{"guards", 1000, R"toml(
[places]
A = 0
B = 0
C = 0
[transitions]
arrive = { reaction = "-> A", hazard = 1, guard = "A < 12" }
first = { reaction = "A -> B", hazard = 0.9, guard = "B < 4" }
help = { reaction = "A -> B", hazard = 0.5, guard = "A > 6 and B < 4" }
second = { reaction = "B -> C", hazard = 1.2, guard = "C < 4" }
third = { reaction = "C ->", hazard = 1.1 }
[run]
until = "size"
)toml",
                             [](Path& p) {
                               int A = 0, B = 0, C = 0;
                               for (int j; (j = p.race({1.0 * (A < 12), 0.9 * (A > 0 && B < 4) + 0.5 * (A > 6 && B < 4),
                                                        1.2 * (B > 0 && C < 4), 1.1 * (C > 0)},
                                                       A, B, C)) >= 0;)
                                 A += (j == 0) - (j == 1), B += (j == 1) - (j == 2), C += (j == 2) - (j == 3);
                             }};

// A closed network of queues, in which immediate transitions route each job. The size is the number of jobs.
inline const Workload immediates{
    "immediates", 10, R"toml(
[places]
Thinking = "size"
Cpu = 0
Disk = 0
Routing = 0
[transitions]
submit = { reaction = "Thinking -> Cpu", rate = "2 / size" }
compute = { reaction = "Cpu -> Routing", hazard = 8 }
finish = { reaction = "Routing -> Thinking", immediate = true, weight = 2 }
fetch = { reaction = "Routing -> Disk", immediate = true, weight = 5 }
again = { reaction = "Routing -> Cpu", immediate = true, weight = 3 }
read = { reaction = "Disk -> Cpu", hazard = 5 }
[run]
until = "20 * size"
record = ["Cpu", "Disk"]
)toml",
    [](Path& p) {
      const double submitting = 2.0 / p.size;
      int cpu = 0, disk = 0;
      for (int j;
           (j = p.race({submitting * (p.size - cpu - disk), 8.0 * (cpu > 0), 5.0 * (disk > 0)}, cpu, disk)) >= 0;) {
        if (j == 1) {
          const double route = p.uniform();
          ++p.events, cpu -= route < 0.7, disk += route < 0.5;
        } else {
          ++cpu, disk -= j == 2;
        }
      }
    }};

// A population that usually dies out after a few events. The size is its start.
inline const Workload extinction{"extinction", 1, R"toml(
[places]
X = "size"
[transitions]
birth = { reaction = "X -> 2 X", rate = 0.8 }
death = { reaction = "X ->", rate = 1 }
[run]
until = 50
every = 5
stop = "X == 0"
)toml",
                                 [](Path& p) {
                                   for (int X = p.size; p.step(p.after(1.8 * X), X);)
                                     X += p.uniform() < 0.8 / 1.8 ? 1 : -1;
                                 }};

// Predators and prey, both with immigration, sampled only at the end. The size is the habitat's.
inline const Workload sparse_samples{
    "sparse_samples", 100, R"toml(
[places]
Prey = "size"
Predators = "size"
[transitions]
breed = { reaction = "-> Prey", hazard = "Prey + 1" }
eat = { reaction = "Prey + Predators -> 2 Predators", rate = "1 / size" }
die = { reaction = "Predators ->", rate = 1 }
enter = { reaction = "-> Predators", rate = "size / 20" }
[run]
times = [50]
)toml",
    [](Path& p) {
      const double eating = 1.0 / p.size, entering = p.size / 20.0;
      double prey = p.size, predators = p.size;
      for (int j; (j = p.race({prey + 1, eating * prey * predators, predators, entering}, prey, predators)) >= 0;)
        prey += (j == 0) - (j == 1), predators += j % 2 - (j == 2);
    }};

}  // namespace plain
