// The `at` firings that are due in the present instant of an approximate method.
#pragma once

#include <clockrace/systems/firing/watches.hpp>
#include <clockrace/systems/queues/tie_break.hpp>

namespace clockrace {

// They race once for the whole instant, so the cost of a firing does not grow with how many are due.
class DueFirings {
 public:
  bool empty() const { return firings_.empty(); }
  void add(Instance instance);
  void clear();

  // Takes one that is enabled. If none is, the rest have missed their turn. Derived values must be up to date.
  // Throws PathFailure.
  std::optional<Instance> draw(const Net& net, State state, Variates& variates);

 private:
  struct Firing {
    Instance instance;
    std::uint32_t ticket = 0;  // of its entry in the race
    bool awaits_review = false, has_fired = false;
  };

  void request_review(std::uint32_t id);
  void review(const Net& net, State state, Variates& variates);

  std::vector<Firing> firings_;
  std::vector<std::uint32_t> to_review_;
  TieBreak race_;
  Watches watches_;
};

}  // namespace clockrace
