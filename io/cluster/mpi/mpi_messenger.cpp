#include <clockrace/io/cluster/messenger.hpp>

#include <mpi.h>

#include <list>

namespace clockrace {
namespace {

// MPI's default is to end the job on an error, so no status needs checking.
class MpiMessenger : public Messenger {
 public:
  MpiMessenger() {
    int provided = 0;
    MPI_Init_thread(nullptr, nullptr, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank_);
    MPI_Comm_size(MPI_COMM_WORLD, &size_);
  }

  int rank() const override { return rank_; }
  int size() const override { return size_; }

  void send(int to, std::vector<std::uint8_t> bytes) override {
    Sending& sending = sending_.emplace_back(Sending{std::move(bytes)});
    MPI_Isend(sending.bytes.data(), static_cast<int>(sending.bytes.size()), MPI_BYTE, to, 0, MPI_COMM_WORLD,
              &sending.request);
  }

  std::optional<Message> receive() override {
    forget_sent();
    int waiting = 0, size = 0;
    MPI_Status status;
    MPI_Iprobe(MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, &waiting, &status);
    if (!waiting) return std::nullopt;
    MPI_Get_count(&status, MPI_BYTE, &size);
    Message message{status.MPI_SOURCE, std::vector<std::uint8_t>(size)};
    MPI_Recv(message.bytes.data(), size, MPI_BYTE, message.from, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return message;
  }

  void finish() override {
    for (Sending& sending : sending_) MPI_Wait(&sending.request, MPI_STATUS_IGNORE);
    MPI_Finalize();
  }

 private:
  struct Sending {
    std::vector<std::uint8_t> bytes;
    MPI_Request request = MPI_REQUEST_NULL;
  };

  void forget_sent() {
    for (int sent = 1; sent && !sending_.empty();) {
      MPI_Test(&sending_.front().request, &sent, MPI_STATUS_IGNORE);
      if (sent) sending_.pop_front();
    }
  }

  int rank_ = 0, size_ = 0;
  std::list<Sending> sending_;
};

}  // namespace
}  // namespace clockrace

clockrace::Messenger* clockrace_mpi_messenger() { return new clockrace::MpiMessenger; }
