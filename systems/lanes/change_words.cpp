#include <clockrace/systems/lanes/change_words.hpp>

#include <algorithm>
#include <bit>
#include <cmath>

namespace clockrace {

std::vector<ChangeWord> pack_changes(const std::vector<RowChanges>& rows, double steps) {
  constexpr int mantissa = 52;
  std::vector<ChangeWord> words;
  int shift = mantissa;
  for (const RowChanges& changes : rows) {
    const auto [least, most] = std::minmax_element(changes.by_outcome.begin(), changes.by_outcome.end());
    const double lowest = steps * *least;
    const int bits = std::max(1, static_cast<int>(std::bit_width(static_cast<std::uint64_t>(steps * *most - lowest))));
    if (shift + bits > mantissa) {
      words.push_back({{}, std::vector<std::uint64_t>(changes.by_outcome.size())});
      shift = 0;
    }
    ChangeWord& word = words.back();
    const double unit = std::ldexp(1.0, mantissa - shift);
    word.fields.push_back(
        {changes.row, changes.replaces, ((std::uint64_t{1} << bits) - 1) << shift, unit, unit - lowest});
    for (std::size_t outcome = 0; outcome < word.outcomes.size(); ++outcome)
      word.outcomes[outcome] |= static_cast<std::uint64_t>(changes.by_outcome[outcome] - lowest) << shift;
    shift += bits;
  }
  return words;
}

}  // namespace clockrace
