#pragma once

#include <clockrace/runtime/compiler/term.hpp>

#include <unordered_set>

namespace clockrace {

// A net under construction, with the graph that its formulas are cut from.
class NetBuilder {
 public:
  explicit NetBuilder(std::string file);

  Net net;
  Graph graph;

  // Refuses, before anything is built, `rows` more rows than the limits or the memory allow.
  enum class Room { passing, kept };
  void require_room(double rows, const Source& source, std::string_view subject, Room room = Room::kept);

  std::uint32_t add_block(Block::Kind kind, std::string name, std::size_t size, Uses uses);

  // Adds a block for the derived value, whose `kind`, `count` and `body` are set, and returns the block.
  std::uint32_t add_derived(Derived derived, std::string name = {});

  Uses uses(const Term& term) const { return term.known() ? 0 : graph[term.node].uses; }
  NodeId node(const Term& term);
  Term term(NodeId id) const;
  Formula formula(const Term& term);
  NumberColumn numbers(const Term& known) { return {known.constant, keep(known.column)}; }
  SlotColumn slots(std::uint32_t block, const PositionColumn& at = {});
  Term load(const SlotColumn& slots);
  Term load(std::uint32_t block, const PositionColumn& at = {}) { return load(slots(block, at)); }

  // Folds what is known, column by column.
  Term apply(Op op, const Term& a, const Term& b = {}, const Term& c = {}, const Series* series = nullptr);

  // The term for other rows: row r of the result is row rows[r] of the original.
  Term reindex(const Term& term, const PositionColumn& rows);

  // Moves the parts that depend on parameters alone into slots, so that events do not compute them again.
  Formula hoisted(const Term& term, std::size_t rows);

  // Equal columns become one, so that the graph sees that two loads of X[i + 1] are the same.
  template <class T>
  const T* keep(const std::shared_ptr<const std::vector<T>>& column) {
    if (!column) return nullptr;
    const auto [kept, added] = columns_[std::is_integral_v<T>].emplace(reinterpret_cast<const char*>(column->data()),
                                                                       column->size() * sizeof(T));
    if (added) net.owned.push_back(column);
    return reinterpret_cast<const T*>(kept->data());
  }

 private:
  std::array<std::unordered_set<std::string_view>, 2> columns_;  // the bytes of numbers, and of indices
  std::string file_;
  double memory_, total_rows_ = 0;
  std::size_t operations_in_time_ = 0;
  std::unordered_map<NodeId, NodeId> hoisted_;
};

}  // namespace clockrace
