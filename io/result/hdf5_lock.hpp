// HDF5 is thread-safe only in some builds, and threads of one program may each run a study. So they take turns.
#pragma once

namespace clockrace::h5 {

// Held around every use of HDF5, even of its constants, which are calls. A thread may hold several.
class Lock {
 public:
  Lock();
  Lock(const Lock&) = delete;
  ~Lock();
};

// While it lives, this thread's Locks are given up. Threads that were waiting go before it has them again.
class Recess {
 public:
  Recess();
  Recess(const Recess&) = delete;
  ~Recess();

 private:
  int locks_;
};

}  // namespace clockrace::h5
