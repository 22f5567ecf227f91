#include <clockrace/runtime/compiler/table_joins.hpp>

#include <clockrace/runtime/compiler/binder.hpp>
#include <clockrace/runtime/compiler/event_tables.hpp>

#include <algorithm>

namespace clockrace {
namespace {

using Kind = Syntax::Kind;

// A condition that needs `column == index`, where the column is the new index's and the other index is bound already.
struct Join {
  const Syntax *column, *index;
};

std::optional<Join> find_join(const Scope& outer, const std::string& variable, const Syntax& condition) {
  if (condition.kind == Kind::chain && condition.children[1].joint == Op::both) {
    for (const Syntax& part : condition.children)
      if (const std::optional<Join> join = find_join(outer, variable, part)) return join;
  }
  if (condition.kind != Kind::operation || condition.op != Op::equal) return std::nullopt;
  const bool column_first = condition.children[0].kind == Kind::member;
  const Syntax &column = condition.children[!column_first], &index = condition.children[column_first];
  const bool is_own = column.kind == Kind::member && column.children[0].name == variable;
  const bool is_outer = index.kind == Kind::name && index.children.empty() && index.name != variable &&
                        outer.domain->find(index.name) && !outer.local(index.name);
  return is_own && is_outer ? std::optional(Join{&column, &index}) : std::nullopt;
}

// Rows without a key stay with the first outer row, where the condition either excuses them or names their fault.
Expansion matching_rows(Compilation& c, const Scope& outer, const Term& wanted, const Domain& inner,
                        const std::vector<std::optional<double>>& keys) {
  std::vector<std::uint32_t> sorted = *iota_column(keys.size()), outer_rows, inner_rows;
  const auto key_of = [&](std::uint32_t row) { return keys[row]; };
  std::ranges::stable_sort(sorted, {}, key_of);
  const auto add = [&](std::uint32_t row, std::optional<double> key) {
    const auto first = std::ranges::lower_bound(sorted, key, {}, key_of);
    inner_rows.insert(inner_rows.end(), first, std::ranges::upper_bound(sorted, key, {}, key_of));
    c.require_room(static_cast<double>(inner_rows.size()), outer.source, outer.subject, NetBuilder::Room::passing);
    outer_rows.resize(inner_rows.size(), row);
  };
  add(0, std::nullopt);
  for (std::uint32_t row = 0; row < outer.domain->rows; ++row) add(row, wanted[row]);
  Expansion result{outer.domain->select(outer_rows), {0, share(std::move(outer_rows))}};
  result.domain.indices.push_back(inner.select(inner_rows).indices[0]);
  return result;
}

}  // namespace

Expansion expand_where(Compilation& c, const Scope& scope, const std::vector<Binding>& bindings,
                       const Syntax& condition) {
  const bool may_join = bindings.size() == 1 && scope.domain->rows > 1;
  const std::optional<Join> join = may_join ? find_join(scope, bindings[0].variables[0], condition) : std::nullopt;
  if (!join) return expand(c, scope, bindings);
  const Domain single, inner = expand(c, scope.over(single), bindings).domain;
  if (!is_column(c, scope.over(inner), *join->column)) return expand(c, scope, bindings);
  const Term wanted = bind(c, scope, *join->index);
  return matching_rows(c, scope, wanted, inner, column_keys(c, scope.over(inner), *join->column, wanted.axis));
}

}  // namespace clockrace
