#include <clockrace/runtime/drivers/lanes/token_numbers.hpp>

namespace clockrace {

std::int64_t TokenNumbers::number(std::size_t place, double rank, bool taken) {
  Place& tokens = places_[place];
  while (static_cast<double>(tokens.present.size()) <= rank) tokens.present.push_back(tokens.arrived++);
  const auto token = tokens.present.begin() + static_cast<std::ptrdiff_t>(rank);
  const std::int64_t result = *token;
  if (taken) tokens.present.erase(token);
  return result;
}

}  // namespace clockrace
