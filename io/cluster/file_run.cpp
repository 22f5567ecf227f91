#include <clockrace/io/cluster/file_run.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/io/cluster/finished_result.hpp>
#include <clockrace/io/cluster/fit_journal.hpp>
#include <clockrace/io/cluster/join.hpp>
#include <clockrace/io/cluster/part_writer.hpp>
#include <clockrace/io/cluster/ranks.hpp>
#include <clockrace/io/cluster/stored_study.hpp>
#include <clockrace/io/result/metadata.hpp>
#include <clockrace/runtime/study/pool.hpp>
#include <clockrace/runtime/study/resized.hpp>
#include <clockrace/systems/simd/instruction_set.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

namespace fs = std::filesystem;
using End = RunReport::End;

Tally tally_of(const std::vector<Holding>& holdings) {
  Tally tally;
  for (const Holding& holding : holdings) tally.add(holding.manifest.tally);
  return tally;
}

class FileRun {
 public:
  FileRun(const Simulator& simulator, const RunOptions& options, const ResultColumns& columns, Pipeline pipeline)
      : simulator_(simulator),
        options_(options),
        watch_(options.watch),
        columns_(columns),
        pipeline_(std::move(pipeline)),
        record_{simulator.layout(), options.provenance, pipeline_.seed,   options.summary_only,
                options.log_events, program_version(),  instruction_set()},
        paths_(shard_paths(record_.layout, options.shard)),
        folder_(options.output),
        journal_(folder_, options.checkpoint_seconds) {
    use_seed(pipeline_.seed);
    pipeline_.longest_block_seconds = std::min(1.0, options.checkpoint_seconds / 4);
    pipeline_.show_long_path = [this](std::string text) { long_path_ = std::move(text); };
    if (options.messenger) pipeline_.period = message_period;
  }

  RunReport lead(const Prelude& prelude) {
    Leader leader(options_.messenger);
    std::vector<Range> missing;
    try {
      if (std::optional<RunReport> earlier = prepare()) {
        leader.dismiss();
        return std::move(*earlier);
      }
      if (prelude) run_prelude(prelude);
      missing = missing_paths(holdings_, paths_);
    } catch (const Interrupted&) {
      leader.dismiss();
      return {End::cancelled, identity_.seed, tally_of(holdings_)};
    } catch (...) {
      leader.dismiss();
      throw;
    }
    leader.start({identity_, options_.output.string(), folder_.token(), kept_});
    PathQueue queue(missing, path_tiles(record_.layout), simulator_.lanes(), pipeline_.threads * leader.ranks());
    const Ending ending = work_with(leader, queue);
    if (error_) std::rethrow_exception(error_);
    if (!ending.error.empty()) throw RunError(ending.error);
    if (ending.failure) throw RunError(ending.failure->message);
    const std::uint64_t saved = resumed_.paths + ending.saved;
    if (saved == paths_.size())
      if (std::optional<Tally> tally = publish()) return {End::finished, identity_.seed, *tally};
    return {End::cancelled, identity_.seed, {saved}};
  }

  RunReport follow() {
    Follower follower(*options_.messenger, path_tiles(record_.layout), simulator_.lanes(), pipeline_.threads);
    if (const std::optional<Plan> plan = follower.await_plan()) {
      use_seed(plan->identity.seed);
      folder_.join_run(plan->token);
      kept_ = plan->kept;
      Ending ending;
      if (plan->identity == identity_ && plan->output == options_.output.string()) {
        ending = work(follower, [&](std::uint64_t ended) { follower.exchange(ended); });
      } else {
        ending.error = "its model, settings or output are not rank 0's; if each rank has its own job, pass --no-mpi";
        follower.stop_at(0);
      }
      follower.finish(ending);
    }
    return {End::left_to_rank_0, identity_.seed};
  }

 private:
  void use_seed(std::uint64_t seed) {
    pipeline_.seed = record_.seed = seed;
    identity_ = {fingerprint(record_), seed, options_.shard};
  }

  // Claims the output and finds what is done already. Returns a report if that is everything.
  std::optional<RunReport> prepare() {
    const InterruptScope scope([&] { return watch_.cancelled(); });
    folder_.reserve(watch_);
    if (!options_.resume) {
      folder_.start_afresh(options_.force);
    } else if (folder_.output_exists() && (!folder_.may_replace() || was_published())) {
      const FinishedResult finished(options_.output);
      if (!options_.seed) use_seed(finished.identity.seed);
      const bool is_of_this_study = finished.extension_fingerprint == extension_fingerprint(record_) &&
                                    finished.identity.shard.count + options_.shard.count == 0;
      if (!is_of_this_study) adopt(finished.identity, options_.output);
      if (finished.replicates == record_.layout.replicates) return confirm_finished(finished);
      extend(finished);
    } else {
      resume();
    }
    for (const Holding& holding : holdings_)
      for (const Span& span : holding.manifest.spans) pipeline_.first_event += span.events.size();
    const double share = static_cast<double>(paths_.size() - resumed_.paths) / record_.layout.scenarios /
                         static_cast<double>(record_.layout.replicates);
    folder_.check_room(share * columns_.bytes(), " before compression, which often saves nine tenths of counts",
                       watch_);
    return std::nullopt;
  }

  void run_prelude(const Prelude& prelude) {
    journal_.begin(identity_);
    try {
      prelude(identity_.seed, &journal_);
    } catch (const Interrupted&) {
      journal_.checkpoint();
      throw;
    }
    journal_.checkpoint();
    record_.layout = simulator_.layout();
  }

  void adopt(const Identity& stored, const fs::path& path) {
    if (!options_.seed && !has_stored_seed_ && holdings_.empty()) use_seed(stored.seed);
    if (stored == identity_) return;
    const char* difference = stored.seed != identity_.seed     ? "its seed is different"
                             : stored.shard != identity_.shard ? "it is of a different shard"
                                                               : "the model, a table or a setting has changed";
    throw InputError(fmt::format("cannot resume from {}: {}; --force starts again", path.string(), difference));
  }

  // Whether a kill came just after the chunks that a checkpoint points to became the output.
  bool was_published() const {
    try {
      for (const fs::path& part : folder_.parts()) {
        if (!fs::exists(places_path(part)) || fs::exists(chunks_path(part))) continue;
        if (WorkFile(part).identity() == WorkFile(options_.output).identity()) return true;
      }
    } catch (const DamagedFile&) {
      return false;
    }
    return false;
  }

  // The parts of an unfinished extension stay.
  RunReport confirm_finished(const FinishedResult& finished) {
    folder_.take_over();
    const auto is_of_another = [&](const fs::path& part) {
      try {
        return WorkFile(part).identity() != finished.identity;
      } catch (const DamagedFile&) {
        return false;
      }
    };
    if (std::ranges::none_of(folder_.parts(), is_of_another)) folder_.discard_parts();
    return {End::already_finished, identity_.seed, finished.tally};
  }

  // The result is written anew, and the earlier replicates are copied into it if the file holds all there is of them.
  void extend(const FinishedResult& finished) {
    const auto refuse = [&](const std::string& cause) {
      throw InputError(fmt::format("cannot resume from {}: {}; --force starts again", options_.output.string(), cause));
    };
    if (finished.replicates > record_.layout.replicates)
      refuse(fmt::format("it has {} replicates, more than the {} that are asked for", finished.replicates,
                         record_.layout.replicates));
    if (!record_.layout.fit.empty())
      refuse("a fit's chains run for as many replicates as it has, so it cannot be extended");
    const bool is_whole = !options_.log_events && finished.tally.failed == 0 && finished.replicates > 1 &&
                          (!options_.summary_only || record_.layout.paths.empty());
    if (is_whole) kept_ = finished.replicates;
    has_stored_seed_ = true;
    folder_.extend_output();
    resume();
  }

  // Only the work of a damaged part is done again.
  void resume() {
    std::vector<fs::path> damaged;
    const auto note_damage = [&](const fs::path& part, const DamagedFile& damage) {
      watch_.warn(fmt::format("{}; its replicates will be run again", damage.what()));
      damaged.push_back(part);
    };
    if (const std::optional<Identity> stored = journal_.load(watch_)) adopt(*stored, folder_.path());
    for (const fs::path& part : folder_.parts()) {
      poll_interrupt();
      try {
        WorkFile file(part);
        adopt(file.identity(), folder_.path());
        holdings_.push_back(file.holding());
      } catch (const DamagedFile& damage) {
        note_damage(part, damage);
      }
    }
    folder_.take_over();
    for (const Holding& holding : holdings_) {
      try {
        WorkFile(holding).verify(record_.layout, columns_, holding.manifest);
      } catch (const DamagedFile& damage) {
        note_damage(holding.path, damage);
      }
    }
    for (const fs::path& part : damaged) {
      WorkFolder::discard(part);
      std::erase_if(holdings_, [&](const Holding& holding) { return holding.path == part; });
    }
    resumed_ = tally_of(holdings_);
  }

  // Runs what the source gives, and saves it, unless it is the whole result and so needs only a name.
  Ending work(PathSource& source, const std::function<void(std::uint64_t)>& tick) {
    const int rank = options_.messenger ? options_.messenger->rank() : 0;
    PartWriter& parts = parts_.emplace(folder_, rank, record_, columns_, identity_, options_.checkpoint_seconds);
    Pool<PackedBlock> spares;  // fresh memory for each would cost as much as writing it
    pipeline_.pack = [&](FinishedBlock& block) -> Delivery {
      PackedBlock& packed = spares.borrow();
      packed.pack(columns_, block);
      const auto store = [&parts, &spares, &packed] {
        parts.store(packed);
        spares.give_back(packed);
      };
      return {store, packed.bytes()};
    };
    pipeline_.tick = [&](std::uint64_t ended) {
      if (watch_.cancelled()) source.stop_at(0);
      tick(ended);
      if (parts.stored() < paths_.size()) parts.checkpoint_if_due();
    };
    Ending ending;
    try {
      ending.failure = simulate(source);
      // A model that fails at once will be mended and run again, and should leave nothing in the way.
      const bool failed = ending.failure || (source.limit() > 0 && source.limit() != PathSource::no_limit);
      const bool trifling = failed && !parts.has_saved() && holdings_.empty();
      const bool whole = rank == 0 && parts.stored() == paths_.size();
      // Rank 0's draft takes in the other parts, unless their events would have to go between its own.
      const bool gathers = rank == 0 && source.limit() == PathSource::no_limit && !options_.log_events;
      const bool saves = !trifling && !whole;
      if (saves && gathers) parts.checkpoint();
      if (saves && !gathers) parts.close();
      ending.saved = parts.stored();
    } catch (const std::exception& error) {
      source.stop_at(0);
      error_ = std::current_exception();
      ending.error = error.what();
    }
    return ending;
  }

  std::optional<Failure> simulate(PathSource& source) {
    if (kept_ == 0) return run_pipeline(simulator_, source, pipeline_);
    const StoredStudy earlier(options_.output, record_.layout, kept_);
    return run_pipeline(ResizedStudy(simulator_, record_.layout.replicates, &earlier), source, pipeline_);
  }

  Ending work_with(Leader& leader, PathQueue& queue) {
    std::uint64_t ended_here = 0;
    const auto tick = [&] {
      if (watch_.cancelled()) queue.stop_at(0);
      const std::uint64_t done = resumed_.paths + ended_here + leader.serve(queue);
      if (watch_.progress && !error_)
        watch_.progress({std::min(done, paths_.size()), paths_.size(), resumed_.paths, false, long_path_});
    };
    Ending ending = work(queue, [&](std::uint64_t ended) {
      ended_here = ended;
      tick();
    });
    // If a rank has died, the launcher kills this one before the wait below is over.
    if (leader.ranks() > 1 && watch_.cancelled())
      watch_.warn(fmt::format("stopping the ranks; --resume goes on from {}", folder_.path().string()));
    leader.finish(queue, ending, tick);
    return ending;
  }

  // Nothing, if it is cancelled.
  std::optional<Tally> publish() {
    DraftResult* draft = parts_->hand_over();
    folder_.require_ownership();
    for (const fs::path& part : folder_.parts())
      if (part.filename().string().starts_with(folder_.token()) && !(draft && part == parts_->path()))
        holdings_.push_back(WorkFile(part).holding());
    std::optional<DraftResult> fresh;
    if (!draft) draft = &fresh.emplace(folder_.result_draft_path(), record_, columns_, identity_);
    if (!join_files(holdings_, paths_, *draft, watch_)) return std::nullopt;
    folder_.publish(draft->file());
    return draft->tally();
  }

  const Simulator& simulator_;
  const RunOptions& options_;
  const Watch& watch_;
  const ResultColumns& columns_;
  Pipeline pipeline_;
  StudyRecord record_;
  Identity identity_;
  Range paths_;
  WorkFolder folder_;
  FitJournal journal_;
  std::vector<Holding> holdings_;
  Tally resumed_;
  std::uint64_t kept_ = 0;  // see Plan
  bool has_stored_seed_ = false;
  std::string long_path_;
  std::optional<PartWriter> parts_;
  std::exception_ptr error_;
};

}  // namespace

Range shard_paths(const ResultLayout& layout, Shard shard) {
  constexpr std::uint64_t many_tiles = 16;
  const std::uint64_t total = layout.scenarios * layout.replicates;
  if (shard.count == 0) return {0, total};
  const detail::Tiling tiles = path_tiles(layout);
  const auto start = [&](std::uint64_t index) {
    const std::uint64_t first = total / shard.count * index + std::min(index, total % shard.count);
    return first < total && total / shard.count >= many_tiles * tiles.size ? tiles.tile(first).first : first;
  };
  return {start(shard.index), start(shard.index + 1)};
}

RunReport run_to_file(const Prelude& prelude, const Simulator& simulator, const RunOptions& options,
                      const ResultColumns& columns, Pipeline pipeline) {
  const Shard shard = options.shard;
  if (shard.count > 0 && shard.index >= shard.count)
    throw InputError(fmt::format("there is no shard {} of {}: they count from 0", shard.index, shard.count));
  if (shard.count > 0 && !options.seed) throw InputError("shards need a seed, the same for all: pass --seed");
  if (options.resume && options.force) throw InputError("--resume and --force exclude each other");
  if (!(options.checkpoint_seconds > 0)) throw InputError("--checkpoint must be more than 0 seconds");
  require_apart(options.output, options.provenance.files.on_disk);
  FileRun run(simulator, options, columns, std::move(pipeline));
  return options.messenger && options.messenger->rank() > 0 ? run.follow() : run.lead(prelude);
}

}  // namespace clockrace
