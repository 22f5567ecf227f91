// Selection in proportion to weight, in constant time (Slepoy, Thompson and Plimpton 2008).
#pragma once

#include <clockrace/systems/samplers/sum_tree.hpp>

namespace clockrace {

// Weights with one binary exponent form a group. A group is chosen by its sum, and then a member by rejection, which
// accepts at least half of its tries. A group adds up its members' mantissas as integers, so totals cannot drift.
class CompositionRejection {
 public:
  explicit CompositionRejection(std::size_t size = 0) { reset(size); }

  // Makes `size` weights, all 0.
  void reset(std::size_t size);
  // Adds weights of 0 until there are `size`.
  void grow(std::size_t size) {
    if (size > items_.size()) items_.resize(size);
  }

  std::size_t size() const { return items_.size(); }
  double total() const { return sums_.total(); }
  double weight(std::size_t index) const { return items_[index].weight; }

  // The weight must be finite and not negative.
  void set(std::size_t index, double weight);

  // The total must be positive.
  template <class Uniforms>
  std::uint32_t pick(Uniforms& variates) const {
    const std::vector<Member>& members = groups_[sums_.pick(variates)].members;
    const auto count = static_cast<double>(static_cast<std::int64_t>(members.size()));
    // One uniform names a member by its whole part, and tests it by its fraction.
    const auto attempt = [&](std::uint32_t& index) {
      const double u = variates.uniform() * count;
      const auto position = static_cast<std::int64_t>(u);
      const Member& member = members[static_cast<std::size_t>(position)];
      index = member.index;
      return u - static_cast<double>(position) < member.acceptance;
    };
    // Two tries at once seldom both fail, which keeps the branch predictable.
    for (;;) {
      std::uint32_t tried[2];
      const bool first = attempt(tried[0]), second = attempt(tried[1]);
      if (first | second) return tried[!first];
    }
  }

 private:
  struct Item {
    double weight = 0;
    std::uint32_t group = 0, position = 0;
  };
  struct Member {
    double acceptance;  // the weight over its group's ceiling, in [1/2, 1)
    std::uint32_t index;
  };
  struct Group {
    std::vector<Member> members;
    std::int64_t high = 0, low = 0;  // sums of the upper and lower halves of the mantissas
    double floor = 0;                // the least weight that belongs here
    std::uint32_t exponent = 0;

    void count(double acceptance, std::int64_t sign);
    double sum() const;
  };

  std::uint32_t open_group(std::uint32_t exponent);

  std::vector<Item> items_;
  std::vector<Group> groups_;  // in the order of first use; those past `used_` only keep their memory
  std::uint32_t used_ = 0;
  std::vector<std::uint16_t> group_at_;  // by exponent: the group plus 1, or 0
  SumTree sums_;
};

}  // namespace clockrace
