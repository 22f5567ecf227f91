#include <clockrace/io/cluster/fit_journal.hpp>

#include <clockrace/io/result/archive.hpp>

#include <fmt/format.h>
#include <isa-l/crc64.h>

#include <fstream>

namespace clockrace {
namespace {

std::uint64_t hash_of(const Bytes& bytes) { return crc64_ecma_refl(0, bytes.data(), bytes.size()); }

// What the file holds: the journal's bytes, and their hash.
using Sealed = std::pair<Bytes, std::uint64_t>;

}  // namespace

FitJournal::FitJournal(const WorkFolder& folder, double checkpoint_seconds)
    : folder_(folder), period_(checkpoint_seconds) {}

std::optional<Identity> FitJournal::load(const Watch& watch) {
  std::ifstream file(folder_.journal_path(), std::ios::binary);
  if (!file) return std::nullopt;
  try {
    const auto [bytes, hash] = from_bytes<Sealed>(Bytes(std::istreambuf_iterator<char>(file), {}));
    if (hash != hash_of(bytes)) throw RunError("its checksum is wrong");
    ArchiveReader{bytes}(identity_.fingerprint, identity_.seed, entries_);
    return identity_;
  } catch (const RunError& damage) {
    watch.warn(fmt::format("{} is damaged ({}); the fit starts again", folder_.journal_path().string(), damage.what()));
    entries_.clear();
    return std::nullopt;
  }
}

void FitJournal::begin(const Identity& identity) { identity_ = identity; }

Bytes FitJournal::answer(const Bytes& question, const std::function<Bytes()>& work) {
  const std::uint64_t hash = hash_of(question);
  if (next_ < entries_.size() && entries_[next_].question == hash) return entries_[next_++].answer;
  entries_.resize(next_);
  const Clock::time_point start = Clock::now();
  entries_.push_back({hash, work()});
  unsaved_work_ += Clock::now() - start;
  if (unsaved_work_ >= period_) checkpoint();
  return entries_[next_++].answer;
}

void FitJournal::checkpoint() {
  if (unsaved_work_ < std::min<std::chrono::duration<double>>(period_, std::chrono::seconds(1))) return;
  Sealed sealed{to_bytes(identity_.fingerprint, identity_.seed, entries_), 0};
  sealed.second = hash_of(sealed.first);
  const Bytes bytes = to_bytes(sealed);
  DraftFile draft(folder_.checkpoint_draft_path(0));
  draft.append(std::as_bytes(std::span(bytes)));
  folder_.require_ownership();
  draft.commit(folder_.journal_path());
  unsaved_work_ = {};
}

}  // namespace clockrace
