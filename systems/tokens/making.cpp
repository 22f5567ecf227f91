#include <clockrace/systems/tokens/making.hpp>

#include <fmt/format.h>

namespace clockrace {

PathFailure blame_making(const TokenKind& kind, const PathFailure& failure) {
  return {failure.status, fmt::format("in making a {}, {}", kind.name, failure.what())};
}

void fail_attribute(const Net& net, std::uint32_t kind, std::uint32_t position) {
  const TokenKind& own = net.token_kinds[kind];
  throw PathFailure(Status::bad_value,
                    fmt::format("{}.{} would not be a number", own.name, own.attributes[position - view_slot::id]));
}

void fail_order(const Block& place) {
  throw PathFailure(Status::bad_value, fmt::format("the `order` of '{}' is not a number", place.name));
}

}  // namespace clockrace
