// Which instances wait for which slots to change.
//
// An immediate or `at` instance needs no news of most of what it reads. While it is in a race, it is enough to find out
// whether it is still enabled when it wins: the race has no memory, so dropping a winner that is not biases nothing.
// While it is disabled, only what holds it back matters. So a firing does not cost a visit to each of the many
// instances that share its places.
#pragma once

#include <clockrace/components/net.hpp>

#include <map>

namespace clockrace {

// Whether so many of a family's instances may read one slot that they are better off watching it.
bool is_crowded(const Net& net, const Family& family);

// A watch ends when it wakes its instance. It may outlast its reason, and then wakes the instance for nothing.
class Watches {
 public:
  void clear() { lists_.clear(); }

  // For an instance that is disabled: one input that it lacks, or else all that its guard reads.
  void await_enabling(const Net& net, Instance instance, State state, std::uint32_t id);
  // For one that is enabled: what its priority and weight read.
  void await_new_rank(const Net& net, Instance instance, State state, std::uint32_t id);

  // Calls visit(id) for each watch on the slot.
  template <class Visit>
  void wake(std::uint32_t slot, const Visit& visit) {
    if (const auto list = lists_.find(slot); list != lists_.end()) wake(list, visit);
  }

  // The same on all slots that have changed since they were first watched, for a driver that is told of no changes.
  template <class Visit>
  void wake_changed(State state, const Visit& visit) {
    for (auto list = lists_.begin(); list != lists_.end();)
      list = state[list->first] == list->second.value ? std::next(list) : wake(list, visit);
  }

 private:
  struct List {
    double value;
    std::vector<std::uint32_t> ids;
    std::size_t distinct = 0;  // how many there were when repeats were last removed
  };
  using Lists = std::map<std::uint32_t, List>;

  template <class Visit>
  Lists::iterator wake(Lists::iterator list, const Visit& visit) {
    for (const std::uint32_t id : list->second.ids) visit(id);
    return lists_.erase(list);
  }
  void watch(std::uint32_t slot, State state, std::uint32_t id);
  void watch(const Formula& formula, std::uint32_t row, State state, std::uint32_t id);

  Lists lists_;
};

}  // namespace clockrace
