#include <clockrace/io/cluster/work_folder.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/io/result/loose_chunks.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>
#include <random>

namespace clockrace {
namespace fs = std::filesystem;
namespace {

constexpr const char *lock_name = "lock", *replace_name = "replace";

std::string cannot_write(const fs::path& path) {
  const std::string cause = std::strerror(errno);
  return fmt::format("cannot write {}: {}", path.string(), cause);
}

Descriptor create(const fs::path& path) { return Descriptor(open(path.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)); }

bool present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

// Makes a rename last. Not every file system can sync a folder.
void sync_folder_of(const fs::path& file) {
  fsync(Descriptor(open(fs::absolute(file).parent_path().c_str(), O_RDONLY | O_CLOEXEC)));
}

}  // namespace

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

DraftFile::DraftFile(fs::path path) : path_(std::move(path)), descriptor_(create(path_)) {
  if (descriptor_ < 0) throw RunError(cannot_write(path_));
}

DraftFile::~DraftFile() {
  if (!kept_) unlink(path_.c_str());
}

void DraftFile::append(std::span<const std::byte> bytes) {
  while (!bytes.empty()) {
    const ssize_t written = write(descriptor_, bytes.data(), bytes.size());
    if (written < 0 && errno != EINTR) throw RunError(cannot_write(path_));
    bytes = bytes.subspan(std::max<ssize_t>(written, 0));
  }
}

void DraftFile::keep() {
  if (fsync(descriptor_) != 0) throw RunError(cannot_write(path_));
  kept_ = true;
}

void DraftFile::write_behind(std::uint64_t bytes_written) {
  constexpr std::uint64_t step = 8 << 20;
  if (bytes_written < sent_ + step) return;
#ifdef __linux__
  sync_file_range(descriptor_, static_cast<off_t>(sent_), static_cast<off_t>(bytes_written - sent_),
                  SYNC_FILE_RANGE_WRITE);
#endif
  sent_ = bytes_written;
}

void DraftFile::commit(const fs::path& name, bool replace) {
  if (fsync(descriptor_) != 0) throw RunError(cannot_write(path_));
  if (!replace && present(name))
    throw RunError(fmt::format("{} appeared during the run, and is left as it is", name.string()));
  if (rename(path_.c_str(), name.c_str()) != 0) throw RunError(cannot_write(name));
  sync_folder_of(name);
}

WorkFolder::WorkFolder(fs::path output) : output_(std::move(output)), path_(output_.string() + ".parts") {}

WorkFolder::~WorkFolder() {
  if (lock_ < 0 || !parts().empty()) return;
  discard_unsaved();
  unlink((path_ / replace_name).c_str());
  unlink((path_ / lock_name).c_str());
  lock_ = Descriptor();  // NFS keeps an open file in its folder
  rmdir(path_.c_str());
}

// Fails if the lock's last holder removed it meanwhile.
bool WorkFolder::try_lock(const Watch& watch) {
  if (mkdir(path_.c_str(), 0777) != 0 && errno != EEXIST) throw InputError(cannot_write(output_));
  Descriptor lock = create(path_ / lock_name);
  if (lock < 0) throw InputError(cannot_write(path_));
  if (flock(lock, LOCK_EX | LOCK_NB) != 0) {
    if (errno == EWOULDBLOCK) throw InputError(fmt::format("another run is writing {}", output_.string()));
    watch.warn(fmt::format("this file system has no locks, so start no other run on {}", output_.string()));
  }
  struct stat held = {}, named = {};
  if (fstat(lock, &held) != 0 || stat((path_ / lock_name).c_str(), &named) != 0 || held.st_ino != named.st_ino)
    return false;
  lock_ = std::move(lock);
  return true;
}

void WorkFolder::claim(const Watch& watch) {
  output_exists();
  while (!try_lock(watch)) {
  }
  discard_unsaved();
  for (const fs::path& part : parts()) trim_chunks(part);
}

void WorkFolder::discard_unsaved() const {
  for (const char* extension : {".draft", ".chunks", ".places"})
    for (const fs::path& file : files_ending(extension))
      if (file.extension() == ".draft" || !present(part_path(file.stem()))) unlink(file.c_str());
}

bool WorkFolder::output_exists() const {
  std::error_code ignored;
  if (!present(output_)) return false;
  if (!fs::is_regular_file(output_, ignored))
    throw InputError(fmt::format("cannot write {}: it is not a plain file", output_.string()));
  return true;
}

void WorkFolder::start_afresh(bool force) {
  if (!force && output_exists()) throw InputError(fmt::format("{} exists; --force replaces it", output_.string()));
  if (!force && !parts().empty())
    throw InputError(
        fmt::format("{} holds an unfinished run; --resume goes on with it, and --force discards it", path_.string()));
  discard_parts();
  if (force && create(path_ / replace_name) < 0) throw InputError(cannot_write(path_));
}

bool WorkFolder::may_replace() const { return present(path_ / replace_name); }

std::vector<fs::path> WorkFolder::files_ending(std::string_view extension) const {
  std::vector<fs::path> files;
  std::error_code error;
  for (fs::directory_iterator entry(path_, error), end; !error && entry != end; entry.increment(error))
    if (entry->path().extension() == extension) files.push_back(entry->path());
  std::sort(files.begin(), files.end());
  return files;
}

std::vector<fs::path> WorkFolder::parts() const { return files_ending(".h5"); }
fs::path WorkFolder::draft_path(const std::string& name) const { return path_ / (name + ".draft"); }
fs::path WorkFolder::part_path(const std::string& name) const { return path_ / (name + ".h5"); }

void WorkFolder::publish(DraftFile& draft) {
  draft.commit(output_, may_replace());
  discard_parts();
}

void WorkFolder::discard_parts() {
  unlink((path_ / replace_name).c_str());
  for (const fs::path& part : parts()) discard(part);
}

void WorkFolder::discard(const fs::path& part) {
  for (const fs::path& file : {part, chunks_path(part), places_path(part)}) unlink(file.c_str());
}

void WorkFolder::check_room(double bytes, const std::string& what, const Watch& watch) const {
  std::error_code unknown;
  const auto room = static_cast<double>(fs::space(path_, unknown).available);
  if (unknown || bytes <= room) return;
  watch.warn(fmt::format("the result will take {}{}, and the disk has {} free", format_bytes(bytes), what,
                         format_bytes(room)));
}

std::string fresh_token() { return fmt::format("{:08x}", std::random_device()()); }

std::string format_bytes(double bytes) {
  constexpr const char* units[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < std::size(units); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

}  // namespace clockrace
