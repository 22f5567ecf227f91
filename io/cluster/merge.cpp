#include <clockrace/components/interruption.hpp>
#include <clockrace/io/cluster/join.hpp>
#include <clockrace/io/result/run_study.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

// Such as "2, 5 to 7 of 10".
std::string list_missing(const std::map<std::uint64_t, Holding>& present, std::uint64_t count) {
  std::string list;
  std::uint64_t next = 0;
  const auto skip_to = [&](std::uint64_t index) {
    if (index > next) list += fmt::format("{}{}", list.empty() ? "" : ", ", next);
    if (index > next + 1) list += fmt::format("{}{}", index == next + 2 ? ", " : " to ", index - 1);
    next = index + 1;
  };
  for (const auto& [index, holding] : present) skip_to(index);
  skip_to(count);
  return fmt::format("{} of {}", list, count);
}

struct ShardSet {
  std::vector<Holding> holdings;
  Identity identity;
  StudyRecord record;
  double bytes = 0;
};

ShardSet read_shards(const std::vector<std::filesystem::path>& paths) {
  ShardSet set;
  std::map<std::uint64_t, Holding> by_index;
  for (const std::filesystem::path& path : paths) {
    poll_interrupt();
    WorkFile file(path);
    const Identity identity = file.identity();
    if (identity.shard.count == 0) throw InputError(fmt::format("{} is not a shard", path.string()));
    if (by_index.empty()) set.identity = identity;
    if (identity.fingerprint != set.identity.fingerprint)
      throw InputError(
          fmt::format("{} and {} are of different studies: the model, a table, the seed or a setting differs",
                      paths[0].string(), path.string()));
    if (identity.shard.count != set.identity.shard.count)
      throw InputError(fmt::format("{} is one of {} shards, but {} is one of {}", paths[0].string(),
                                   set.identity.shard.count, path.string(), identity.shard.count));
    const auto [at, fresh] = by_index.try_emplace(identity.shard.index, file.holding());
    if (!fresh)
      throw InputError(fmt::format("{} and {} overlap: both are shard {}", at->second.path.string(), path.string(),
                                   identity.shard.index));
    if (identity.shard.index == 0) set.record = file.record();
    set.bytes += static_cast<double>(std::filesystem::file_size(path));
  }
  if (const std::uint64_t absent = set.identity.shard.count - by_index.size())
    throw InputError(
        fmt::format("missing shard{} {}", absent > 1 ? "s" : "", list_missing(by_index, set.identity.shard.count)));
  for (auto& [index, holding] : by_index) set.holdings.push_back(std::move(holding));
  return set;
}

RunReport merge(const std::vector<std::filesystem::path>& shards, const std::filesystem::path& output, bool force,
                const Watch& watch) {
  ShardSet set;
  try {
    set = read_shards(shards);
  } catch (const DamagedFile& damage) {
    throw InputError(damage.what());
  }
  const ResultLayout& layout = set.record.layout;
  const ResultColumns columns(layout, set.record.summary_only, set.record.log_events);

  WorkFolder folder(output);
  folder.reserve(watch);
  folder.start_afresh(force);
  folder.check_room(set.bytes, "", watch);
  DraftResult draft(folder.result_draft_path(), set.record, columns, {set.identity.fingerprint, set.identity.seed});
  if (!join_files(set.holdings, {0, layout.scenarios * layout.replicates}, draft, watch))
    return {RunReport::End::cancelled, set.identity.seed};
  folder.publish(draft.file());
  return {RunReport::End::finished, set.identity.seed, draft.tally()};
}

}  // namespace

RunReport merge_shards(const std::vector<std::filesystem::path>& shards, const std::filesystem::path& output,
                       bool force, const Watch& watch) {
  if (shards.empty()) throw InputError("there are no shards to merge");
  require_apart(output, shards);
  const InterruptScope scope([&] { return watch.cancelled(); });
  try {
    return merge(shards, output, force, watch);
  } catch (const Interrupted&) {
    return {RunReport::End::cancelled};
  }
}

}  // namespace clockrace
