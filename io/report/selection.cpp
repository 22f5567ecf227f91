#include <clockrace/io/report/selection.hpp>

#include <clockrace/components/infinity.hpp>
#include <clockrace/io/model/text.hpp>
#include <clockrace/runtime/language/syntax.hpp>
#include <clockrace/runtime/model/dates.hpp>

#include <fmt/format.h>

#include <limits>
#include <random>

namespace clockrace {
namespace {

Positions from_ranges(std::vector<Range> ranges) {
  std::sort(ranges.begin(), ranges.end(), [](Range a, Range b) { return a.first < b.first; });
  Positions positions;
  for (const Range range : ranges) positions.add(range);
  return positions;
}

// Of an axis that counts from `origin`.
Positions select_numbers(const std::string& text, std::uint64_t origin, std::uint64_t count, const std::string& axis) {
  if (text.empty()) return Positions({0, count});
  std::vector<Range> ranges;
  const auto first = static_cast<double>(origin), last = static_cast<double>(origin + count - 1);
  for (auto [low, high] : parse_intervals(text, "--" + axis)) {
    if (low == -infinity) low = first;
    if (high == infinity) high = last;
    if (low < first || low > high || high > last || low != std::floor(low) || high != std::floor(high))
      throw InputError({"--" + axis}, fmt::format("the {}s of this result are numbered from {} to {}", axis, origin,
                                                  origin + count - 1));
    ranges.push_back({static_cast<std::uint64_t>(low - first), static_cast<std::uint64_t>(high - first) + 1});
  }
  return from_ranges(ranges);
}

// Values are matched to the six digits that a table prints, unless one matches exactly.
Positions select_values(const std::string& text, const std::vector<double>& values, const std::string& flag,
                        const std::string& what, std::optional<double> start) {
  std::vector<Range> ranges;
  for (const auto& [low, high] : parse_intervals(text, flag, start)) {
    const std::size_t before = ranges.size();
    for (const double slack : {0.0, 5e-6})
      for (std::uint64_t i = 0, found = ranges.size() - before; found == 0 && i < values.size(); ++i) {
        const double margin = slack * std::abs(values[i]);
        if (values[i] + margin >= low && values[i] - margin <= high) ranges.push_back({i, i + 1});
      }
    if (ranges.size() > before) continue;
    const double wanted = std::isinf(low) ? high : low;
    const auto nearer = [&](double a, double b) { return std::abs(a - wanted) < std::abs(b - wanted); };
    throw InputError({flag}, fmt::format("no {} is {}; the nearest is {}", what,
                                         low == high ? fmt::format("{}", low) : fmt::format("from {} to {}", low, high),
                                         *std::min_element(values.begin(), values.end(), nearer)));
  }
  return from_ranges(ranges);
}

Positions select_times(const std::string& text, const ResultContents& contents) {
  const std::vector<double>& times = contents.times;
  if (text.empty() || text == "all" || times.empty()) return Positions({0, times.size()});
  if (text == "last") return Positions({times.size() - 1, times.size()});
  return select_values(text, times, "--time", "sample time", contents.start);
}

// Numbers, or conditions such as "a=1,2,b=0..5", all of which must hold.
Positions select_scenarios(ResultReader& reader, const std::string& text) {
  const ResultContents& contents = reader.contents();
  if (text.find('=') == std::string::npos)
    return select_numbers(text, contents.first_scenario, contents.scenarios, "scenario");
  std::vector<std::pair<std::string, std::string>> conditions;
  for (std::string_view item : split(text, ",")) {
    if (item.find('=') != item.npos || conditions.empty()) {
      conditions.emplace_back(trim(take_word(item, "=")), "");
      item.remove_prefix(!item.empty());
    }
    conditions.back().second += std::string(item) + ",";
  }
  Positions kept({0, contents.scenarios});
  for (const auto& [name, values] : conditions) {
    if (std::find(contents.swept.begin(), contents.swept.end(), name) == contents.swept.end())
      throw InputError({"--scenario"}, fmt::format("'{}' is not swept{}", name, suggestion(name, contents.swept)));
    Positions both;
    for (const std::uint64_t scenario : select_values(values, reader.read(name, {0, contents.scenarios}), "--scenario",
                                                      "value of " + name, contents.start)
                                            .list())
      if (kept.contains(scenario)) both.add(scenario);
    kept = both;
  }
  if (kept.size() == 0) throw InputError({"--scenario"}, "no scenario has all of these values");
  return kept;
}

Positions select_members(const std::string& set, const std::vector<std::string>& labels, std::string_view text) {
  const auto find = [&](std::string_view label) {
    return static_cast<std::uint64_t>(std::find(labels.begin(), labels.end(), label) - labels.begin());
  };
  const auto position = [&](std::string_view label) {
    const std::uint64_t found = find(trim(label));
    if (found < labels.size()) return found;
    throw InputError({"--index"}, fmt::format("'{}' is not in the set '{}'{}", label, set, suggestion(label, labels)));
  };
  std::vector<Range> ranges;
  // A label may itself hold commas or dots.
  for (const std::string_view item : find(text) < labels.size() ? std::vector{text} : split(text, ",")) {
    const std::size_t dots = find(item) < labels.size() ? item.npos : item.find("..");
    ranges.push_back({position(item.substr(0, dots)), position(dots == item.npos ? item : item.substr(dots + 2)) + 1});
  }
  Positions members = from_ranges(ranges);
  if (members.size() == 0) throw InputError({"--index"}, fmt::format("no member of '{}' is selected", set));
  return members;
}

bool is_tally_statistic(const ResultContents& contents, const std::string& name) {
  for (const std::string& tally : contents.tallies)
    for (const char* statistic : tally_statistics)
      if (name == tally_array(tally, statistic)) return true;
  return false;
}

}  // namespace

void Positions::add(Range range) {
  if (!ranges_.empty()) range.first = std::max(range.first, ranges_.back().end);
  if (range.empty()) return;
  size_ += range.size();
  if (!ranges_.empty() && ranges_.back().end == range.first)
    ranges_.back().end = range.end;
  else
    ranges_.push_back(range);
}

bool Positions::contains(std::uint64_t position) const {
  const auto after = std::partition_point(ranges_.begin(), ranges_.end(), [&](Range r) { return r.end <= position; });
  return after != ranges_.end() && after->first <= position;
}

std::vector<std::uint64_t> Positions::at_ranks(std::vector<std::uint64_t> ranks) const {
  auto range = ranges_.begin();
  std::uint64_t passed = 0;
  for (std::uint64_t& rank : ranks) {
    for (; rank >= passed + range->size(); ++range) passed += range->size();
    rank += range->first - passed;
  }
  return ranks;
}

std::vector<std::uint64_t> Positions::list(std::uint64_t most) const {
  std::vector<std::uint64_t> ranks(std::min(most, size_));
  for (std::uint64_t i = 1; i < ranks.size(); ++i) ranks[i] = most >= size_ ? i : (size_ - 1) * i / (most - 1);
  return at_ranks(std::move(ranks));
}

std::vector<std::uint64_t> Positions::sample(std::uint64_t most) const {
  if (most >= size_) return list();
  std::mt19937_64 random;  // its default seed: a figure is the same each time
  std::vector<std::uint64_t> ranks;
  for (std::uint64_t i = 0; i < most; ++i) {
    const Range stretch{size_ * i / most, size_ * (i + 1) / most};
    ranks.push_back(stretch.first + random() % stretch.size());
  }
  return at_ranks(std::move(ranks));
}

std::vector<std::pair<double, double>> parse_intervals(const std::string& text, const std::string& flag,
                                                       std::optional<double> start) {
  Calendar calendar;
  calendar.start = start;
  std::vector<std::pair<double, double>> intervals;
  for (const std::string_view item : split(text, ", ")) {
    const auto bound = [&](std::string_view part, double absent) {
      if (looks_like_date(part)) return calendar.time_of(parse_date(part, {flag}), {flag});
      const std::optional<double> value = part.empty() ? absent : parse_number(part);
      if (!value) throw InputError({flag}, fmt::format("'{}' is neither a number nor a range such as 10..20", item));
      return *value;
    };
    const std::size_t dots = item.find("..");
    intervals.emplace_back(bound(item.substr(0, dots), -infinity),
                           bound(dots == item.npos ? item : item.substr(dots + 2), infinity));
  }
  if (intervals.empty()) throw InputError({flag}, "the list is empty");
  return intervals;
}

std::vector<double> swept_values(ResultReader& reader, std::uint64_t scenario) {
  std::vector<double> values;
  for (const std::string& name : reader.contents().swept)
    values.push_back(reader.read(name, {scenario, scenario + 1})[0]);
  return values;
}

ResultSelection::ResultSelection(ResultReader& reader, const SelectionText& text)
    : scenarios(select_scenarios(reader, text.scenarios)),
      replicates(select_numbers(text.replicates, reader.contents().first_replicate, reader.contents().replicates,
                                "replicate")),
      times(select_times(text.times, reader.contents())),
      where(text.where),
      reader_(reader) {
  for (const std::string& list : text.names)
    for (const std::string_view name : split(list, ", ")) names_.emplace_back(name);
  for (const std::string& index : text.indices) {
    const std::size_t sign = index.find('=');
    const std::string set = index.substr(0, sign);
    if (sign == std::string::npos) throw InputError({"--index"}, fmt::format("write '{}' as SET=LABEL", index));
    require_set(set, "--index");
    std::vector<Range> ranges =
        select_members(set, reader.labels(set), std::string_view(index).substr(sign + 1)).ranges();
    ranges.insert(ranges.end(), members_[set].ranges().begin(), members_[set].ranges().end());
    members_[set] = from_ranges(ranges);
  }
  for (const std::string_view set : split(text.sums, ", ")) require_set(sums_.emplace_back(set), "--sum");
}

void ResultSelection::require_set(const std::string& set, const std::string& flag) const {
  const bool is_set = !is_reserved(set) && (set != "tally" || reader_.contents().tallies.empty()) && reader_.has(set) &&
                      reader_.shape(set).axes == std::vector{set};
  if (!is_set) throw InputError({flag}, fmt::format("the result has no set '{}'", set));
}

bool Quantity::is_answer() const {
  constexpr std::string_view group = "outcome/";
  return kind == Kind::tally || array == "outcome/reached" ||
         (array.starts_with(group) && !is_own_outcome(array.substr(group.size())));
}

// An outcome goes by its bare name, unless the model uses that name.
std::vector<std::string> ResultSelection::known_names() const {
  const ResultContents& contents = reader_.contents();
  std::vector<std::string> names = contents.sampled, outcomes{"stopped", "stop_time"};
  names.insert(names.end(), contents.drawn.begin(), contents.drawn.end());
  names.insert(names.end(), contents.tallies.begin(), contents.tallies.end());
  outcomes.insert(outcomes.end(), contents.outcomes.begin(), contents.outcomes.end());
  for (const std::string& outcome : outcomes)
    names.push_back(std::find(names.begin(), names.end(), outcome) == names.end() ? outcome : "outcome/" + outcome);
  return names;
}

// Of a tally's statistics, only counts and sums add up.
Quantity ResultSelection::quantity(const std::string& name) const {
  const Quantity stored = stored_quantity(name);
  const bool adds_up =
      !is_tally_statistic(reader_.contents(), name) || name.ends_with("/count") || name.ends_with("/sum");
  return adds_up && std::ranges::find_first_of(stored.sets, sums_) != stored.sets.end() ? summed(stored) : stored;
}

// Only the members that `--index` allows are added.
Quantity ResultSelection::summed(const Quantity& stored) const {
  const auto is_kept = [&](std::size_t axis) { return std::ranges::count(sums_, stored.sets[axis]) == 0; };
  Quantity total{.name = stored.name,
                 .kind = stored.kind,
                 .array = stored.array,
                 .whole = stored.whole,
                 .stored_elements = stored.elements};
  for (std::size_t axis = 0; axis < stored.sets.size(); ++axis) {
    if (!is_kept(axis)) continue;
    total.sets.push_back(stored.sets[axis]);
    total.lengths.push_back(stored.lengths[axis]);
    total.elements *= stored.lengths[axis];
  }
  std::vector<std::vector<std::uint64_t>> parts(total.elements);
  for (const std::uint64_t part : elements(stored)) {
    std::uint64_t element = 0, stride = stored.elements;
    for (std::size_t axis = 0; axis < stored.sets.size(); ++axis) {
      stride /= stored.lengths[axis];
      if (is_kept(axis)) element = element * stored.lengths[axis] + part / stride % stored.lengths[axis];
    }
    parts[element].push_back(part);
  }
  total.parts = std::make_shared<const std::vector<std::vector<std::uint64_t>>>(std::move(parts));
  return total;
}

Quantity ResultSelection::stored_quantity(const std::string& name) const {
  const ResultContents& contents = reader_.contents();
  const auto among = [](const std::vector<std::string>& names, const std::string& wanted) {
    return std::find(names.begin(), names.end(), wanted) != names.end();
  };
  const std::string outcome = name.starts_with("outcome/") ? name.substr(name.find('/') + 1) : name;
  Quantity quantity{name, Quantity::Kind::stored, name};
  if (among(contents.sampled, name)) {
    quantity.kind = Quantity::Kind::sampled;
    if (contents.summary_only) quantity.array = "summary/mean/" + name;
  } else if (among(contents.tallies, name)) {
    quantity = {name, Quantity::Kind::tally, tally_array(name, "sum")};
  } else if (!among(contents.drawn, name) && !is_tally_statistic(contents, name)) {
    if (outcome == "stopped")
      return {.name = name, .kind = Quantity::Kind::stopped, .array = "outcome/status", .share = true};
    if (outcome == "stop_time") return {name, Quantity::Kind::stop_time, "outcome/end_time"};
    if (!among(contents.outcomes, outcome))
      throw InputError({reader_.file()},
                       fmt::format("the result has no '{}'{}", name, suggestion(name, known_names())));
    quantity.array = "outcome/" + outcome;
  }
  const ArrayShape& shape = reader_.shape(quantity.array);
  quantity.whole = shape.whole || shape.of_counts;
  quantity.share = shape.share;
  for (std::size_t axis = 0; axis < shape.axes.size(); ++axis) {
    if (among({"scenario", "replicate", "time"}, shape.axes[axis])) continue;
    quantity.sets.push_back(shape.axes[axis]);
    quantity.lengths.push_back(shape.lengths[axis]);
    quantity.elements *= shape.lengths[axis];
  }
  quantity.stored_elements = quantity.elements;
  return quantity;
}

std::vector<Quantity> ResultSelection::quantities() const {
  std::vector<Quantity> all;
  for (const std::string& name : names_.empty() ? known_names() : names_) all.push_back(quantity(name));
  return all;
}

std::vector<Quantity> ResultSelection::usual_quantities(bool any_stopped) const {
  std::vector<Quantity> usual = quantities();
  const bool shows_stops = any_stopped && !reader_.has("outcome/reached");
  std::erase_if(usual, [&](const Quantity& quantity) {
    if (quantity.kind == Quantity::Kind::stopped || quantity.kind == Quantity::Kind::stop_time) return !shows_stops;
    if (quantity.timed()) return !where.empty() && reader_.contents().summary_only;
    return quantity.array.starts_with("outcome/") && !quantity.is_answer();
  });
  std::stable_partition(usual.begin(), usual.end(), std::mem_fn(&Quantity::is_answer));
  return usual.empty() ? std::vector{quantity("outcome/end_time"), quantity("outcome/events")} : usual;
}

bool ResultSelection::allows(const std::string& set, std::uint64_t member) const {
  const auto chosen = members_.find(set);
  return chosen == members_.end() || chosen->second.contains(member);
}

std::vector<std::uint64_t> ResultSelection::elements(const Quantity& quantity) const {
  std::vector<std::uint64_t> elements{0};
  for (std::size_t axis = 0; axis < quantity.sets.size(); ++axis) {
    const std::uint64_t length = quantity.lengths[axis];
    const auto chosen = members_.find(quantity.sets[axis]);
    const std::vector<std::uint64_t> members =
        (chosen == members_.end() ? Positions({0, length}) : chosen->second).list();
    std::vector<std::uint64_t> finer;
    for (const std::uint64_t outer : elements)
      for (const std::uint64_t member : members) finer.push_back(outer * length + member);
    elements = std::move(finer);
  }
  return elements;
}

std::vector<std::string_view> ResultSelection::labels(const Quantity& quantity, std::uint64_t element) const {
  std::vector<std::string_view> labels(quantity.sets.size());
  for (std::size_t axis = labels.size(); axis-- > 0; element /= quantity.lengths[axis])
    labels[axis] = reader_.labels(quantity.sets[axis]).at(element % quantity.lengths[axis]);
  return labels;
}

std::string ResultSelection::element_name(const Quantity& quantity, std::uint64_t element) const {
  std::string title = quantity.name;
  const char* before = "[";
  for (const std::string_view label : labels(quantity, element)) (title += std::exchange(before, ", ")) += label;
  return quantity.sets.empty() ? title : title + "]";
}

std::string ResultSelection::title(const Quantity& quantity, std::uint64_t element) const {
  const char* total = quantity.kind == Quantity::Kind::tally ? ", pooled" : ", in total";
  return element_name(quantity, element) + (quantity.parts ? total : "");
}

}  // namespace clockrace
