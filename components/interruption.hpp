// Lets a signal end a long loop in any layer. The loop calls poll_interrupt(), and whoever started the work on that
// thread says, with an InterruptScope, when to give up.
#pragma once

#include <cstddef>
#include <functional>

namespace clockrace {

// It is no std::exception, so that nothing takes it for a fault of the model. Whatever the interrupted code was
// changing is fit only to be destroyed.
struct Interrupted {};

// While it lives, each poll on its thread asks `wanted`, and then the scopes around it. Once `wanted` has said yes, it
// must go on doing so.
class InterruptScope {
 public:
  explicit InterruptScope(std::function<bool()> wanted);
  InterruptScope(const InterruptScope&) = delete;
  ~InterruptScope();

 private:
  friend void poll_interrupt();

  std::function<bool()> wanted_;
  const InterruptScope* outer_;
};

// Throws Interrupted if this thread's work is no longer wanted. It may cost as much as reading a clock.
void poll_interrupt();

// The same on one turn in 1,024, for a loop whose turns are short.
inline void poll_interrupt(std::size_t turn) {
  if (turn % 1024 == 1023) [[unlikely]]
    poll_interrupt();
}

}  // namespace clockrace
