// The checkpoint of a computation that is decided by the answers to its costly questions. A resumed run asks the same
// questions again, and has the answers at once.
#pragma once

#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/result/study_record.hpp>

namespace clockrace {

class FitJournal {
 public:
  FitJournal(const WorkFolder& folder, double checkpoint_seconds);

  // Reads the folder's, and says whose it is. Nothing if there is none, or if it is damaged, which `watch` hears.
  std::optional<Identity> load(const Watch& watch);
  void begin(const Identity& identity);

  // The next stored answer, if it is to this question, and otherwise that of `work`.
  Bytes answer(const Bytes& question, const std::function<Bytes()>& work);

  // Saves it, unless it would take only a moment to redo. Throws RunError.
  void checkpoint();

 private:
  using Clock = std::chrono::steady_clock;

  struct Entry {
    std::uint64_t question = 0;  // its hash
    Bytes answer;

    friend void fields(auto& io, Entry& x) { io(x.question, x.answer); }
  };

  const WorkFolder& folder_;
  std::chrono::duration<double> period_, unsaved_work_{0};
  Identity identity_;
  std::vector<Entry> entries_;
  std::size_t next_ = 0;
};

}  // namespace clockrace
