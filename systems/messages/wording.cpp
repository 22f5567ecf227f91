#include <clockrace/systems/messages/wording.hpp>

#include <clockrace/components/error.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cctype>

namespace clockrace {

std::string with_commas(std::uint64_t count) {
  return count < 1000 ? std::to_string(count) : fmt::format("{},{:03}", with_commas(count / 1000), count % 1000);
}

std::string counted(std::uint64_t count, std::string_view noun) {
  return fmt::format("{} {}{}", with_commas(count), noun, count == 1 ? "" : "s");
}

std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string choices(std::string_view word, std::span<const std::string> known) {
  const std::string nearest = suggestion(word, known);
  return fmt::format("{} choices are {}", nearest.empty() ? "; the" : nearest + " The", fmt::join(known, ", "));
}

}  // namespace clockrace
