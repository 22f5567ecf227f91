// Rank 0 lends paths to the other ranks as they ask. Each rank writes parts of its own, so no data passes through MPI.
#pragma once

#include <clockrace/io/cluster/messenger.hpp>
#include <clockrace/io/result/study_record.hpp>

#include <condition_variable>

namespace clockrace {

// What every rank must agree on.
struct Plan {
  Identity identity;
  std::string output, token;
  std::uint64_t kept = 0;  // the replicates of each scenario that are copied from the output as it stands
};

// How one rank's work ended, or all of them together.
struct Ending {
  std::uint64_t saved = 0;         // paths
  std::optional<Failure> failure;  // of a replicate
  std::string error;               // of the rank itself
};

// Runs only while its rank is listening. A long gap between two readings, as when the job was suspended, says nothing
// about the other ranks, so it counts for little.
class ListeningClock {
 public:
  using Seconds = std::chrono::duration<double>;

  Seconds read(Seconds patience);

 private:
  std::chrono::steady_clock::time_point last_ = std::chrono::steady_clock::now();
  Seconds listened_{0};
};

// Rank 0, or with no messenger a lone process.
class Leader {
 public:
  explicit Leader(Messenger* messenger);

  int ranks() const { return static_cast<int>(followers_.size()) + 1; }

  // One of these two comes first.
  void start(const Plan& plan);
  void dismiss();

  // Answers the others, and returns the paths that they have ended. Stopping the queue stops them, and they it.
  std::uint64_t serve(PathQueue& queue);

  // Serves until all are done, calling `tick` meanwhile, and adds their endings to its own.
  void finish(PathQueue& queue, Ending& ending, const std::function<void()>& tick);

 private:
  struct Follower {
    ListeningClock::Seconds heard{0};
    std::uint64_t ended = 0;
    bool done = false;
  };

  void answer(const Messenger::Message& message, PathQueue& queue);
  void check_silence(PathQueue& queue);

  Messenger* messenger_;
  std::vector<Follower> followers_;  // ranks 1 and up
  std::uint64_t ended_ = 0, told_limit_ = PathSource::no_limit;
  std::size_t working_;
  ListeningClock clock_;
  ListeningClock::Seconds listened_{0};
  std::chrono::steady_clock::time_point checked_;
  bool lost_rank_ = false;
  Ending ending_;
};

// Any other rank. Workers call take(), and the thread that made it calls the rest.
class Follower : public PathSource {
 public:
  Follower(Messenger& messenger, detail::Tiling tiles, std::uint64_t lanes, std::uint64_t threads)
      : messenger_(messenger), tiles_(tiles), lanes_(lanes), threads_(threads) {}

  // Nothing, if rank 0 dismisses it.
  std::optional<Plan> await_plan();

  Range take(std::uint64_t wanted) override;

  // Reports the paths ended so far, and passes on requests and their answers.
  void exchange(std::uint64_t ended);

  // Throws RunError if rank 0 is no longer there to hear it.
  void finish(const Ending& ending);

 private:
  Messenger& messenger_;
  detail::Tiling tiles_;
  std::uint64_t lanes_, threads_;
  std::chrono::steady_clock::time_point started_, reported_;
  ListeningClock clock_;
  ListeningClock::Seconds heard_{0};
  std::uint64_t told_limit_ = no_limit;
  bool lost_leader_ = false;

  std::mutex mutex_;
  std::condition_variable answered_;
  Range lease_;
  std::uint64_t lease_size_ = 0, to_ask_ = 0;
  std::chrono::steady_clock::time_point leased_;
  bool exhausted_ = false;
};

// How often a rank looks for messages. MPI's own waits would spin, and take a core from the workers.
constexpr std::chrono::milliseconds message_period{2};

}  // namespace clockrace
