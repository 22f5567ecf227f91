#include <clockrace/io/report/estimates.hpp>
#include <clockrace/io/report/key_columns.hpp>
#include <clockrace/io/report/notes.hpp>
#include <clockrace/io/report/sobol_indices.hpp>
#include <clockrace/io/report/tables.hpp>

#include <fmt/format.h>

namespace clockrace {
namespace {

using Kind = Quantity::Kind;

constexpr std::uint64_t times_at_a_glance = 6, rows_at_a_glance = 120;
constexpr std::size_t most_levels = 101;
constexpr std::string_view score_prefix = "score_";

class SummaryTable {
 public:
  SummaryTable(ResultReader& reader, const SummaryOptions& options, const Notice& notice)
      : reader_(reader),
        options_(options),
        notice_(notice),
        selection_(reader, options.selection),
        estimator_(reader, selection_) {
    if (options.levels.size() > most_levels)
      throw InputError({"--quantiles"}, fmt::format("give at most {}", most_levels));
    for (const double level : options.levels)
      if (!(level >= 0 && level <= 1))
        throw InputError({"--quantiles"}, fmt::format("{} is not between 0 and 1", level));
    const auto [failed, stopped, kept] = estimator_.count(selection_.scenarios);
    quantities_ = options.selection.names.empty() ? selection_.usual_quantities(stopped > 0) : selection_.quantities();
    if (!selection_.where.empty())
      for (const Quantity& quantity : quantities_) estimator_.sample(quantity, 0, {});  // refuses one without paths
    choose_estimands();
    choose_times();
    if (failed > 0) notice(failures_sentence(failed));
    if (!selection_.where.empty()) notice(condition_sentence(reader, selection_, kept));
    if (estimator_.weighted()) notice(weights_sentence(reader, selection_.scenarios));
    for (const std::string& sentence : level_sentences(reader, selection_.scenarios)) notice(sentence);
    if (const std::string caution = convergence_sentence(reader, selection_.scenarios); !caution.empty())
      notice(caution);
  }

  void write(std::FILE* out) {
    shows_indices() ? write_indices(out) : write_means(out);
    for (const std::string& sentence : notes_.sentences()) notice_(sentence);
  }

 private:
  bool shows_indices() const {
    return reader_.contents().sobol_points > 0 && options_.selection.scenarios.empty() && options_.versus.empty();
  }

  void write_indices(std::FILE* out) {
    constexpr std::size_t cells_at_once = 1024;
    const std::vector<std::string>& swept = reader_.contents().swept;
    std::vector<RowWriter::Heading> headings{{"name"}, {"estimate"}};
    const CellColumns cell_columns(reader_, selection_, quantities_, headings);
    for (const char* name : {"n", "mean", "se", "ci_low", "ci_high", "note"}) headings.push_back({name});
    RowWriter writer(out, options_.format, headings);
    const auto write_row = [&](const Quantity& quantity, const std::string& name, std::uint64_t cell,
                               const Estimate& x) {
      writer.text(quantity.name);
      writer.text(name);
      cell_columns.write(writer, quantity, cell);
      for (const double value : {static_cast<double>(x.count), x.mean, x.error, x.low, x.high}) writer.number(value);
      write_note(writer, quantity, x);
    };
    for (const Quantity& quantity : quantities_) {
      for_each_cell_group(quantity, times_, selection_.elements(quantity), cells_at_once, [&](Cells cells) {
        const std::vector<SobolIndex> indices = sobol_indices(estimator_, reader_.contents(), quantity, cells);
        for (std::size_t k = 0; k < indices.size(); ++k) {
          write_row(quantity, "first-order " + swept[k % swept.size()], cells[k / swept.size()],
                    indices[k].first_order);
          write_row(quantity, "total " + swept[k % swept.size()], cells[k / swept.size()], indices[k].total);
        }
      });
    }
    writer.finish();
    notice_("these are Sobol indices; --scenario 0.. gives each scenario's own estimates");
  }

  void write_means(std::FILE* out) {
    const bool brief = options_.format == RowFormat::table;
    const bool shows_scenario = !brief || reader_.contents().scenarios > 1 || !reader_.contents().swept.empty();
    const bool shows_estimand = !brief || estimands_.size() > 1 || estimands_[0].versus;
    std::vector<RowWriter::Heading> headings{{"name"}};
    if (shows_estimand) headings.push_back({"estimate"});
    std::optional<ScenarioColumns> scenario_columns;
    if (shows_scenario) scenario_columns.emplace(reader_, headings);
    const CellColumns cell_columns(reader_, selection_, quantities_, headings);
    for (const char* name : {"n", "mean", "se", "ci_low", "ci_high", "sd"}) headings.push_back({name});
    for (const double level : options_.levels) headings.push_back({fmt::format("q{:.10g}", 100 * level)});
    headings.push_back({"note"});

    RowWriter writer(out, options_.format, headings);
    for_each_group([&](const Quantity& quantity, const Estimand& estimand, std::uint64_t scenario, Cells cells) {
      const Estimates estimates = estimator_.estimate(quantity, scenario, cells, options_.levels, estimand);
      for (std::size_t i = 0; i < cells.size(); ++i) {
        writer.text(quantity.name);
        if (shows_estimand) writer.text(name_of(estimand));
        if (scenario_columns) scenario_columns->write(writer, scenario);
        cell_columns.write(writer, quantity, cells[i]);
        write_estimate(writer, quantity, estimates, i);
      }
    });
    writer.finish();
  }

  static std::string name_of(const Estimand& estimand) {
    if (estimand.versus) return "difference";
    return estimand.parameter.empty() ? "value" : "d/d " + estimand.parameter;
  }

  // A gradient is of a value that every replicate has.
  bool applies(const Estimand& estimand, const Quantity& quantity) const {
    return estimand.parameter.empty() || (estimator_.has_values(quantity) && quantity.kind != Kind::stop_time);
  }

  template <class Visit>
  void for_each_group(Visit visit) {
    for (const Quantity& quantity : quantities_) {
      const std::vector<std::uint64_t> elements = selection_.elements(quantity);
      for (const Estimand& estimand : estimands_)
        for (const Range some : selection_.scenarios.ranges())
          for (std::uint64_t scenario = some.first; scenario < some.end; ++scenario)
            if (scenario != estimand.versus && applies(estimand, quantity))
              for_each_cell_group(quantity, times_, elements, estimator_.most_cells(),
                                  [&](Cells cells) { visit(quantity, estimand, scenario, cells); });
    }
  }

  void write_estimate(RowWriter& writer, const Quantity& quantity, const Estimates& estimates, std::size_t cell) {
    const Estimate& x = estimates.cells[cell];
    for (const double value : {static_cast<double>(x.count), x.mean, x.error, x.low, x.high, x.sd})
      writer.number(value);
    const std::size_t levels = options_.levels.size();
    for (std::size_t level = 0; level < levels; ++level) writer.number(estimates.quantiles[cell * levels + level]);
    write_note(writer, quantity, x);
  }

  void write_note(RowWriter& writer, const Quantity& quantity, const Estimate& x) {
    const std::string note = notes_.add(quantity, x);
    if (note.empty()) return writer.blank();
    writer.text(note);
  }

  void choose_estimands() {
    estimands_.emplace_back();
    if (options_.versus.empty()) {
      for (const std::string& outcome : reader_.contents().outcomes)
        if (outcome.starts_with(score_prefix))
          estimands_.push_back({std::nullopt, outcome.substr(score_prefix.size())});
      return;
    }
    const Positions base = ResultSelection(reader_, {.scenarios = options_.versus}).scenarios;
    if (base.size() != 1) throw InputError({"--versus"}, fmt::format("it selects {} scenarios, not one", base.size()));
    estimands_[0].versus = base.list()[0];
    if (selection_.scenarios.size() == 1 && selection_.scenarios.contains(base.list()[0]))
      throw InputError({"--versus"}, "there is no other scenario to compare with it");
    for (const Quantity& quantity : quantities_) estimator_.sample(quantity, 0, {});  // refuses one without paths
  }

  // A table for people shows a few times, or only the last if it would still be long.
  void choose_times() {
    times_ = selection_.times.list();
    if (options_.format != RowFormat::table || !options_.selection.times.empty()) return;
    std::uint64_t series = 0;
    for (const Quantity& quantity : quantities_)
      if (quantity.timed())
        series += selection_.elements(quantity).size() * selection_.scenarios.size() * estimands_.size();
    if (series == 0 || times_.size() <= 1) return;
    times_ = series * std::min<std::uint64_t>(times_at_a_glance, times_.size()) <= rows_at_a_glance
                 ? selection_.times.list(times_.size() < 2 * times_at_a_glance ? times_.size() : times_at_a_glance)
                 : std::vector{times_.back()};
    if (times_.size() < selection_.times.size())
      notice_(fmt::format("showing {} of {} sample times; --time all shows every one", times_.size(),
                          selection_.times.size()));
  }

  ResultReader& reader_;
  const SummaryOptions& options_;
  const Notice& notice_;
  ResultSelection selection_;
  Estimator estimator_;
  Notes notes_;
  std::vector<Quantity> quantities_;
  std::vector<Estimand> estimands_;
  std::vector<std::uint64_t> times_;
};

}  // namespace

void write_summary(ResultReader& reader, const SummaryOptions& options, std::FILE* out, const Notice& notice) {
  SummaryTable(reader, options, notice).write(out);
}

}  // namespace clockrace
