#include <clockrace/components/error.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <numeric>
#include <vector>

namespace clockrace {
namespace {

std::string located(const Source& source, std::string_view cause) {
  if (source.file.empty()) return std::string(cause);
  if (source.line == 0) return fmt::format("{}: {}", source.file, cause);
  return fmt::format("{}:{}: {}", source.file, source.line, cause);
}

// Edits between two words, ignoring letter case. Swapping neighbours is one edit.
std::size_t edit_distance(std::string_view a, std::string_view b) {
  const auto same = [&](std::size_t i, std::size_t j) {
    return std::tolower(static_cast<unsigned char>(a[i - 1])) == std::tolower(static_cast<unsigned char>(b[j - 1]));
  };
  std::vector<std::size_t> older(b.size() + 1), old(b.size() + 1), row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (std::size_t i = 1; i <= a.size(); ++i) {
    std::swap(older, old);
    std::swap(old, row);
    row[0] = i;
    for (std::size_t j = 1; j <= b.size(); ++j) {
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, old[j - 1] + !same(i, j)});
      if (i > 1 && j > 1 && same(i, j - 1) && same(i - 1, j)) row[j] = std::min(row[j], older[j - 2] + 1);
    }
  }
  return row.back();
}

}  // namespace

InputError::InputError(const Source& source, std::string_view cause) : std::runtime_error(located(source, cause)) {}

std::string suggestion(std::string_view word, std::span<const std::string> known) {
  constexpr std::size_t longest_compared = 64;
  word = word.substr(0, longest_compared);
  const std::string* best = nullptr;
  std::size_t least = word.size() / 2 + 1;
  for (const std::string& name : known) {
    const std::size_t distance = edit_distance(word, std::string_view(name).substr(0, longest_compared));
    if (distance < least) {
      least = distance;
      best = &name;
    }
  }
  return best ? fmt::format("; did you mean '{}'?", *best) : "";
}

}  // namespace clockrace
