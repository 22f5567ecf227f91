// How many clocks a delay runs, for every driver: the least of `servers` and the times that each input would let it
// fire. A delay without inputs has one. Its guard must hold too, which is for the caller to see to.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/systems/expression/value.hpp>

#include <cmath>

namespace clockrace {

inline double smaller(double a, double b) { return std::min(a, b); }
inline double larger(double a, double b) { return std::max(a, b); }
inline double rounded_down(double x) { return std::floor(x); }
inline Value rounded_down(Value x) { return x.apply(Op::floor); }

// Number is double, or Value to write the rule into a graph. tokens(arc) is the count of an input, and `one` is 1.
template <class Number, class Tokens>
Number clocks_to_run(const Net& net, Instance delay, Number one, std::optional<Number> servers, const Tokens& tokens) {
  const Family& family = net.families[delay.family];
  const auto whole = [&](Number x) { return net.whole_counts() ? rounded_down(x) : x; };
  std::optional<Number> count;
  const auto limit_to = [&](Number most) { count = count ? smaller(*count, most) : most; };
  if (family.per == none) limit_to(one);
  if (servers) limit_to(whole(larger(*servers, 0.0)));
  for (const Arc& arc : family.arcs) {
    const double need = arc.need[delay.row];
    if (need > 0) limit_to(need == 1 ? tokens(arc) : whole(tokens(arc) / need));
  }
  return count.value_or(one);
}

}  // namespace clockrace
