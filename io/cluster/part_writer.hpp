#pragma once

#include <clockrace/io/cluster/draft_result.hpp>

#include <future>

namespace clockrace {

// Stores one process's blocks in a series of parts.
class PartWriter {
 public:
  // Its files' names start with `name`. All that is passed by reference must outlive it.
  PartWriter(const WorkFolder& folder, std::string name, const StudyRecord& record, const ResultColumns& columns,
             const Identity& identity, double checkpoint_seconds);

  void store(PackedBlock& block);

  // Closes the open part if it is time to. It is synced and named in the background.
  void checkpoint_if_due();

  // Closes the open part, and waits until every part is safe.
  void checkpoint();

  // The open part, if it alone holds `paths` paths.
  DraftResult* lone_part(std::uint64_t paths);

  bool has_parts() const { return closed_ > 0; }
  std::uint64_t stored() const { return stored_; }

 private:
  std::string part_name() const;
  void close_part();

  const WorkFolder& folder_;
  std::string name_;
  const StudyRecord& record_;
  const ResultColumns& columns_;
  Identity identity_;
  std::chrono::duration<double> interval_;
  std::chrono::steady_clock::time_point last_checkpoint_ = std::chrono::steady_clock::now();
  std::unique_ptr<DraftResult> open_, closing_;
  std::future<void> commit_;  // of closing_, which it must not outlive
  std::uint64_t closed_ = 0, stored_ = 0;
};

}  // namespace clockrace
