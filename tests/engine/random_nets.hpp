// Writes small random models that mix the features of the language.
#pragma once

#include <fmt/format.h>

#include <random>
#include <string>
#include <vector>

#include "model_runs.hpp"

// The tokens are bounded, and immediates only move them down the list of places, so every path is short. Even seeds
// keep to what the lanes can run, as far as chance allows. Every other odd one has tokens with attributes.
class RandomNet {
 public:
  // A net has a likelihood only if its firings are all that is random, and it has no attributes.
  enum class Draws : bool { none, some };

  explicit RandomNet(std::uint64_t seed, Draws draws = Draws::some)
      : dice_(seed),
        plain_(seed % 2 == 0),
        clocks_(chance(0.7)),
        attributes_(seed % 4 == 3 && draws == Draws::some),
        draws_(draws) {}

  std::string toml() {
    std::string text = fill(R"toml([sets]
site = "0..2"
[parameters]
k = 1
z = 1
twice = "2 * k"
q = $drawn
w = { for = "i in site", value = [0.5, "q", 1.25] }
[series]
rain = { times = [0, 0.5, 1.25], values = [0.5, 2, 0], interpolate = "$shape", period = 1.5 }
[places]
A = $tokens
B = $tokens
C = $tokens
D = $tokens
U = $tokens
P = $tokens
G = 300
S = { for = "i in site", initial = 1 }
X = { for = "i in site", initial = [2, 0, 1] }
[observables]
load = "sum(w[i] * X[i] for i in site)"
all = "A + B + C + D + sum(X)"
area = "integral($number)"
wave = "integral($place * $time)"
flow = "change(count(t0))"
setting = "twice"
[run]
until = 3
every = 1
max_events = 3000
)toml");
    if (chance(0.25)) text += fill("stop = \"$place == 0 and count(t1) >= 2\"\n");
    const std::size_t count = 3 + below(6);
    for (std::size_t n = 0; n < count; ++n) text += fill(fmt::format("[transitions.t{}]\n{}", n, transition()));
    text += fill(special_cases());
    if (attributes_) text += fill(job_shop());
    return without_idle_keys(draws_ == Draws::none ? without_draws(text) : text);
  }

 private:
  using Choices = std::vector<std::string>;

  static std::string without_draws(std::string text) {
    const std::pair<std::string, std::string> stand_ins[]{{"{ draw = \"uniform(low=0.5, high=1.5)\" }", "1.25"},
                                                          {"poisson(mean=3)", "3"},
                                                          {"binomial(n=U, p=0.5)", "floor(U / 2)"},
                                                          {"binomial(n=A, p=0.4)", "floor(A / 2)"}};
    for (const auto& [draw, stand_in] : stand_ins)
      for (std::size_t at = 0; (at = text.find(draw)) != std::string::npos;) text.replace(at, draw.size(), stand_in);
    return text;
  }

  // Whether a key can act depends on the whole net, so the compiler is asked. Each key has a line of its own.
  static std::string without_idle_keys(std::string text) {
    for (;;) {
      try {
        model_runs::compiled(model_runs::described(text));
        return text;
      } catch (const clockrace::InputError& refusal) {
        const std::string message = refusal.what();
        if (message.find("can do nothing here") == std::string::npos) throw;
        std::size_t start = 0;
        for (int line = std::stoi(message.substr(message.find(':') + 1)); line > 1; --line)
          start = text.find('\n', start) + 1;
        text.erase(start, text.find('\n', start) - start);
      }
    }
  }

  std::size_t below(std::size_t size) { return dice_() % size; }
  bool chance(double p) { return static_cast<double>(below(1000)) < 1000 * p; }
  std::string any(const Choices& choices) { return choices[below(choices.size())]; }
  std::string any(Choices choices, const Choices& unless_plain) {
    if (!plain_) choices.insert(choices.end(), unless_plain.begin(), unless_plain.end());
    return any(choices);
  }
  std::string maybe(double p, const std::string& line) { return chance(p) ? line + "\n" : ""; }

  std::string expansion(const std::string& word) {
    if (word == "place") return any({"A", "B", "C", "D", "X[1]"});
    if (word == "tokens") return any({"0", "1", "2", "4", "6"}, {"\"poisson(mean=3)\"", "40"});
    if (word == "drawn") return any({"0.75", "{ draw = \"uniform(low=0.5, high=1.5)\" }"});
    if (word == "shape") return any({"step", "linear"});
    if (word == "constant") return any({"0.3", "0.7", "z", "1.5 * z", "k", "q", "twice / 3"});
    if (word == "time")
      return any({"(1 + sin(4 * t))", "rain(t)", "if(mod(t, 1) < 0.2, 3, 0)", "exp(-(t - 1)^2)", "t / (1 + t)"});
    if (word == "condition")
      return any({"$place > 0", "$place < 3", "$place != $place", "load > 1", "mod(U, 2) == 0", "k < 1.5",
                  "A + B >= C or U == 1", "count(t0) < 4", "G > 290"});
    if (word == "number")
      return any({"$constant", "$place / 4", "2 / (1 + $place)", "exp(-$place / 4)", "load / 2", "sqrt($place)",
                  "if($condition, 1.5, 0.25)", "abs($place - $place) / 3", "($place + 1) / (all + 1)", "(G / 280)^4",
                  "max(0, 295 - G) / 20"});
    if (word == "scale") return plain_ ? any({"0.5", "z", "q"}) : any({"0.5", "z", "q", "k", "(0.3 + $number)"});
    if (word == "order")
      return maybe(0.6, any({"order = 'job.size'", "order = '-job.zone'", "order = 'U - job.born'"}));
    if (word == "choice") return any({"job.zone != 1", "job.size < 0.7 and U < 9", "job.zone <= mod(U, 3)"});
    if (word == "atoms") return any({"fixed(0.5)", "fixed(0.3)", "fixed(1)", "empirical(values=[0.1, 0.5, 1])"});
    return any({"exponential(mean=$scale)", "gamma(shape=3, scale=$scale / 3)", "weibull(shape=0.7, scale=$scale)",
                "lognormal(mu=-0.5, sigma=0.6)", "uniform(low=0.1, high=0.2 + $scale)",
                "weibull(shape=2, scale=$scale, shift=0.2)"});
  }

  // Replaces each $word by one of the things that it stands for.
  std::string fill(std::string text) {
    for (std::size_t at = 0; (at = text.find('$')) != std::string::npos;) {
      const std::size_t length = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz", at + 1) - at;
      text.replace(at, length, expansion(text.substr(at + 1, length - 1)));
    }
    return text;
  }

  // The first input owns the clocks.
  std::string reaction(bool delay) {
    const std::string first = expansion("place");
    const auto with = [&](const std::string& owner, const std::string& text) {
      return fmt::format("reaction = \"{}{}\"\n", owner, text) + (delay ? "per = \"" + owner + "\"\n" : "");
    };
    if (chance(0.12)) return any({"reaction = \"-> U\"\n", ""});
    if (chance(0.2))
      return "for = \"i in site, j in site\"\n" + maybe(0.6, "where = \"i != j\"") +
             with("X[i]", any({" -> X[j]", " + A -> X[j] + B"}, {" + X[j] -> 2 X[j]", " + X[j] -> X[i] + D"}));
    if (chance(0.2)) return with(first, any({" -> " + first + " + U", " + U -> " + first}));
    return with(first, any({" -> $place", " -> $place", " + $place -> $place + $place", " -> U"},
                           {" + " + first + " -> 2 $place"}));
  }

  std::string delay() {
    const bool ties = chance(0.35);
    std::string text = reaction(true) + (ties ? "delay = \"$atoms\"\n" + rank() : "delay = \"$law\"\n");
    text += maybe(0.3, any({"servers = 1", "servers = 2", "servers = \"$place\""}));
    if (plain_) return text + maybe(0.6, any({"memory = \"resume\"", "memory = \"repeat\""}));
    const std::string memory = any({"restart", "resume", "repeat", "continue"});
    // A token that stays fires ever faster as its age nears the end of a continuous law.
    if (memory != "continue" || text.find("$law") == std::string::npos) {
      text += "memory = \"" + memory + "\"\n";
    } else {
      text.replace(text.find("$law"), 4, "weibull(shape=1.5, scale=$scale)");
      text += "memory = \"continue\"\n";
    }
    if (memory != "continue") text += maybe(0.3, "speed = \"$number\"");
    return text + maybe(0.3, "hazard_ratio = \"$number\"") + maybe(0.15, "age = 0.05");
  }

  std::string rank() {
    return maybe(0.4, any({"priority = 1", "priority = -1"}, {"priority = \"mod(U, 2)\""})) +
           maybe(0.5, "weight = \"0.5 + $number\"");
  }

  std::string timed() {
    if (clocks_ && chance(0.45)) return delay();
    if (chance(0.15))
      return any({"reaction = \"D -> A\"\nguard = \"D > 1\"\n", "reaction = \"C -> B\"\nguard = \"$condition\"\n",
                  "reaction = \"C + U -> A\"\n", "reaction = \"D + B -> C + A\"\n"}) +
             "immediate = true\n" + rank();
    if (chance(0.15))
      return (plain_ && clocks_ ? "reaction = \"-> U\"\n" : reaction(false)) + rank() +
             any({"at = [0, 1, 1.5]\n", "at = 0.5\nrepeat = 0.5\n", "at = \"q\"\n"});
    return reaction(false) + any({"rate = \"$constant\"\n", "rate = \"$number\"\n", "hazard = \"$number\"\n",
                                  "hazard = \"$number * $time\"\n", "rate = \"$time\"\n"});
  }

  std::string transition() {
    std::string text = timed();
    if (text.find("guard") == std::string::npos) text += maybe(0.3, "guard = \"$condition\"");
    text += maybe(0.25, any({"take = \"oldest\"", "take = \"newest\"", "take = \"random\""}));
    Choices actions{R"x(do = ["k = if(k > 1, 0.5, 2)"])x", R"x(do = ["U = binomial(n=U, p=0.5)"])x",
                    R"x(do = ["U += floor(load + t)"])x"};
    if ((!plain_ || !clocks_) && text.find("immediate") == std::string::npos) {
      actions.emplace_back(R"x(do = ["let n = binomial(n=A, p=0.4)", "A -= n", "C += n"])x");
      actions.emplace_back(R"x(do = ["for s in site: let n = min(X[s], sum(X) > 2); X[s] -= n; B += n"])x");
    }
    if (const std::size_t per = text.find("per = \""); !plain_ && per != std::string::npos) {
      const std::size_t name = text.find('"', per) + 1;
      actions.push_back("do = [\"U += waited(" + text.substr(name, text.find('"', name) - name) + ") > 0.45\"]");
    }
    if (!plain_ && text.starts_with("reaction = \"D + B -> C"))
      actions.emplace_back(R"x(do = ["U += waited(B) > 0.45"])x");
    return text + maybe(0.3, any(actions));
  }

  // Shapes that have fast paths: a large count, tokens that only their own clocks take, and places that only dwindle.
  std::string special_cases() {
    std::string text = maybe(0.4, "[transitions.decay]\nreaction = 'G ->'\nrate = '$constant / 30'");
    if (!clocks_) return text;
    if (chance(0.4))
      text +=
          "[transitions.enter]\nreaction = '$place -> P'\nrate = '$constant'\n"
          "[transitions.leave]\nreaction = 'P -> $place'\ndelay = '$law'\n" +
          maybe(0.5, "[transitions.lose]\nreaction = 'P ->'\ndelay = '$law'");
    text += maybe(0.3,
                  "[transitions.infect]\nfor = 'i in site, j in site'\nwhere = 'i != j'\n"
                  "reaction = 'X[i] + S[j] -> X[i] + X[j]'\nper = 'X[i]'\ndelay = 'gamma(shape=2, scale=w[j])'");
    return text + maybe(0.2,
                        "[transitions.arrive]\nreaction = '-> U'\n"
                        "delay = 'map(D0=[[-5, 1], [0.5, -1]], D1=[[3, 1], [0.25, 0.25]])'");
  }

  std::string job_service() {
    const std::string memory = any({"restart", "resume", "repeat", "continue"});
    std::string text = any({"delay = 'fixed(job.size)'\n", "delay = 'gamma(shape=3, mean=job.size)'\n",
                            "delay = 'weibull(shape=2, scale=w[job.zone] * k)'\n", "delay = 'fixed(0.5)'\n"});
    text += maybe(0.6, "memory = '" + memory + "'") + maybe(0.5, any({"servers = 1", "servers = '1 + mod(U, 2)'"}));
    if (memory != "continue") text += maybe(0.4, any({"speed = '2 / Shop'", "speed = 'job.size + Line / 4'"}));
    return text + maybe(0.2, "hazard_ratio = 'job.zone + k'") + maybe(0.4, "guard = '$choice'");
  }

  // Jobs wait in Line, are served in Shop, and may leave a copy in Twin that they join at the end. A score cannot reach
  // them, so they do not read z.
  std::string job_shop() {
    const bool forks = chance(0.4);
    std::string text = "[tokens.job]\nborn = 't'\nzone = 'categorical(weights=[1, 2, 1]) - 1'\n";
    text += any({"size = 'uniform(low=0.1, high=1)'\n", "size = '0.25 * (1 + zone)'\n"});
    text += "[places.Line]\nholds = 'job'\ninitial = 3\n$order[places.Shop]\nholds = 'job'\n$order";
    text += "[places.Twin]\nholds = 'job'\n[places.Out]\nholds = 'job'\n[places.Marks]\ninitial = 0\n";
    text +=
        "[transitions.order]\n" + any({"reaction = '-> Line'\nrate = 2\n", "reaction = '$place -> Line'\nrate = 0.5\n",
                                       "reaction = '-> 2 Line'\ndelay = 'fixed(0.5)'\n"});
    text += std::string("[transitions.admit]\nreaction = 'Line -> Shop") + (forks ? " + Twin'\n" : "'\n");
    text += any({"immediate = true\nguard = 'Shop < 3 and $choice'\n", "rate = '2 * w[job.zone]'\n",
                 "rate = '4 * waited(Line) * job.size'\n", "rate = 3\nguard = '$choice'\ntake = 'newest'\n"});
    text += "[transitions.serve]\nreaction = 'Shop -> Out'\n" + job_service();
    text += "do = ['Marks += job.zone + floor(4 * (t - job.born))', 'U += job.size > 0.6']\n";
    text += maybe(0.5,
                  "[transitions.revise]\nreaction = 'Shop -> Shop'\nrate = 1\n"
                  "do = ['job.size = 1.25 - job.size', 'job.zone = mod(job.zone + 1, 3)']");
    if (!forks) return text;
    return text + "[transitions.join]\nreaction = 'Twin + Out ->'\ndo = ['Marks += Twin.zone != Out.zone']\n" +
           any({"match = 'id'\nimmediate = true\n", "match = 'zone'\nrate = 'Twin.size'\n"});
  }

  std::mt19937_64 dice_;
  bool plain_, clocks_, attributes_;
  Draws draws_;
};
