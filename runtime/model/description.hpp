// A model as its author wrote it. Every reader yields one of these, and compile() alone decides what it means.
#pragma once

#include <clockrace/components/error.hpp>
#include <clockrace/runtime/model/table.hpp>

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace clockrace {

// Text in the model language, with the place it came from. Empty text is an absent key.
// A number is its decimal form, and a vector or matrix is "[[1, 2], [3, 4]]", whose entries are expressions.
struct Text {
  std::string text;
  Source source;

  Text() = default;
  Text(std::string content, Source place = {}) : text(std::move(content)), source(std::move(place)) {}
  Text(const char* content) : text(content) {}
  explicit operator bool() const { return !text.empty(); }
};

using SharedTable = std::shared_ptr<const Table>;

// Exactly one of: `labels`; a `range` such as "1..n"; or a relation, which has `of` and a `table` whose first columns
// are members of those sets and whose further columns are numbers.
struct SetDescription {
  Text name;
  std::vector<std::string> labels;
  Text range;
  std::vector<Text> of;
  SharedTable table;
  bool symmetric = false;
};

// `indices` is the `for` key, here and below. Exactly one of `value`, `draw` and `table`.
struct ParameterDescription {
  Text name;
  Text indices;
  Text value;
  Text draw;
  SharedTable table;
};

// Either `times` and `values`, or a `table` of two columns.
struct SeriesDescription {
  Text name;
  Text times, values;
  SharedTable table;
  Text interpolate;
  Text period;
};

// The initial marking is `initial` (default 0) or a `table`.
struct PlaceDescription {
  Text name;
  Text indices;
  Text initial;
  SharedTable table;
  std::string advice;  // added to the message if the initial marking is not a count
};

struct TransitionDescription {
  Text name;
  Text indices, where;
  Text reaction, guard;
  Text rate, hazard, delay, at;
  bool immediate = false;
  Text repeat, priority, weight;
  Text per, servers, memory, speed, hazard_ratio, age, take;
  std::vector<Text> actions;  // the lines of `do`
};

struct ObservableDescription {
  Text name;
  Text indices;
  Text value;
};

// The [run] table. The seed is the simulator's business, not the compiler's, and is only carried here.
struct RunDescription {
  Text until, every, times;
  Text replicates;
  std::optional<std::uint64_t> seed;
  std::optional<std::vector<Text>> record;
  Text stop;
  Text method, dt;
  bool common_random = false;
  std::vector<Text> score;
  Text max_events, max_hazard;
};

struct Assignment {
  Text name;
  Text value;
};

// At most one of: a `grid` of lists; a `table` with a column for each parameter; `points` with `ranges` of [low, high].
struct SweepDescription {
  std::vector<Assignment> grid;
  SharedTable table;
  Text points;
  std::vector<Assignment> ranges;
};

struct SplittingDescription {
  Text importance, levels, copies;
};

struct ModelDescription {
  std::string file;  // for messages about the model as a whole
  std::vector<SetDescription> sets;
  std::vector<ParameterDescription> parameters;
  std::vector<SeriesDescription> series;
  std::vector<PlaceDescription> places;
  std::vector<TransitionDescription> transitions;
  std::vector<ObservableDescription> observables;
  RunDescription run;
  SweepDescription sweep;
  std::vector<Assignment> proposal;
  std::optional<SplittingDescription> splitting;
  std::vector<Assignment> frozen;  // parameters whose values an imported file has built into its other numbers
};

}  // namespace clockrace
