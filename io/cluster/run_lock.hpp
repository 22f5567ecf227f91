// Keeps two runs from using one work folder. flock alone cannot: some cluster file systems lack it, and on others it
// is local to a node. So the lock is a file, made with O_EXCL, that names its holder and is touched every few seconds.
#pragma once

#include <clockrace/io/cluster/draft_file.hpp>
#include <clockrace/io/result/run_study.hpp>

#include <thread>

namespace clockrace {

class RunLock {
 public:
  // `token` tells this run from others.
  RunLock(std::filesystem::path output, const std::filesystem::path& folder, std::string token);
  ~RunLock() { release(); }

  // Makes the folder, and takes the lock if there is none. One that seems abandoned stays until seize(), so that a run
  // which is refused changes nothing. Throws InputError if its holder is alive, and may throw Interrupted.
  void reserve(const Watch& watch);

  // Follows reserve(). It returns the last holder's token if that process is certainly gone. One that has only fallen
  // silent may be suspended on another node, and will find that the lock is no longer its own. Throws InputError.
  std::optional<std::string> seize();

  // Whether this process took the lock, and nothing has taken it away.
  bool held() const { return file_ >= 0 && belongs_to(token_); }
  bool belongs_to(const std::string& token) const;
  void release();

 private:
  // What a lock file says, and when it was last touched.
  struct Record {
    std::string token, host, pid, process;
    std::uint64_t inode = 0;
    std::filesystem::file_time_type touched;
    bool flocked = false;
  };
  enum class Holder { alive, gone, unknown };

  bool create();
  std::optional<Record> read() const;
  static Holder holder_of(const Record& record);
  bool await_silence(const Record& record, const Watch& watch) const;
  [[noreturn]] void refuse(const Record& record) const;

  std::filesystem::path output_, path_;
  std::string token_;
  std::optional<Record> abandoned_;
  Descriptor file_;
  std::jthread heartbeat_;
};

}  // namespace clockrace
