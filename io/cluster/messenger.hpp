// Small messages between the ranks of one run. The MPI plug-in implements it, so nothing else links MPI.
#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

namespace clockrace {

// For one thread. Only finish() waits. Messages from one rank to another keep their order.
class Messenger {
 public:
  struct Message {
    int from;
    std::vector<std::uint8_t> bytes;
  };

  virtual ~Messenger() = default;

  virtual int rank() const = 0;
  virtual int size() const = 0;
  virtual void send(int to, std::vector<std::uint8_t> bytes) = 0;
  virtual std::optional<Message> receive() = 0;

  // How long a rank may be silent before it counts as dead. Its file system may stall for a while.
  virtual std::chrono::duration<double> patience() const { return std::chrono::seconds(120); }

  // Every rank calls it last. One that exits without doing so has failed, and its launcher ends the others.
  virtual void finish() = 0;
};

// Joins the other ranks if mpirun or srun started several, and is otherwise null.
// Throws InputError if there are several but MPI cannot join them, since each would do all of the work.
std::unique_ptr<Messenger> connect_ranks();

}  // namespace clockrace

// The plug-in's entry point. The caller owns the result.
extern "C" clockrace::Messenger* clockrace_mpi_messenger();
