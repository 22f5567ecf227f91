// Pieces of messages and reports.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace clockrace {

// "1,234".
std::string with_commas(std::uint64_t count);
// "1,234 paths", or "1 path".
std::string counted(std::uint64_t count, std::string_view noun);

std::string lower_case(std::string_view text);

// What follows "unknown key 'x'", where the language fixes the words: the nearest, if one is near, and all of them.
std::string choices(std::string_view word, std::span<const std::string> known);

}  // namespace clockrace
