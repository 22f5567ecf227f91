#include <clockrace/io/cluster/join.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

struct HeldSpan {
  const Holding* holding;
  const Span* span;
};

struct Cancelled {};

std::vector<HeldSpan> spans_in_order(const std::vector<Holding>& holdings) {
  std::vector<HeldSpan> spans;
  for (const Holding& holding : holdings)
    for (const Span& span : holding.manifest.spans) spans.push_back({&holding, &span});
  std::sort(spans.begin(), spans.end(),
            [](const HeldSpan& a, const HeldSpan& b) { return a.span->paths.first < b.span->paths.first; });
  return spans;
}

// Ranks take turns through the paths, so a file is wanted again soon. Few may be open, as each holds megabytes.
class OpenFiles {
 public:
  WorkFile& open(const Holding& holding) {
    constexpr std::size_t most_open = 16;
    if (!files_.contains(&holding) && files_.size() == most_open) files_.erase(files_.begin());
    return files_.try_emplace(&holding, holding).first->second;
  }
  void close(const Holding& holding) { files_.erase(&holding); }

 private:
  std::map<const Holding*, WorkFile> files_;
};

}  // namespace

std::vector<Range> missing_paths(const std::vector<Holding>& holdings, Range paths) {
  std::vector<Range> missing;
  const Holding* last = nullptr;
  for (const auto& [holding, span] : spans_in_order(holdings)) {
    if (last && span->paths.first < paths.first)
      throw RunError(fmt::format("{} and {} overlap; remove one", last->path.string(), holding->path.string()));
    if (paths.first < span->paths.first) missing.push_back({paths.first, span->paths.first});
    paths.first = span->paths.end;
    last = holding;
  }
  if (!paths.empty()) missing.push_back(paths);
  return missing;
}

bool join_files(const std::vector<Holding>& holdings, Range paths, DraftResult& draft, const Watch& watch) {
  std::vector<Holding> all{{draft.file().path(), draft.manifest()}};
  for (const Holding& holding : holdings) all.push_back({holding.path, {holding.manifest.spans}});
  if (const std::vector<Range> missing = missing_paths(all, paths); !missing.empty())
    throw RunError(fmt::format("no file holds paths {} to {}", missing[0].first, missing[0].end - 1));

  Progress progress{.done = draft.tally().paths, .total = paths.size(), .joining = true};
  const std::function<void()> between = [&] {
    const h5::Recess recess;
    if (watch.cancelled()) throw Cancelled{};
    if (watch.progress) watch.progress(progress);
    draft.write_behind();
  };
  try {
    draft.write([&](ResultWriter& writer) {
      OpenFiles files;
      for (const auto& [holding, span] : spans_in_order(holdings)) {
        writer.copy(files.open(*holding), holding->manifest, *span, between);
        if (span == &holding->manifest.spans.back()) files.close(*holding);
        progress.done += span->paths.size();
      }
      for (const Holding& holding : holdings) writer.count(holding.manifest.tally, holding.manifest.histograms);
      writer.finish(paths);
    });
  } catch (const Cancelled&) {
    return false;
  }
  return true;
}

}  // namespace clockrace
