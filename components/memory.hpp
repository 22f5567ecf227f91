// What becomes of a clock that is suspended. Every driver goes by these traits, and none by a policy's name.
#pragma once

#include <array>
#include <string_view>

namespace clockrace {

struct Memory {
  std::string_view name;
  bool keeps_duration = false;  // it runs again with the duration that it drew
  bool keeps_age = false;       // and from the age that it had reached
  bool has_token_age = false;   // its age is its token's time in the place

  bool forgets() const { return !keeps_duration && !has_token_age; }
  // Its duration is then known to pass the greatest age that it has had, which may be more than its present one.
  bool rewinds() const { return keeps_duration && !keeps_age; }
};

// The first is the default.
inline constexpr auto memory_policies = std::to_array<Memory>({
    {.name = "restart"},
    {.name = "resume", .keeps_duration = true, .keeps_age = true},
    {.name = "repeat", .keeps_duration = true},
    {.name = "continue", .has_token_age = true},
});

}  // namespace clockrace
