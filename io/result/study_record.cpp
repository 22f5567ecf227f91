#include <clockrace/io/result/study_record.hpp>

#include <clockrace/io/result/archive.hpp>

#include <isa-l/crc64.h>

namespace clockrace {

void fields(auto& io, Axis& x) { io(x.name, x.size, x.labels, x.first); }
void fields(auto& io, Variable& x) { io(x.name, x.axes, x.elements, x.whole); }
void fields(auto& io, SweptParameter& x) { io(x.name, x.values); }
void fields(auto& io, TransitionLabels& x) { io(x.name, x.axes); }
void fields(auto& io, FixedArray& x) { io(x.name, x.dimensions, x.lengths, x.values, x.axes, x.texts, x.whole); }
void fields(auto& io, ResultLayout& x) {
  io(x.scenarios, x.replicates, x.times, x.axes, x.paths, x.extras, x.swept, x.transitions, x.method, x.approximate);
  io(x.first_scenario, x.first_replicate);
}
void fields(auto& io, Provenance& x) {
  io(x.files.main, x.files.contents, x.overrides.parameters, x.overrides.run, x.command);
}
void fields(auto& io, StudyRecord& x) {
  io(x.layout, x.provenance, x.seed, x.summary_only, x.log_events, x.version, x.instruction_set);
  if (io.at_end()) {  // as a record of 0.1.0 is
    x.layout.counts_undefined = false;
    return;
  }
  for (Variable& variable : x.layout.paths) io(variable.share);
  if (!io.at_end()) io(x.layout.tallies);
  if (!io.at_end()) io(x.layout.id_columns);
  if (!io.at_end()) io(x.layout.arrays, x.layout.fit);
  if (io.at_end()) return;
  io(x.layout.start, x.layout.sobol_points);
  for (Variable& variable : x.layout.extras) io(variable.share);
}
void fields(auto& io, Range& x) { io(x.first, x.end); }
void fields(auto& io, Span& x) { io(x.paths, x.events); }
void fields(auto& io, Moments& x) { io(x.first, x.paths, x.count, x.weight, x.concentration, x.has_squares); }
void fields(auto& io, MissingCell& x) { io(x.cell, x.undefined, x.weight, x.concentration); }
void fields(auto& io, StoredNode& x) { io(x.moments, x.cells); }
void fields(auto& io, Tally& x) { io(x.paths, x.events, x.stopped, x.failed, x.first_failure); }
void fields(auto& io, Bin& x) { io(x.key, x.count); }
void fields(auto& io, Manifest& x) {
  io(x.spans, x.nodes, x.tally, x.loose_chunks);
  if (io.at_end()) return;  // as a manifest of 0.1.0 is
  for (StoredNode& node : x.nodes) io(node.moments.gaps, node.moments.extremes.least, node.moments.extremes.greatest);
  if (!io.at_end()) io(x.histograms);
}

namespace {

std::uint64_t hash_of(const auto&... values) {
  std::uint64_t hash = 0;
  ArchiveWriter([&](const std::uint8_t* data, std::size_t size) { hash = crc64_ecma_refl(hash, data, size); })(
      values...);
  return hash;
}

std::map<std::string, std::string> latest(const std::vector<std::pair<std::string, std::string>>& settings) {
  return {settings.rbegin(), settings.rend()};
}

}  // namespace

std::string program_version() { return CLOCKRACE_VERSION; }

std::uint64_t fingerprint(const StudyRecord& record) {
  std::vector<std::uint64_t> files;
  for (const auto& [name, text] : record.provenance.files.contents) files.push_back(hash_of(text));
  std::map<std::string, std::string> run = latest(record.provenance.overrides.run);
  run.erase("seed");  // it counts by value, wherever it came from
  if (!record.layout.fit.empty()) run["fit"] = record.layout.fit;
  const bool fused = record.instruction_set != "portable";  // AVX2 and AVX-512 give the same paths
  return hash_of(record.layout, files, latest(record.provenance.overrides.parameters), run, record.seed,
                 record.summary_only, record.log_events, record.version, fused, record.layout.counts_undefined);
}

// Only a lone replicate has batches.
std::uint64_t extension_fingerprint(StudyRecord record) {
  record.layout.replicates = 0;
  std::erase_if(record.layout.extras, [](const Variable& extra) { return extra.name.starts_with(batch_group); });
  std::erase_if(record.layout.axes, [](const Axis& axis) { return axis.name == batch_axis; });
  std::erase_if(record.provenance.overrides.run,
                [](const auto& key) { return key.first == "replicates" || key.first == "precision"; });
  return fingerprint(record);
}

void Tally::add(const ResultBlock& block) {
  paths += block.count;
  for (const std::int64_t count : block.events) events += count;
  for (const Status status : block.status) {
    stopped += status == Status::stopped;
    failed += clockrace::failed(status);
  }
  for (const Failure& failure : block.failures) keep_first(first_failure, failure);
}

void Tally::add(const Tally& other) {
  paths += other.paths;
  events += other.events;
  stopped += other.stopped;
  failed += other.failed;
  if (other.first_failure) keep_first(first_failure, *other.first_failure);
}

void Manifest::add(Span span) {
  const auto before = [](const Span& a, const Span& b) { return a.paths.first < b.paths.first; };
  auto at = spans.insert(std::upper_bound(spans.begin(), spans.end(), span, before), span);
  const auto absorb_next = [&](std::vector<Span>::iterator left) {
    const auto right = left + 1;
    if (right == spans.end() || left->paths.end != right->paths.first || left->events.end != right->events.first)
      return;
    left->paths.end = right->paths.end;
    left->events.end = right->events.end;
    spans.erase(right);
  };
  const std::size_t index = at - spans.begin();
  absorb_next(at);
  if (index > 0) absorb_next(spans.begin() + index - 1);
}

Bytes encode(const StudyRecord& record) { return to_bytes(record); }
Bytes encode(const Manifest& manifest) { return to_bytes(manifest); }
StudyRecord decode_record(const Bytes& bytes) { return from_bytes<StudyRecord>(bytes); }
Manifest decode_manifest(const Bytes& bytes) { return from_bytes<Manifest>(bytes); }

}  // namespace clockrace
