#include <clockrace/io/cluster/run_lock.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/components/interruption.hpp>
#include <clockrace/io/cluster/periodic.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <fstream>
#include <sstream>

namespace clockrace {
namespace fs = std::filesystem;
namespace {

using namespace std::chrono_literals;

constexpr auto heartbeat = 5s, patience = 30s;

std::string host_name() {
  std::array<char, 256> name{};
  gethostname(name.data(), name.size() - 1);
  return name.data();
}

// Equal for two processes that know each other by the same numbers; empty if the system does not say.
std::string process_table() {
  std::string boot;
  std::ifstream("/proc/sys/kernel/random/boot_id") >> boot;
  std::error_code unknown;
  const fs::path space = fs::read_symlink("/proc/self/ns/pid", unknown);
  return boot.empty() || unknown ? "" : fmt::format("{}/{}/", boot, space.string());
}

// When the process started, which tells it from a later one with its number; "ended" if it only awaits its parent.
// These are fields 22 and 3 of its stat file, and field 2 is a name in brackets. Empty if the file cannot be read.
std::string start_of(pid_t pid) {
  std::string line, state, field;
  std::getline(std::ifstream(fmt::format("/proc/{}/stat", pid)), line);
  std::istringstream fields(line.substr(line.rfind(')') + 1));
  fields >> state;
  for (int number = 4; number <= 22; ++number) fields >> field;
  return state == "Z" ? "ended" : field;
}

// The inode tells the lock from a copy of it.
std::string process_identity(pid_t pid, std::uint64_t inode) {
  return fmt::format("{}{}/{}", process_table(), start_of(pid), inode);
}

std::uint64_t inode_of(int descriptor) {
  struct stat status = {};
  fstat(descriptor, &status);
  return status.st_ino;
}

// By the file system's clock, which may not be this node's.
fs::file_time_type time_in(const fs::path& folder) {
  utimensat(AT_FDCWD, folder.c_str(), nullptr, 0);
  std::error_code removed;
  return fs::last_write_time(folder, removed);
}

}  // namespace

RunLock::RunLock(fs::path output, const fs::path& folder, std::string token)
    : output_(std::move(output)), path_(folder / "lock"), token_(std::move(token)) {}

// Fails if there is a lock already, or its last holder has just removed the folder.
bool RunLock::create() {
  const fs::path folder = path_.parent_path();
  if (mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) throw InputError(cannot_write(output_));
  Descriptor file(open(path_.c_str(), O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (file < 0 && (errno == EEXIST || (errno == ENOENT && !fs::is_symlink(folder)))) return false;
  if (file < 0) throw InputError(cannot_write(folder));
  flock(file, LOCK_EX | LOCK_NB);  // where it works, it shows that even a suspended run is alive
  const std::string text =
      fmt::format("{}\n{}\n{}\n{}\n", token_, host_name(), getpid(), process_identity(getpid(), inode_of(file)));
  if (write(file, text.data(), text.size()) != std::ssize(text) || fsync(file) != 0) {
    const std::string failure = cannot_write(folder);
    unlink(path_.c_str());
    throw InputError(failure);
  }
  file_ = std::move(file);
  heartbeat_ = repeat_every(heartbeat, [descriptor = int{file_}] { futimens(descriptor, nullptr); });
  return true;
}

// Opening the file afresh is what makes NFS ask its server.
std::optional<RunLock::Record> RunLock::read() const {
  const Descriptor file(open(path_.c_str(), O_RDONLY | O_NOFOLLOW | O_CLOEXEC));
  if (file < 0 && (errno == ENOENT || errno == ESTALE)) return std::nullopt;
  if (file < 0) throw InputError(cannot_write(path_));
  std::array<char, 1024> text{};
  if (::read(file, text.data(), text.size() - 1) < 0) text[0] = 0;
  Record record{.inode = inode_of(file)};
  std::istringstream lines(text.data());
  for (std::string* line : {&record.token, &record.host, &record.pid, &record.process}) std::getline(lines, *line);
  std::error_code removed;
  record.touched = fs::last_write_time(path_, removed);
  // An empty file's maker has yet to take its flock, and must not be hindered.
  record.flocked = !record.token.empty() && flock(file, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  return removed ? std::nullopt : std::optional(record);
}

RunLock::Holder RunLock::holder_of(const Record& record) {
  if (record.flocked) return Holder::alive;
  const std::string table = process_table();
  const pid_t pid = std::atoi(record.pid.c_str());
  if (table.empty() || !record.process.starts_with(table) || record.host != host_name() || pid <= 0)
    return Holder::unknown;
  if (kill(pid, 0) != 0 && errno == ESRCH) return Holder::gone;
  if (start_of(pid).empty()) return Holder::unknown;
  return record.process == process_identity(pid, record.inode) ? Holder::alive : Holder::gone;
}

// Waits until the lock has been untouched for long enough. Returns false if it has become another lock, or none.
bool RunLock::await_silence(const Record& record, const Watch& watch) const {
  const fs::file_time_type now = std::max(time_in(path_.parent_path()), record.touched);
  const auto end = std::chrono::steady_clock::now() + patience - (now - record.touched);
  if (now - record.touched < patience && !record.token.empty())
    watch.warn(fmt::format("{} is locked by a run on {}; waiting up to {} s to see if it is alive", output_.string(),
                           record.host, patience.count()));
  while (std::chrono::steady_clock::now() < end) {
    poll_interrupt();
    std::this_thread::sleep_for(100ms);
    const std::optional<Record> latest = read();
    if (!latest || latest->token != record.token) return false;
    if (latest->touched != record.touched) refuse(record);
  }
  return true;
}

void RunLock::refuse(const Record& record) const {
  const std::string who = record.pid.empty() ? "" : fmt::format(": process {} on {}", record.pid, record.host);
  throw InputError(fmt::format("another run is writing {}{}", output_.string(), who));
}

void RunLock::reserve(const Watch& watch) {
  while (!create()) {
    poll_interrupt();
    const std::optional<Record> record = read();
    if (!record) continue;
    const Holder holder = holder_of(*record);
    if (holder == Holder::alive) refuse(*record);
    if (holder == Holder::gone || await_silence(*record, watch)) {
      abandoned_ = record;
      return;
    }
  }
}

std::optional<std::string> RunLock::seize() {
  if (!abandoned_) return std::nullopt;
  const Record last = *abandoned_;
  abandoned_.reset();
  const std::optional<Record> latest = read();
  if (!latest || latest->token != last.token || latest->touched != last.touched) refuse(latest.value_or(Record{}));
  if (unlink(path_.c_str()) != 0 && errno != ENOENT) throw InputError(cannot_write(path_));
  if (!create()) refuse({});
  return holder_of(last) == Holder::gone ? std::optional(last.token) : std::nullopt;
}

bool RunLock::belongs_to(const std::string& token) const {
  std::string holder;
  std::ifstream(path_) >> holder;
  return holder == token;
}

void RunLock::release() {
  heartbeat_ = {};
  if (held()) unlink(path_.c_str());
  file_ = Descriptor();
}

}  // namespace clockrace
