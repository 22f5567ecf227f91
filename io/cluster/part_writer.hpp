#pragma once

#include <clockrace/io/cluster/draft_result.hpp>

#include <future>

namespace clockrace {

// Stores one process's blocks in one file, which becomes the result or a part. Until then, checkpoints that point into
// that file stand in for the part.
class PartWriter {
 public:
  // All that is passed by reference must outlive it.
  PartWriter(const WorkFolder& folder, int rank, const StudyRecord& record, const ResultColumns& columns,
             const Identity& identity, double checkpoint_seconds);

  ~PartWriter();

  void store(PackedBlock& block);

  // Starts a checkpoint if it is time to. It is synced and named in the background.
  void checkpoint_if_due();

  // Each returns once all that is stored is safe. The first leaves the draft open.
  void checkpoint();
  void close();

  // The open draft, if there is one, which no checkpoint is to follow.
  DraftResult* hand_over();

  const std::filesystem::path& path() const { return part_; }
  bool has_saved() const { return saved_ > 0; }
  std::uint64_t stored() const { return stored_; }

 private:
  void start_checkpoint();
  void await_checkpoint();

  const WorkFolder& folder_;
  std::filesystem::path part_, checkpoint_draft_;
  const StudyRecord& record_;
  const ResultColumns& columns_;
  Identity identity_;
  std::chrono::duration<double> interval_;
  std::chrono::steady_clock::time_point last_checkpoint_ = std::chrono::steady_clock::now();
  std::optional<DraftResult> draft_;
  std::optional<DraftFile> places_, checkpoint_;
  std::vector<ChunkPlace> new_places_;
  std::uint64_t placed_ = 0, stored_ = 0, saved_ = 0;
  std::future<void> commit_;  // of the files above, which it must not outlive
};

}  // namespace clockrace
