// OUT.h5.parts/, where a run keeps its files until the result is whole. A file gets its lasting name only once it is
// closed and synced, so whatever has such a name is complete. Of a checkpoint, so is all that it points to.
#pragma once

#include <clockrace/io/result/run_study.hpp>

#include <filesystem>
#include <string>
#include <utility>
#include <vector>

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

  // Syncs and renames it. Without `replace`, a file of that name is an error. Throws RunError.
  void commit(const std::filesystem::path& name, bool replace = true);

 private:
  std::filesystem::path path_;
  Descriptor descriptor_;
  std::uint64_t sent_ = 0;
  bool kept_ = false;
};

class WorkFolder {
 public:
  explicit WorkFolder(std::filesystem::path output);
  // Removes the folder if this run claimed it, and it holds no parts.
  ~WorkFolder();

  const std::filesystem::path& path() const { return path_; }

  // Makes the folder, locks it against other runs and clears away what they left unsaved. Throws InputError.
  void claim(const Watch& watch);

  // Throws InputError if the output is there, and is not a plain file.
  bool output_exists() const;

  // Checks that a new run harms neither a result nor unfinished work. With `force` it discards that work, and notes
  // that the result may be replaced, which lasts across resumption.
  void start_afresh(bool force);
  bool may_replace() const;

  std::vector<std::filesystem::path> parts() const;

  // `name` starts with its run's token, and is different for each file.
  std::filesystem::path draft_path(const std::string& name) const;
  std::filesystem::path part_path(const std::string& name) const;

  // Makes the draft the output, and removes the parts.
  void publish(DraftFile& draft);
  void discard_parts();
  static void discard(const std::filesystem::path& part);

  // Says so if the disk has less room than `bytes`, which `what` describes.
  void check_room(double bytes, const std::string& what, const Watch& watch) const;

 private:
  std::vector<std::filesystem::path> files_ending(std::string_view extension) const;
  void discard_unsaved() const;
  bool try_lock(const Watch& watch);

  std::filesystem::path output_, path_;
  Descriptor lock_;
};

// Tells one run's files from another's.
std::string fresh_token();

// Such as "1.5 GB".
std::string format_bytes(double bytes);

}  // namespace clockrace
