// The part of a result that a command works on.
#pragma once

#include <clockrace/components/result_block.hpp>
#include <clockrace/components/result_layout.hpp>
#include <clockrace/io/result/reader.hpp>

namespace clockrace {

// As the user typed it. Each text is a comma-separated list of values and ranges "low..high"; empty text selects all.
struct SelectionText {
  std::vector<std::string> names;
  std::vector<std::string> indices;  // "set=label,label"
  std::string times;                 // also "all" and "last"
  std::string scenarios;             // numbers, and "parameter=value"
  std::string replicates;
  std::string where;  // a condition on each replicate
  std::string sums;   // the sets to add up over
};

// Ascending ranges that do not touch.
class Positions {
 public:
  Positions() = default;
  explicit Positions(Range range) { add(range); }

  // It must not start before any range added earlier.
  void add(Range range);
  void add(std::uint64_t position) { add({position, position + 1}); }

  const std::vector<Range>& ranges() const { return ranges_; }
  std::uint64_t size() const { return size_; }
  bool contains(std::uint64_t position) const;

  // All of them, or if there are more than `most` an even spread of them that has the first and the last.
  std::vector<std::uint64_t> list(std::uint64_t most = UINT64_MAX) const;

  // The same, but one at random from each stretch: an even stride can fall in step with a grid or a Sobol sequence.
  std::vector<std::uint64_t> sample(std::uint64_t most) const;

 private:
  std::vector<std::uint64_t> at_ranks(std::vector<std::uint64_t> ranks) const;

  std::vector<Range> ranges_;
  std::uint64_t size_ = 0;
};

// Something with a value in each replicate, and perhaps at each time and for each member of some sets.
struct Quantity {
  enum class Kind {
    sampled,
    stored,     // a drawn parameter, an outcome, or a statistic such as tally/wait/count
    stopped,    // 1 if `stop` ended the replicate
    stop_time,  // the end time of the replicates that stopped
    tally,      // any number of values; its array holds their sums
  };

  std::string name;
  Kind kind = Kind::sampled;
  std::string array;
  std::vector<std::string> sets;
  std::vector<std::uint64_t> lengths;  // of the sets
  std::uint64_t elements = 1;
  bool whole = false, share = false;
  // If it is a total over some sets: for each of its elements, the stored ones that it adds up.
  std::shared_ptr<const std::vector<std::vector<std::uint64_t>>> parts;
  std::uint64_t stored_elements = 1;

  bool timed() const { return kind == Kind::sampled; }
  bool is_probability() const { return kind == Kind::stopped || array == "outcome/reached"; }
  // Whether it is what the model's author asked for by name, in [outcomes], [tallies] or [splitting].
  bool is_answer() const;
};

// Throws InputError for what the result does not have.
class ResultSelection {
 public:
  ResultSelection(ResultReader& reader, const SelectionText& text);

  // Those named, or by default all that the result has.
  std::vector<Quantity> quantities() const;

  // Those worth showing unasked: not the bookkeeping among the outcomes, unless there is nothing else.
  std::vector<Quantity> usual_quantities(bool any_stopped) const;

  // It is a total over any of its sets that are summed.
  Quantity quantity(const std::string& name) const;
  Quantity stored_quantity(const std::string& name) const;

  // In row-major order over the quantity's sets.
  std::vector<std::uint64_t> elements(const Quantity& quantity) const;

  // An element's label in each of the quantity's sets.
  std::vector<std::string_view> labels(const Quantity& quantity, std::uint64_t element) const;

  // "N[north, 3]"
  std::string element_name(const Quantity& quantity, std::uint64_t element) const;
  // The same, which also says if it is a total.
  std::string title(const Quantity& quantity, std::uint64_t element) const;

  // Whether `--index` allows a member of a set.
  bool allows(const std::string& set, std::uint64_t member) const;

  Positions scenarios, replicates, times;
  std::string where;

 private:
  std::vector<std::string> known_names() const;
  void require_set(const std::string& set, const std::string& flag) const;
  Quantity summed(const Quantity& stored) const;

  ResultReader& reader_;
  std::vector<std::string> names_, sums_;
  std::map<std::string, Positions> members_;
};

// The items of a list such as "1,5..10", each as the least and greatest value that it allows. `flag` is for messages.
// With a start, a date stands for its time.
std::vector<std::pair<double, double>> parse_intervals(const std::string& text, const std::string& flag,
                                                       std::optional<double> start = {});

// The values of the swept parameters in one scenario.
std::vector<double> swept_values(ResultReader& reader, std::uint64_t scenario);

}  // namespace clockrace
