#include <clockrace/io/report/read_events.hpp>

#include <clockrace/components/net.hpp>
#include <clockrace/io/model/csv.hpp>
#include <clockrace/io/model/files.hpp>
#include <clockrace/io/model/text.hpp>
#include <clockrace/io/result/reader.hpp>
#include <clockrace/runtime/model/dates.hpp>
#include <clockrace/systems/messages/failure.hpp>
#include <clockrace/systems/messages/naming.hpp>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <fstream>
#include <map>
#include <numeric>
#include <unordered_map>

namespace clockrace {
namespace {

// Finds instances by name, so that the events need not come from the same compilation of the model.
class InstanceFinder {
 public:
  explicit InstanceFinder(const ResultLayout& layout) : layout_(layout), members_(layout.axes.size()) {
    for (const TransitionLabels& family : layout.transitions) names_.push_back(family.name);
  }

  Instance find(std::string_view name, const std::vector<std::string_view>& members, const Source& source) {
    auto found = std::lower_bound(names_.begin(), names_.end(), name);
    if (found == names_.end() || *found != name) {
      const auto matches = [&](const std::string& x) { return same_but_for_case(x, name); };
      if (std::count_if(names_.begin(), names_.end(), matches) != 1)
        throw InputError(source, fmt::format("unknown transition '{}'{}", name, suggestion(name, names_)));
      found = std::find_if(names_.begin(), names_.end(), matches);
    }
    const auto id = static_cast<std::uint32_t>(found - names_.begin());
    const TransitionLabels& family = layout_.transitions[id];
    if (members.size() != family.axes.size())
      throw InputError(source, fmt::format("'{}' has {} indices, not {}", name, family.axes.size(), members.size()));
    // Instances are in order of their indices.
    std::uint32_t first = 0, end = family.instances;
    for (std::size_t a = 0; a < members.size() && first < end; ++a) {
      const auto range =
          std::equal_range(family.indices[a] + first, family.indices[a] + end, position(family.axes[a], members[a]));
      first = static_cast<std::uint32_t>(range.first - family.indices[a]);
      end = static_cast<std::uint32_t>(range.second - family.indices[a]);
    }
    if (first == end)
      throw InputError(source, fmt::format("the model has no transition '{}[{}]'", name, fmt::join(members, ",")));
    return {id, first};
  }

 private:
  std::uint32_t position(std::uint32_t axis, std::string_view member) {
    auto& positions = members_[axis];
    for (std::uint32_t k = positions.empty() ? 0 : none; k < layout_.axes[axis].size; ++k)
      positions.emplace(member_name(layout_.axes[axis], k), k);
    auto found = positions.find(std::string(member));
    // An exported label has an apostrophe before it if a spreadsheet would run it as a formula.
    if (found == positions.end() && member.starts_with('\'')) found = positions.find(std::string(member.substr(1)));
    return found == positions.end() ? none : found->second;
  }

  const ResultLayout& layout_;
  std::vector<std::string> names_;
  std::vector<std::unordered_map<std::string, std::uint32_t>> members_;
};

double whole_cell(const Table& table, std::size_t row, std::optional<std::size_t> column, double absent) {
  if (!column || table.cell(row, *column).empty()) return absent;
  const double value = table.number(row, *column);
  if (value < absent || value > largest_count || value != std::floor(value))
    throw InputError(table.source(row), fmt::format("'{}' in column '{}' is not a whole number from 0",
                                                    table.cell(row, *column), table.header()[*column]));
  return value;
}

Instance instance_in(const Table& table, std::size_t row, std::size_t transition,
                     const std::vector<std::size_t>& index_columns, InstanceFinder& finder) {
  std::vector<std::string_view> members = split(table.cell(row, transition), "[],' ");
  if (members.empty()) throw InputError(table.source(row), "the row names no transition");
  const std::string_view family = members.front();
  members.erase(members.begin());
  for (const std::size_t column : index_columns)
    if (!table.cell(row, column).empty()) members.push_back(table.cell(row, column));
  return finder.find(family, members, table.source(row));
}

bool begins_as_hdf5(const std::filesystem::path& path) {
  std::string start(4, ' ');
  std::ifstream(path, std::ios::binary).read(start.data(), std::ssize(start));
  return start == "\x89HDF";
}

void read_logged(ResultReader& reader, const ResultLayout& layout, std::size_t paths_at_once,
                 const std::function<void(const ObservedPaths&)>& take) {
  constexpr std::uint64_t events_at_once = 1 << 20;
  const Source source{reader.file()};
  if (!reader.has("events/time")) throw InputError(source, "it has no events; run with --log-events");
  InstanceFinder finder(layout);
  const std::vector<std::string> families = reader.labels("events/family"), sets = reader.labels("events/family_sets");
  const ResultContents& contents = reader.contents();
  const std::uint64_t replicates = contents.replicates, paths = contents.scenarios * replicates,
                      events = reader.shape("events/time").lengths[0];
  ObservedPaths batch;
  std::uint64_t opened = 0, held = 0;
  const auto hand_over = [&] {
    const std::vector<double> ends = reader.read("outcome/end_time", Range{opened - batch.logs.size(), opened});
    for (std::size_t k = 0; k < ends.size(); ++k) batch.logs[k].watched_until = ends[k];
    take(std::exchange(batch, {}));
    held = 0;
  };
  const auto open_paths = [&](std::uint64_t end) {
    for (; opened < end; ++opened) {
      if (batch.logs.size() >= paths_at_once || held >= events_at_once) hand_over();

      batch.names.emplace_back(contents.first_scenario + opened / replicates,
                               contents.first_replicate + opened % replicates);
      batch.logs.emplace_back();
    }
  };
  std::map<std::pair<double, double>, Instance> known;
  for (std::uint64_t first = 0; first < events; first += events_at_once) {
    const auto column = [&](const std::string& name) {
      return reader.read("events/" + name, Range{first, std::min(first + events_at_once, events)});
    };
    const auto scenario = column("scenario"), replicate = column("replicate"), time = column("time");
    const auto transition = column("transition"), instance = column("instance"), token = column("token");
    std::vector<std::vector<double>> indices;
    while (reader.has(fmt::format("events/index_{}", indices.size() + 1)))
      indices.push_back(column(fmt::format("index_{}", indices.size() + 1)));
    for (std::size_t e = 0; e < time.size(); ++e, ++held) {
      const auto [entry, added] = known.try_emplace({transition[e], instance[e]});
      if (added) {
        const auto family = static_cast<std::size_t>(transition[e]);
        std::vector<std::string_view> members;
        for (const std::string_view set : split(sets.at(family), ","))
          members.emplace_back(
              reader.labels(std::string(set)).at(static_cast<std::size_t>(indices.at(members.size())[e])));
        entry->second = finder.find(families.at(family), members, source);
      }
      open_paths(contents.path(scenario[e], replicate[e]) + 1);
      batch.logs.back().add(time[e], entry->second.family, entry->second.row, static_cast<std::int64_t>(token[e]));
    }
  }
  open_paths(paths);
  hand_over();
}

}  // namespace

ObservedPaths events_in(const Table& table, const ResultLayout& layout) {
  const auto time = column_named(table, "time"), transition = column_named(table, "transition"),
             token = column_named(table, "token");
  const auto scenario = column_named(table, "scenario"), replicate = column_named(table, "replicate");
  if (!time || !transition)
    throw InputError({table.file()}, "a table of events needs the columns 'time' and 'transition'");
  // A misspelt `replicate` would silently run paths together.
  for (const std::string& heading : table.header()) {
    std::vector<std::string> absent;
    for (const char* name : {"scenario", "replicate", "token"})
      if (!column_named(table, name)) absent.emplace_back(name);
    if (const std::string near = suggestion(heading, absent); !near.empty())
      throw InputError({table.file()}, fmt::format("unknown column '{}'{}", heading, near));
  }
  std::vector<std::size_t> index_columns;
  while (const auto column = column_named(table, fmt::format("index_{}", index_columns.size() + 1)))
    index_columns.push_back(*column);
  std::vector<std::tuple<double, double, double, std::size_t>> order;
  Calendar calendar;
  calendar.start = layout.start;
  for (std::size_t row = 0; row < table.rows(); ++row) {
    const double at = calendar.number(table, row, *time);
    if (at < 0) throw InputError(table.source(row), "the time is before 0");
    order.emplace_back(whole_cell(table, row, scenario, 0), whole_cell(table, row, replicate, 0), at, row);
  }
  std::sort(order.begin(), order.end());
  InstanceFinder finder(layout);
  ObservedPaths paths;
  for (const auto& [s, r, at, row] : order) {
    const std::pair<std::uint64_t, std::uint64_t> name(static_cast<std::uint64_t>(s), static_cast<std::uint64_t>(r));
    if (paths.names.empty() || paths.names.back() != name) {
      paths.names.push_back(name);
      paths.logs.emplace_back();
    }
    EventLog& log = paths.logs.back();
    if (at > log.watched_until)
      throw InputError(table.source(row),
                       fmt::format("the row is after its path's end, at time {}", log.watched_until));
    if (table.cell(row, *transition) == end_of_path) {
      log.watched_until = at;
      continue;
    }
    const Instance instance = instance_in(table, row, *transition, index_columns, finder);
    log.add(at, instance.family, instance.row, static_cast<std::int64_t>(whole_cell(table, row, token, -1)));
  }
  return paths.logs.empty() ? ObservedPaths{{{0, 0}}, {{}}} : paths;
}

void read_events(const std::filesystem::path& path, const ResultLayout& layout, std::size_t paths_at_once,
                 const std::function<void(const ObservedPaths&)>& take) {
  const std::string extension = lower_case_extension(path);
  if (extension == ".csv" || extension == ".tsv" || extension == ".txt")
    return take(events_in(read_csv(path.string(), read_file(path, {}), 2), layout));
  if (std::filesystem::is_regular_file(path) && !begins_as_hdf5(path))
    throw InputError({path.string()}, "unknown format: events are a result file, or a table (.csv, .tsv or .txt)");
  ResultReader reader(path);
  read_logged(reader, layout, paths_at_once, take);
}

}  // namespace clockrace
