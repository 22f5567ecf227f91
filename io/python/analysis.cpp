#include <clockrace/io/python/analysis.hpp>

#include <clockrace/io/python/listener.hpp>
#include <clockrace/io/report/figures.hpp>
#include <clockrace/io/report/tables.hpp>

#include <unistd.h>

namespace clockrace::python {
namespace {

// A result in memory, or the name of a file.
using Result = std::variant<const HeldResult*, std::string>;
using Notices = std::vector<std::string>;

template <class Work>
void with_reader(const Result& result, Work work) {
  Listener().run("", [&] {
    if (const auto* file = std::get_if<std::string>(&result)) {
      ResultReader reader(*file);
      work(reader);
      return;
    }
    const HeldResult& held = *std::get<const HeldResult*>(result);
    StudyRecord record = held.record;
    record.provenance.files = *held.files;
    ResultReader reader = read_in_memory(record, held.views);
    work(reader);
  });
}

// `file` is open for writing, and stays so.
template <class Write>
void write_table(const Result& result, int file, Write write) {
  const auto close = [](std::FILE* stream) { std::fclose(stream); };
  const std::unique_ptr<std::FILE, decltype(close)> out(fdopen(dup(file), "wb"), close);
  if (!out) throw RunError("cannot write the table");
  with_reader(result, [&](ResultReader& reader) { write(reader, out.get()); });
}

Notices summary(const Result& result, const SelectionText& selection, std::vector<double> levels, std::string versus,
                int file) {
  const SummaryOptions options{selection, RowFormat::verbatim_csv, std::move(levels), std::move(versus)};
  Notices notices;
  write_table(result, file, [&](ResultReader& reader, std::FILE* out) {
    write_summary(reader, options, out, [&](const std::string& notice) { notices.push_back(notice); });
  });
  return notices;
}

void export_table(const Result& result, const SelectionText& selection, const std::string& rows, int file) {
  const std::map<std::string, decltype(&export_paths)> tables{{"paths", export_paths},
                                                              {"outcomes", export_outcomes},
                                                              {"events", export_events},
                                                              {"histograms", export_histograms}};
  if (!tables.contains(rows))
    throw InputError("rows: '" + rows + "' is not one of paths, outcomes, events and histograms");
  write_table(result, file, [&](ResultReader& reader, std::FILE* out) {
    tables.at(rows)(reader, selection, RowFormat::verbatim_csv, out);
  });
}

// Without a figure, it is the report.
py::bytes plot(const Result& result, const SelectionText& selection, const std::optional<std::string>& figure) {
  std::string text;
  with_reader(result, [&](ResultReader& reader) {
    Scene scene(reader, selection);
    text = figure ? svg_figure(scene, *figure) : html_report(scene);
  });
  return text;
}

}  // namespace

void bind_analysis(py::module_& module) {
  using Texts = std::vector<std::string>;
  py::class_<HeldResult>(module, "HeldResult");  // NOLINT(bugprone-unused-raii)
  py::class_<SelectionText>(module, "Selection")
      .def(py::init<Texts, Texts, std::string, std::string, std::string, std::string, std::string>());
  module.def("summary", &summary);
  module.def("export", &export_table);
  module.def("plot", &plot);
}

}  // namespace clockrace::python
