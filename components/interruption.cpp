#include <clockrace/components/interruption.hpp>

#include <utility>

namespace clockrace {
namespace {

thread_local const InterruptScope* innermost = nullptr;

}  // namespace

InterruptScope::InterruptScope(std::function<bool()> wanted)
    : wanted_(std::move(wanted)), outer_(std::exchange(innermost, this)) {}

InterruptScope::~InterruptScope() { innermost = outer_; }

void poll_interrupt() {
  for (const InterruptScope* scope = innermost; scope; scope = scope->outer_)
    if (scope->wanted_()) throw Interrupted{};
}

}  // namespace clockrace
