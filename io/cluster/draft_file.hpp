// Files that get their lasting names only once they are whole.
#pragma once

#include <array>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <span>
#include <string>
#include <utility>

namespace clockrace {

// An owned file descriptor, or -1.
class Descriptor {
 public:
  explicit Descriptor(int number = -1) : number_(number) {}
  Descriptor(Descriptor&& other) noexcept : number_(std::exchange(other.number_, -1)) {}
  Descriptor& operator=(Descriptor&& other) noexcept {
    std::swap(number_, other.number_);
    return *this;
  }
  ~Descriptor();
  operator int() const { return number_; }

 private:
  int number_;
};

// A file that is being written. It is removed unless it is committed or kept.
class DraftFile {
 public:
  explicit DraftFile(std::filesystem::path path);
  DraftFile(const DraftFile&) = delete;
  ~DraftFile();

  const std::filesystem::path& path() const { return path_; }

  // Every few MiB, starts sending the data to the disk, so that little is left to wait for at the end.
  void write_behind(std::uint64_t bytes_written);

  // These throw RunError. The second syncs it, and leaves it its name.
  void append(std::span<const std::byte> bytes);
  void keep();

  // Says that the bytes before `end`, which are not all 0, will never change. If another process cuts the file short,
  // later writes leave a hole where they were, and the next call or commit() throws RunError.
  void vouch_for(std::uint64_t end);

  // Syncs and renames it. Without `replace`, a file of that name is an error. Throws RunError.
  void commit(const std::filesystem::path& name, bool replace = true);

  // Its two halves, and whether the first has passed.
  void require_whole();
  bool is_whole() const { return whole_; }
  void rename_to(const std::filesystem::path& name, bool replace) const;

 private:
  struct Witness {
    std::uint64_t end = 0;
    std::array<std::byte, 8> bytes{};  // those before `end`; all 0 if they cannot be read
  };

  Witness witness_at(std::uint64_t end) const;
  void check_witness() const;
  [[noreturn]] void fail_tampered() const;

  std::filesystem::path path_;
  Descriptor descriptor_;
  std::optional<Witness> witness_;
  std::uint64_t sent_ = 0;
  bool kept_ = false, whole_ = false;
};

// Whether the name is taken, if only by a broken link.
bool present(const std::filesystem::path& path);

// "cannot write PATH: ", and the cause in errno.
std::string cannot_write(const std::filesystem::path& path);

}  // namespace clockrace
