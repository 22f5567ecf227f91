#include <clockrace/io/result/columns.hpp>

#include <clockrace/components/error.hpp>
#include <clockrace/runtime/study/pacing.hpp>

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <bit>
#include <set>

namespace clockrace {

using detail::Rows;

namespace {

constexpr std::uint64_t chunk_bytes = 1 << 20;
constexpr std::uint64_t narrow_rows = 1 << 13;  // in a chunk of an array with about one value to a row
constexpr std::uint64_t event_rows = 1 << 15;
constexpr std::size_t most_axes = 32;  // HDF5's limit
static_assert(widest_run * sizeof(double) <= chunk_bytes, "no chunk may end within a run's row");

Type type_of(const Variable& variable) { return variable.whole ? Type::int64 : Type::float64; }

bool counts_undefined(const ResultLayout& layout, const Variable& path) {
  return layout.counts_undefined && !path.whole;
}

std::uint64_t tile_rows(const ResultLayout& layout) {
  std::uint64_t rows = cached_paths(layout);
  for (const Variable& variable : layout.paths)
    if (const std::uint64_t row_bytes = sizeof(double) * variable.elements * layout.times.size())
      rows = std::min(rows, chunk_bytes / row_bytes);
  return std::bit_floor(std::max<std::uint64_t>(rows, 1));
}

template <class Number>
Slab slab(const Column& column, std::uint64_t row, const std::vector<Number>& numbers) {
  const bool to_counts = std::is_same_v<Number, double> && column.type == Type::int64;
  return {column, row * column.row_values, {numbers.data(), numbers.size(), sizeof(Number), to_counts}};
}

// Hands over the columns of a block's event logs, one after another.
class EventVisitor {
 public:
  EventVisitor(const FinishedBlock& block, const Column* first, const ResultColumns::Visit& visit)
      : block_(block), column_(first), visit_(visit) {
    std::uint64_t end = 0;
    for (const EventLog& log : block.result.logs) {
      if (log.time.empty()) continue;
      logs_.push_back(&log);
      ends_.push_back(end += log.time.size());
    }
  }

  // value(path) is that of all the path's events.
  template <class Number, class Value>
  void by_path(Value value) {
    std::vector<Number> held;
    for (const EventLog* log : logs_) held.push_back(value(block_.result.first + (log - block_.result.logs.data())));
    const std::size_t count = block_.events.size();
    visit_({*column_++, block_.events.first, {held.data(), count, sizeof(Number), false, {ends_, {0, count}}}});
  }

  // copy(log, events, out) gives the values of some of a log's events. They go a chunk at a time, while in the cache.
  template <class Number, class Copy>
  void by_event(Copy copy) {
    const auto flat = std::make_unique_for_overwrite<Number[]>(std::min(event_rows, block_.events.size()));
    const EventLog* const* log = logs_.data();
    std::size_t next = 0;
    column_->chunks.for_each_piece(block_.events, [&](Range held) {
      for (std::size_t filled = 0; filled < held.size();) {
        const std::size_t count = std::min<std::size_t>((*log)->time.size() - next, held.size() - filled);
        copy(**log, Range{next, next + count}, flat.get() + filled);
        filled += count;
        next += count;
        if (next < (*log)->time.size()) continue;
        ++log;
        next = 0;
      }
      visit_({*column_, held.first, {flat.get(), held.size(), sizeof(Number)}});
    });
    ++column_;
  }

  // Where a log's member is empty, every value is `usual`.
  template <class Number, class Held>
  void member(std::vector<Held> EventLog::*member, Number usual = 0) {
    if (std::all_of(logs_.begin(), logs_.end(), [&](const EventLog* log) { return (log->*member).empty(); }))
      return by_path<Number>([&](std::uint64_t) { return usual; });
    by_event<Number>([&](const EventLog& log, Range events, Number* out) {
      if ((log.*member).empty())
        std::fill_n(out, events.size(), usual);
      else
        std::copy_n((log.*member).data() + events.first, events.size(), out);
    });
  }

  void ids(std::size_t column) {
    by_event<std::int64_t>([&](const EventLog& log, Range events, std::int64_t* out) {
      std::fill_n(out, events.size(), -1);
      if (column >= log.ids.size()) return;
      const std::vector<EventLog::Id>& ids = log.ids[column];
      auto next = std::ranges::lower_bound(ids, events.first, {}, &EventLog::Id::event);
      for (; next != ids.end() && next->event < events.end; ++next) out[next->event - events.first] = next->id;
    });
  }

  const Column* next() const { return column_; }

 private:
  const FinishedBlock& block_;
  const Column* column_;
  const ResultColumns::Visit& visit_;
  std::vector<const EventLog*> logs_;  // those with events
  std::vector<std::uint64_t> ends_;
};

}  // namespace

std::size_t width_of(Type type) { return type == Type::int32 ? 4 : type == Type::int8 || type == Type::uint8 ? 1 : 8; }

Column::Column(std::string path, Type stored, std::vector<std::string> axes, std::vector<std::uint64_t> lengths,
               std::uint64_t chunk_values, Rows leading)
    : name(std::move(path)), type(stored), dimensions(std::move(axes)), shape(std::move(lengths)), rows(leading) {
  if (shape.size() > most_axes) throw InputError(fmt::format("'{}' has more than {} axes", name, most_axes));
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (__builtin_mul_overflow(size, shape[axis], &size) || size > unlimited)
      throw InputError(fmt::format("'{}' would have more than 2^62 values", name));
    if (axis >= (rows == Rows::paths ? 2 : 1)) row_values *= shape[axis];
  }
  chunks = detail::tile_array(shape, std::clamp<std::uint64_t>(chunk_values, 1, chunk_bytes / width_of(type)));
}

FamilyTexts family_texts(const ResultLayout& layout) {
  FamilyTexts texts;
  for (const TransitionLabels& family : layout.transitions) {
    texts.names.push_back(family.name);
    std::string& list = texts.sets.emplace_back();
    for (const std::uint32_t axis : family.axes) list += (list.empty() ? "" : ",") + layout.axes[axis].name;
  }
  return texts;
}

detail::Tiling path_tiles(const ResultLayout& layout) {
  return detail::tile_array(std::array{layout.scenarios, layout.replicates}, tile_rows(layout));
}

ResultColumns::ResultColumns(const ResultLayout& layout, bool summary_only, bool log_events) : layout_(layout) {
  if (layout.scenarios == 0 || layout.replicates == 0) throw InputError("a study needs at least one replicate");
  const std::uint64_t rows = tile_rows(layout);
  columns_.reserve(6 * layout.paths.size() + layout.extras.size() + 3);
  if (!summary_only)
    for (const Variable& path : layout.paths) add(path.name, type_of(path), Rows::paths, rows, true, path);
  extras_ = columns_.size();
  for (const Variable& extra : layout.extras)
    add(extra.name, type_of(extra), Rows::paths, extra.elements > 1 ? rows : narrow_rows, false, extra);
  tallies_ = columns_.size();
  for (const Variable& tally : layout.tallies)
    for (const char* statistic : tally_statistics)
      add(tally_array(tally.name, statistic), statistic == std::string_view("count") ? Type::int64 : Type::float64,
          Rows::paths, tally.elements > 1 ? rows : narrow_rows, false, tally);
  outcomes_ = columns_.size();
  add("outcome/status", Type::int8, Rows::paths, narrow_rows, false);
  add("outcome/end_time", Type::float64, Rows::paths, narrow_rows, false);
  columns_.back().codec.effort = detail::CodecMemory::Effort::quick;  // each is the horizon, or else noise
  add("outcome/events", Type::int64, Rows::paths, narrow_rows, false);
  summaries_ = columns_.size();
  if (has_summary(layout)) add_summaries(keeps_extremes(layout, summary_only));
  events_ = columns_.size();
  if (log_events) add_events();
  for (const FixedArray& array : layout.arrays)
    for (auto axis = array.axes.begin(); axis != array.axes.end(); ++axis)
      add_set(*axis, std::count(array.axes.begin(), axis, *axis));
  for (std::size_t c = 0; c < columns_.size(); ++c) columns_[c].number = c;
  check_names();
}

void ResultColumns::add(std::string name, Type type, Rows rows, std::uint64_t chunk_rows, bool timed,
                        const Variable& variable) {
  std::vector<std::string> dimensions;
  std::vector<std::uint64_t> shape;
  dimensions.reserve(4);
  shape.reserve(4);
  const auto over = [&](std::string dimension, std::uint64_t length) {
    dimensions.push_back(std::move(dimension));
    shape.push_back(length);
  };
  over("scenario", layout_.scenarios);
  if (rows == Rows::paths) over("replicate", layout_.replicates);
  if (timed) over("time", layout_.times.size());
  for (auto axis = variable.axes.begin(); axis != variable.axes.end(); ++axis)
    over(add_set(*axis, std::count(variable.axes.begin(), axis, *axis)), layout_.axes[*axis].size);
  const std::uint64_t row_values = variable.elements * (timed ? layout_.times.size() : 1);
  columns_.emplace_back(std::move(name), type, std::move(dimensions), std::move(shape), chunk_rows * row_values, rows);
}

Column ResultColumns::column_of(const FixedArray& array) const {
  std::vector<std::string> dimensions = array.dimensions;
  std::vector<std::uint64_t> shape = array.lengths;
  for (auto axis = array.axes.begin(); axis != array.axes.end(); ++axis) {
    dimensions.push_back(set_name(*axis, std::count(array.axes.begin(), axis, *axis)));
    shape.push_back(layout_.axes[*axis].size);
  }
  return {array.name, array.whole ? Type::int64 : Type::float64, std::move(dimensions), std::move(shape)};
}

std::string ResultColumns::set_name(std::uint32_t axis, std::size_t earlier_uses) const {
  return layout_.axes[axis].name + (earlier_uses > 0 ? fmt::format("_{}", earlier_uses + 1) : "");
}

std::string ResultColumns::add_set(std::uint32_t axis, std::size_t earlier_uses) {
  std::string name = set_name(axis, earlier_uses);
  const auto same = [&](const SetDimension& set) { return set.axis == axis && set.name == name; };
  if (std::none_of(sets_.begin(), sets_.end(), same)) sets_.push_back({name, axis});
  return name;
}

void ResultColumns::add_summaries(bool with_extremes) {
  const std::uint64_t rows = std::max<std::uint64_t>(tile_rows(layout_) / layout_.replicates, 1);
  for (const char* group : {"summary/mean/", "summary/sd/"})
    for (const Variable& path : layout_.paths) add(group + path.name, Type::float64, Rows::scenarios, rows, true, path);
  for (const Variable& path : layout_.paths)
    if (counts_undefined(layout_, path))
      add("summary/undefined/" + path.name, Type::int64, Rows::scenarios, rows, true, path);
  for (const char* group : {"summary/early_min/", "summary/early_max/"})
    for (const Variable& path : layout_.paths)
      if (with_extremes) add(group + path.name, Type::float64, Rows::scenarios, rows, true, path);
  add("summary/count", Type::int64, Rows::scenarios, narrow_rows, false);
  if (log_weight_index(layout_)) add("summary/effective_size", Type::float64, Rows::scenarios, narrow_rows, false);
}

void ResultColumns::add_events() {
  const auto add_flat = [&](const std::string& name, Type type) {
    columns_.push_back({"events/" + name, type, {"events/event"}, {Column::unlimited}, event_rows, Rows::events});
    columns_.back().codec.effort =
        detail::CodecMemory::Effort::quick;  // a time takes six bytes whatever is done, and the rest far less
  };
  add_flat("scenario", Type::int64);
  add_flat("replicate", Type::int64);
  add_flat("time", Type::float64);
  add_flat("transition", Type::int32);
  add_flat("instance", Type::int64);
  add_flat("token", Type::int64);
  for (const std::string& name : layout_.id_columns) add_flat(name, Type::int64);
  std::size_t indices = 0;
  for (const TransitionLabels& family : layout_.transitions) {
    indices = std::max(indices, family.axes.size());
    for (const std::uint32_t axis : family.axes) add_set(axis, 0);
  }
  for (std::size_t i = 1; i <= indices; ++i) add_flat(fmt::format("index_{}", i), Type::int32);
}

void ResultColumns::check_names() const {
  std::set<std::string> names{"scenario", "replicate", "time", "summary", "outcome", "events"};
  const auto claim = [&](const std::string& name) {
    if (name.empty()) throw InputError("a variable or set of the result has no name");
    if (!names.insert(name).second)
      throw InputError(fmt::format("the result file would have two things named '{}'; rename one", name));
  };
  if (!layout_.tallies.empty()) claim("tally");
  if (std::ranges::count(layout_.arrays, "data/time", &FixedArray::name) > 0) claim("data");
  if (!layout_.fit.empty()) claim("fit");
  for (const Column& column : columns_) claim(column.name);
  for (const SetDimension& set : sets_) claim(set.name);
  for (const SweptParameter& swept : layout_.swept) claim(swept.name);
}

double ResultColumns::bytes() const {
  double bytes = 0;
  for (std::size_t c = 0; c < events_; ++c) bytes += static_cast<double>(columns_[c].size) * width_of(columns_[c].type);
  return bytes;
}

void ResultColumns::visit(const FinishedBlock& block, const Visit& visit) const {
  const ResultBlock& result = block.result;
  for (std::size_t c = 0; c < extras_; ++c) {
    Slab samples = slab(columns_[c], result.first, result.paths[c]);
    samples.values.count = result.count * columns_[c].row_values;
    samples.values.runs = runs_of(result);
    visit(samples);
  }
  for (std::size_t c = extras_; c < tallies_; ++c) visit(slab(columns_[c], result.first, result.extras[c - extras_]));
  for (std::size_t c = tallies_; c < outcomes_; ++c)
    visit(slab(columns_[c], result.first, result.tallies[c - tallies_]));
  visit(slab(columns_[outcomes_], result.first, result.status));
  visit(slab(columns_[outcomes_ + 1], result.first, result.end_time));
  visit(slab(columns_[outcomes_ + 2], result.first, result.events));
  if (!block.summary.scenarios.empty()) this->visit(block.summary, visit);
  if (!block.events.empty()) visit_events(block, visit);
}

void ResultColumns::visit(const SummaryBlock& summary, const Visit& visit) const {
  std::size_t c = summaries_;
  const auto next = [&](const std::vector<double>& values) {
    if (c < events_) visit(slab(columns_[c++], summary.scenarios.first, values));
  };
  for (const std::vector<double>& mean : summary.mean) next(mean);
  for (const std::vector<double>& sd : summary.sd) next(sd);
  for (std::size_t v = 0; v < summary.undefined.size(); ++v)
    if (counts_undefined(layout_, layout_.paths[v])) next(summary.undefined[v]);
  for (const std::vector<double>& least : summary.least) next(least);
  for (const std::vector<double>& greatest : summary.greatest) next(greatest);
  next(summary.count);
  next(summary.effective_size);
}

void ResultColumns::visit_events(const FinishedBlock& block, const Visit& visit) const {
  const std::uint64_t replicates = layout_.replicates;
  EventVisitor events(block, &columns_[events_], visit);
  events.by_path<std::int64_t>([&](std::uint64_t path) { return layout_.first_scenario + path / replicates; });
  events.by_path<std::int64_t>([&](std::uint64_t path) { return layout_.first_replicate + path % replicates; });
  events.member<double>(&EventLog::time);
  events.member<std::uint32_t>(&EventLog::transition);
  events.member<std::int64_t>(&EventLog::instance);
  events.member<std::int64_t>(&EventLog::token, -1);
  for (std::size_t column = 0; column < layout_.id_columns.size(); ++column) events.ids(column);
  for (std::size_t i = 0; events.next() != columns_.data() + columns_.size(); ++i) {
    events.by_event<std::int32_t>([&](const EventLog& log, Range some, std::int32_t* out) {
      for (std::size_t e = some.first; e < some.end; ++e) {
        const TransitionLabels& family = layout_.transitions[log.transition[e]];
        *out++ = i < family.indices.size() ? static_cast<std::int32_t>(family.indices[i][log.instance_of(e)]) : -1;
      }
    });
  }
}

}  // namespace clockrace
