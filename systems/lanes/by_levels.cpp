#include <clockrace/systems/lanes/by_levels.hpp>

#include <algorithm>
#include <map>
#include <set>

namespace clockrace {
namespace {

void for_each_input(LaneInstruction& x, const auto& visit) {
  visit(x.a);
  if (arity(x.op) > 1 && x.terms.empty()) visit(x.b);
  if (arity(x.op) > 2) visit(x.c);
  for (auto& term : x.terms) visit(term.first);
}

}  // namespace

// Each result gets a row of its own, so that only its readers wait for it. A row's last value goes straight there,
// unless something reads its first.
LaneProgram by_levels(const LaneProgram& program, Row first_free) {
  std::map<Row, std::size_t> last_writer;
  for (std::size_t k = 0; k < program.size(); ++k) last_writer[program[k].out] = k;

  struct Result {
    Row row;
    std::uint32_t depth;
  };
  std::map<Row, Result> results;
  std::set<Row> first_read;
  std::vector<std::pair<std::uint32_t, LaneInstruction>> leveled;
  LaneProgram copies;
  for (LaneInstruction x : program) {
    std::uint32_t depth = 0;
    for_each_input(x, [&](Row& input) {
      const auto found = results.find(input);
      if (found == results.end()) {
        first_read.insert(input);
        return;
      }
      input = found->second.row;
      depth = std::max(depth, found->second.depth + 1);
    });
    const Row wanted = x.out;
    const bool is_last = last_writer[wanted] == leveled.size();
    if (!is_last || first_read.contains(wanted)) x.out = first_free++;
    if (is_last && x.out != wanted) copies.push_back({Op::load, true, wanted, x.out});
    results[wanted] = {x.out, depth};
    leveled.emplace_back(depth, std::move(x));
  }
  std::ranges::stable_sort(leveled, {}, [](const auto& entry) {
    return std::tuple(entry.first, entry.second.op, entry.second.terms.empty(), entry.second.exact);
  });
  LaneProgram sorted;
  for (auto& entry : leveled) sorted.push_back(std::move(entry.second));
  sorted.insert(sorted.end(), copies.begin(), copies.end());
  return sorted;
}

}  // namespace clockrace
