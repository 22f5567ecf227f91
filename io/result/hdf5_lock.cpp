#include <clockrace/io/result/hdf5_lock.hpp>

#include <atomic>
#include <utility>

namespace clockrace::h5 {
namespace {

// Turns go by ticket. A mutex would let a long join take it back each time, before any waiting thread had woken.
std::atomic<unsigned> next_ticket = 0, serving = 0;
thread_local int locks_held = 0;

void await_turn() {
  const unsigned ticket = next_ticket++;
  for (unsigned now = serving; now != ticket; now = serving) serving.wait(now);
}

void end_turn() {
  ++serving;
  serving.notify_all();
}

}  // namespace

Lock::Lock() {
  if (locks_held++ == 0) await_turn();
}

Lock::~Lock() {
  if (--locks_held == 0) end_turn();
}

Recess::Recess() : locks_(std::exchange(locks_held, 0)) {
  if (locks_ > 0) end_turn();
}

Recess::~Recess() {
  if (locks_ > 0) await_turn();
  locks_held = locks_;
}

}  // namespace clockrace::h5
