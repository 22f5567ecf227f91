// The arrays of a result: their names, types, axes and chunks, and which values of a block go where.
#pragma once

#include <clockrace/io/result/chunk_codec.hpp>
#include <clockrace/runtime/study/pipeline.hpp>

#include <functional>
#include <span>
#include <string>

namespace clockrace {

// Consecutive values of a column, in row-major order.
struct Slab {
  const Column& column;
  std::uint64_t first;
  Values values;
};

// A set as a dimension: "<set>", or "<set>_2" where a variable uses it a second time.
struct SetDimension {
  std::string name;
  std::uint32_t axis;
};

// Each family of transitions' name, and its sets' names joined by commas.
struct FamilyTexts {
  std::vector<std::string> names, sets;
};
FamilyTexts family_texts(const ResultLayout& layout);

inline Values values_of(const FixedArray& array) {
  return {array.values.data(), array.values.size(), sizeof(double), array.whole};
}

// The array of strings that names the log's columns of ids. Only a model with kinds of token has it.
inline constexpr char id_column_names[] = "events/id_column";

// The paths that share the chunks of the sampled variables.
detail::Tiling path_tiles(const ResultLayout& layout);

// Every array that a run fills. The layout must outlive it.
class ResultColumns {
 public:
  using Visit = std::function<void(const Slab&)>;

  // Throws InputError if the study is empty or too large to number, or if two things would have one name.
  ResultColumns(const ResultLayout& layout, bool summary_only, bool log_events);

  const std::vector<Column>& all() const { return columns_; }
  const std::vector<SetDimension>& sets() const { return sets_; }

  // Those of the variables, sampled or not, as opposed to those that every result has.
  std::span<const Column> variables() const { return std::span(columns_).first(outcomes_); }

  // For one of the layout's arrays.
  Column column_of(const FixedArray& array) const;

  // Before compression, without the events.
  double bytes() const;

  void visit(const FinishedBlock& block, const Visit& visit) const;
  void visit(const SummaryBlock& summary, const Visit& visit) const;

 private:
  void add(std::string name, Type type, detail::Rows rows, std::uint64_t chunk_rows, bool timed,
           const Variable& variable = {});
  std::string set_name(std::uint32_t axis, std::size_t earlier_uses) const;
  std::string add_set(std::uint32_t axis, std::size_t earlier_uses);
  void add_summaries(bool with_extremes);
  void add_events();
  void check_names() const;
  void visit_events(const FinishedBlock& block, const Visit& visit) const;

  const ResultLayout& layout_;
  std::vector<Column> columns_;
  std::vector<SetDimension> sets_;
  // Where each kind begins. The sampled variables come first.
  std::size_t extras_ = 0, tallies_ = 0, outcomes_ = 0, summaries_ = 0, events_ = 0;
};

}  // namespace clockrace
