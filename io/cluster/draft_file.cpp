#include <clockrace/io/cluster/draft_file.hpp>

#include <clockrace/components/error.hpp>

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstring>

namespace clockrace {
namespace fs = std::filesystem;
namespace {

// Makes a rename last. Not every file system can sync a folder.
void sync_folder_of(const fs::path& file) {
  fsync(Descriptor(open(fs::absolute(file).parent_path().c_str(), O_RDONLY | O_CLOEXEC)));
}

bool names(const fs::path& path, int descriptor) {
  struct stat held = {}, named = {};
  return fstat(descriptor, &held) == 0 && stat(path.c_str(), &named) == 0 && held.st_ino == named.st_ino;
}

}  // namespace

bool present(const fs::path& path) {
  std::error_code ignored;
  return fs::exists(fs::symlink_status(path, ignored));
}

std::string cannot_write(const fs::path& path) {
  const std::string cause = std::strerror(errno);
  return fmt::format("cannot write {}: {}", path.string(), cause);
}

Descriptor::~Descriptor() {
  if (number_ >= 0) close(number_);
}

DraftFile::DraftFile(fs::path path)
    : path_(std::move(path)), descriptor_(open(path_.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, 0666)) {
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

DraftFile::Witness DraftFile::witness_at(std::uint64_t end) const {
  Witness witness{end};
  const ssize_t size = std::ssize(witness.bytes);
  return pread(descriptor_, witness.bytes.data(), size, static_cast<off_t>(end) - size) == size ? witness
                                                                                                : Witness{end};
}

void DraftFile::fail_tampered() const {
  throw RunError(fmt::format("another process has cut short or removed {}", path_.string()));
}

void DraftFile::check_witness() const {
  if (witness_ && witness_at(witness_->end).bytes != witness_->bytes) fail_tampered();
}

// The old witness is checked after the new one is read, so that no moment lies between their terms.
void DraftFile::vouch_for(std::uint64_t end) {
  const Witness next = witness_at(end);
  if (next.bytes == Witness().bytes) fail_tampered();
  check_witness();
  witness_ = next;
}

void DraftFile::commit(const fs::path& name, bool replace) {
  require_whole();
  rename_to(name, replace);
}

void DraftFile::require_whole() {
  if (fsync(descriptor_) != 0) throw RunError(cannot_write(path_));
  check_witness();
  if (!names(path_, descriptor_)) fail_tampered();
  whole_ = true;
}

void DraftFile::rename_to(const fs::path& name, bool replace) const {
  if (!replace && present(name))
    throw RunError(fmt::format("{} appeared during the run, and is left as it is", name.string()));
  if (rename(path_.c_str(), name.c_str()) != 0) throw RunError(cannot_write(name));
  sync_folder_of(name);
}

}  // namespace clockrace
