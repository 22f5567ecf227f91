// OUT.h5.parts/, where a run keeps its files until the result is whole. A file gets its lasting name only once it is
// closed and synced, so whatever has such a name is complete. Of a checkpoint, so is all that it points to.
#pragma once

#include <clockrace/io/cluster/run_lock.hpp>

#include <filesystem>
#include <string>
#include <vector>

namespace clockrace {

// Tells one run's files from another's.
std::string fresh_token();

class WorkFolder {
 public:
  explicit WorkFolder(std::filesystem::path output);
  // Removes the folder if it is this run's, and it holds no work.
  ~WorkFolder();

  const std::filesystem::path& path() const { return path_; }

  // The run's token, which starts its files' names. The other ranks take rank 0's.
  const std::string& token() const { return token_; }
  void join_run(std::string token) { token_ = std::move(token); }

  // Makes sure that no other run is alive in the folder, and changes none of its files. It throws as RunLock does.
  void reserve(const Watch& watch);

  // Once the run will not be refused, makes the folder its own and clears away what earlier runs left unsaved.
  void take_over();

  // Throws RunError if the folder is no longer this run's. It comes before any file is given a lasting name.
  void require_ownership() const;

  // Throws InputError if the output is there, and is not a plain file.
  bool output_exists() const;

  // Checks that a new run harms neither a result nor unfinished work, and takes over. With `force` it discards that
  // work, and notes that the result may be replaced, which lasts across resumption.
  void start_afresh(bool force);
  bool may_replace() const;
  // Lets this run replace the output, all of whose replicates it has.
  void extend_output() { extends_ = true; }

  std::vector<std::filesystem::path> parts() const;
  std::filesystem::path journal_path() const { return path_ / "journal"; }
  bool holds_work() const { return !parts().empty() || present(journal_path()); }

  // The names of this run's files: a rank's part, the draft of its next checkpoint, and that of a result to be joined.
  std::filesystem::path part_path(int rank) const;
  std::filesystem::path checkpoint_draft_path(int rank) const;
  std::filesystem::path result_draft_path() const;

  // Makes the draft the output, and removes the parts. If it cannot have that name, it stays, and RunError says where.
  void publish(DraftFile& draft);
  void discard_parts();
  static void discard(const std::filesystem::path& part);

  // Says so if the disk has less room than `bytes`, which `what` describes.
  void check_room(double bytes, const std::string& what, const Watch& watch) const;

 private:
  std::vector<std::filesystem::path> files_ending(std::string_view extension) const;
  void discard_unsaved() const;
  std::filesystem::path set_aside(DraftFile& draft);

  std::filesystem::path output_, path_;
  std::string token_ = fresh_token();
  RunLock lock_;
  bool extends_ = false;
  bool holds_draft_ = false;  // which is whole, but could not be renamed at all
};

// Throws InputError if writing `output` would replace or remove one of the inputs, under whatever name.
void require_apart(const std::filesystem::path& output, const std::vector<std::filesystem::path>& inputs);

// Such as "1.5 GB".
std::string format_bytes(double bytes);

}  // namespace clockrace
