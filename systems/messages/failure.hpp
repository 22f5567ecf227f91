// Why a replicate fails. Every driver words these the same way.
#pragma once

#include <clockrace/components/net.hpp>
#include <clockrace/components/result_block.hpp>

namespace clockrace {

class PathFailure : public RunError {
 public:
  PathFailure(Status why, const std::string& cause) : RunError(cause), status(why) {}

  Status status;
};

// The same failure, laid at a transition's door.
PathFailure blame(const Net& net, Instance instance, const PathFailure& failure);

// Each of these throws a PathFailure.
[[noreturn]] void fail_hazard(const Net& net, Instance instance, double hazard);

[[noreturn]] void fail_value(const Net& net, Instance instance, std::string_view key, double value,
                             std::string_view wanted);
[[noreturn]] void fail_count(const Net& net, std::uint32_t block, std::uint32_t slot, double count);
[[noreturn]] void fail_max_events(const Net& net, Instance next);
[[noreturn]] void fail_endless_instant(const Net& net, Instance last);

// Adds up the hazards of one state.
class HazardTally {
 public:
  void add(Instance instance, double hazard);
  Instance largest() const { return largest_; }
  // Throws PathFailure, naming the largest, if the total is over max_hazard.
  void check(const Net& net) const;

 private:
  Instance largest_;
  double total_ = 0, most_ = -1;
};

// Watches for an endless loop at one instant. A driver reviews it every so many firings.
class InstantWatch {
 public:
  static constexpr double interval = 1 << 18;

  // Whether the time has stood still for more firings than the net's tokens and transitions can account for.
  bool endless(const Net& net, State state, double time, double events);

 private:
  double time_ = -1, limit_ = 0;
};

// With the time, and the replicate that this path is.
std::string failure_text(const Net& net, const PathFailure& failure, std::uint64_t path, double time);

}  // namespace clockrace
