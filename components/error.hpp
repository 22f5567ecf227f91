// The two kinds of error that a user can cause. A bug is an assertion instead.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>

namespace clockrace {

// A place in the user's input. `file` may also name a flag; line 0 stands for the whole of it.
struct Source {
  std::string file;
  std::uint32_t line = 0;
};

// Bad input, found before anything is written (exit status 2).
class InputError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
  InputError(const Source& source, std::string_view cause);
};

// A failure while running (exit status 1).
class RunError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

// "; did you mean 'x'?" for the known name nearest to `word`, or "" if none is near.
std::string suggestion(std::string_view word, std::span<const std::string> known);

}  // namespace clockrace
