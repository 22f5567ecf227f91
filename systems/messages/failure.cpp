#include <clockrace/systems/messages/failure.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

namespace clockrace {

PathFailure blame(const Net& net, Instance instance, const PathFailure& failure) {
  if (instance.family == none) return failure;
  const std::string cause =
      fmt::format("transition '{}': {}", instance_name(net, instance.family, instance.row), failure.what());
  return {failure.status, InputError(net.families[instance.family].source, cause).what()};
}

void fail_hazard(const Net& net, Instance instance, double hazard) {
  const std::string what = std::isnan(hazard)   ? "not a number"
                           : hazard < 0         ? fmt::format("negative ({})", hazard)
                           : std::isinf(hazard) ? "infinite"
                                                : "unbounded just ahead";
  const bool is_flux = hazard < 0 && net.families[instance.family].kinetic_law;
  const std::string advice = is_flux ? ", which only --method ode allows of a kinetic law" : "";
  throw blame(net, instance, {Status::bad_hazard, "its hazard is " + what + advice});
}

void HazardTally::add(Instance instance, double hazard) {
  total_ += hazard;
  if (hazard > most_) largest_ = instance;
  most_ = std::max(most_, hazard);
}

void HazardTally::check(const Net& net) const {
  if (!(total_ > net.max_hazard)) return;
  if (std::isinf(most_)) fail_hazard(net, largest_, most_);
  if (std::isinf(total_))
    throw blame(net, largest_, {Status::bad_hazard, "it has the largest of hazards whose total is infinite"});
  throw blame(net, largest_,
              {Status::hazard_too_high,
               fmt::format("it has the largest share of a total hazard of {}, which is over max_hazard = {}", total_,
                           net.max_hazard)});
}

void fail_value(const Net& net, Instance instance, std::string_view key, double value, std::string_view wanted) {
  throw blame(net, instance, {Status::bad_value, fmt::format("`{}` is {}, but must be {}", key, value, wanted)});
}

void fail_count(const Net& net, std::uint32_t block, std::uint32_t slot, double count) {
  const std::string_view fraction =
      net.blocks[block].holds == Block::Holds::amount
          ? "a count is a whole number (use --method ode, or a `tokens_per_unit` that makes it one or more)"
          : "a count is a whole number (whole(x) rounds x)";
  const std::string_view why = count < 0               ? "a count cannot be negative"
                               : count > largest_count ? "a count overflows at 2^53"
                               : std::isnan(count)     ? "that is not a number"
                                                       : fraction;
  throw PathFailure(Status::bad_count,
                    fmt::format("'{}' would hold {} tokens, but {}", slot_name(net, block, slot), count, why));
}

void fail_max_events(const Net& net, Instance next) {
  throw blame(net, next,
              {Status::too_many_events, fmt::format("firing it would pass max_events = {}", net.max_events)});
}

void fail_endless_instant(const Net& net, Instance last) {
  throw blame(net, last,
              {Status::endless_instant, "it is part of an endless loop of firings, in which no time passes"});
}

bool InstantWatch::endless(const Net& net, State state, double time, double events) {
  poll_interrupt();
  if (time == time_) return events > limit_;
  double things = 0;
  for (const Block& block : net.blocks)
    for (std::uint32_t k = 0; block.kind == Block::Kind::place && k < block.size; ++k) things += state[block.first + k];
  for (const Family& family : net.families) things += family.rows;
  time_ = time;
  limit_ = events + std::min(1e6 + 20 * things, 1e9);
  return false;
}

std::string failure_text(const Net& net, const PathFailure& failure, std::uint64_t path, double time) {
  std::string who = fmt::format("replicate {}", path % net.layout.replicates);
  if (net.layout.scenarios > 1) who += fmt::format(" of scenario {}", path / net.layout.replicates);
  return fmt::format("{}, at time {} in {}", failure.what(), time, who);
}

}  // namespace clockrace
