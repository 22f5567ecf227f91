#include <clockrace/io/cluster/work_folder.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/io/result/loose_chunks.hpp>

#include <fmt/format.h>
#include <unistd.h>

#include <fstream>
#include <random>

namespace clockrace {
namespace fs = std::filesystem;
namespace {

constexpr const char* replace_name = "replace";

fs::path folder_of(const fs::path& output) { return output.string() + ".parts"; }

std::string part_name(const std::string& token, int rank) { return fmt::format("{}-{}.h5", token, rank); }

}  // namespace

WorkFolder::WorkFolder(fs::path output)
    : output_(std::move(output)), path_(folder_of(output_)), lock_(output_, path_, token_) {}

WorkFolder::~WorkFolder() {
  if (!lock_.held() || holds_draft_ || holds_work()) return;
  discard_unsaved();
  unlink((path_ / replace_name).c_str());
  lock_.release();
  rmdir(path_.c_str());
}

void WorkFolder::reserve(const Watch& watch) {
  output_exists();
  lock_.reserve(watch);
}

void WorkFolder::take_over() {
  // A killed join leaves its copies at the end of rank 0's file. Cutting them off would ruin a run that still wrote.
  if (const std::optional<std::string> dead = lock_.seize()) trim_chunks(path_ / part_name(*dead, 0));
  discard_unsaved();
}

void WorkFolder::require_ownership() const {
  if (!lock_.belongs_to(token_))
    throw RunError(fmt::format("{} has been removed, or taken over by another run", path_.string()));
}

void WorkFolder::discard_unsaved() const {
  for (const char* extension : {".draft", ".chunks", ".places"})
    for (const fs::path& file : files_ending(extension))
      if (file.extension() == ".draft" || !present(fs::path(file).replace_extension(".h5"))) unlink(file.c_str());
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
  if (!force && holds_work())
    throw InputError(
        fmt::format("{} holds an unfinished run; --resume goes on with it, and --force discards it", path_.string()));
  take_over();
  discard_parts();
  if (force && !std::ofstream(path_ / replace_name)) throw InputError(cannot_write(path_));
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
fs::path WorkFolder::part_path(int rank) const { return path_ / part_name(token_, rank); }
fs::path WorkFolder::checkpoint_draft_path(int rank) const { return part_path(rank).replace_extension(".draft"); }
fs::path WorkFolder::result_draft_path() const { return path_ / (token_ + ".draft"); }

void WorkFolder::publish(DraftFile& draft) {
  require_ownership();
  draft.require_whole();
  try {
    draft.rename_to(output_, extends_ || may_replace());
  } catch (const RunError& refusal) {
    throw RunError(fmt::format("{}\nThe finished result is kept as {}; move it to where you want it.", refusal.what(),
                               set_aside(draft).string()));
  }
  discard_parts();
}

// No run clears away a file with this ending.
fs::path WorkFolder::set_aside(DraftFile& draft) {
  draft.keep();
  fs::path kept = path_ / (token_ + ".result");
  std::error_code refused;
  fs::rename(draft.path(), kept, refused);
  holds_draft_ = static_cast<bool>(refused);
  if (refused) return draft.path();
  discard_parts();
  return kept;
}

void WorkFolder::discard_parts() {
  unlink((path_ / replace_name).c_str());
  for (const fs::path& part : parts()) discard(part);
  unlink(journal_path().c_str());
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

void require_apart(const fs::path& output, const std::vector<fs::path>& inputs) {
  for (const fs::path& input : inputs) {
    std::error_code absent;
    if (fs::equivalent(output, input, absent))
      throw InputError({output.string()}, fmt::format("the output would replace the input {}", input.string()));
    if (fs::equivalent(folder_of(output), fs::canonical(input, absent).parent_path(), absent))
      throw InputError({output.string()},
                       fmt::format("its work folder, which a run clears, holds the input {}", input.string()));
  }
}

std::string fresh_token() { return fmt::format("{:08x}", std::random_device()()); }

std::string format_bytes(double bytes) {
  constexpr const char* units[] = {"bytes", "kB", "MB", "GB", "TB", "PB", "EB"};
  std::size_t unit = 0;
  for (; bytes >= 999.5 && unit + 1 < std::size(units); ++unit) bytes /= 1000;
  return fmt::format("{:.3g} {}", bytes, units[unit]);
}

}  // namespace clockrace
