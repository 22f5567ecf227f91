#include <clockrace/io/cli/result_options.hpp>

#include <clockrace/io/cluster/work_folder.hpp>
#include <clockrace/io/model/files.hpp>

#include <fmt/format.h>

#include <fstream>

namespace clockrace::cli {

namespace fs = std::filesystem;
namespace {

// The text is as read_file gave it, so without any byte-order mark.
bool holds_text(const fs::path& file, const std::string& text) {
  constexpr std::size_t mark_bytes = 3;
  const std::uintmax_t size = fs::file_size(file);
  if (size != text.size() && size != text.size() + mark_bytes) return false;
  std::string bytes(size, ' ');
  std::ifstream(file, std::ios::binary).read(bytes.data(), std::ssize(bytes));
  return bytes.ends_with(text);
}

}  // namespace

std::vector<Option> with_selection_options(const std::vector<Option>& others) {
  constexpr auto several = Option::Takes::several;
  std::vector<Option> options{
      required({"RESULT", "FILE", "A result file"}),
      {"NAME", "NAME", "Places, observables, drawn parameters or outcomes", several},
      {"--index", "SET=LABELS", "Members of a set, as in town=north,east or age=1..5", several},
      {"--time", "TIMES", "Sample times, as in 10,20 or 10..20 or 2020-03-01; or all, or last", several},
      {"--scenario", "SCENARIOS", "Their numbers, as in 0,3..5; or their values, as in beta=0.1", several},
      {"--where", "CONDITION", "Only the replicates that meet it, as in \"peak > 100\"; a place is as at the horizon"},
      {"--sum", "SETS", "Add up over these sets", several}};
  options.insert(options.end(), others.begin(), others.end());
  return options;
}

SelectionText selection_of(const Arguments& arguments) {
  return {arguments.all("NAME"),       arguments.all("index"),  arguments.list("time"), arguments.list("scenario"),
          arguments.list("replicate"), arguments.text("where"), arguments.list("sum")};
}

std::vector<Option> with_table_options(std::vector<Option> others, const std::string& usual_format) {
  others.insert(others.end(), {{"--format", "FORMAT",
                                fmt::format("table, csv or json (default: by the file's ending, or {})", usual_format)},
                               flag("--verbatim", "In CSV, put no apostrophe before labels such as +/+"),
                               {"-o,--output", "FILE", "Write here, not to standard output"},
                               flag("--force", "Replace FILE")});
  return others;
}

RowFormat format_of(const Arguments& arguments, RowFormat usual) {
  const std::string ending = lower_case_extension(arguments.text("output"));
  const bool names_format = ending == ".csv" || ending == ".json";
  if (!arguments.has("format") && !names_format && !ending.empty() && ending != ".txt")
    throw InputError({"--output"},
                     fmt::format("no format goes by the ending {}; use .csv or .json, or give --format", ending));
  const std::string name = arguments.text("format", names_format              ? ending.substr(1)
                                                    : usual == RowFormat::csv ? "csv"
                                                                              : "table");
  if (name == "csv") return arguments.has("verbatim") ? RowFormat::verbatim_csv : RowFormat::csv;
  if (name == "json") return RowFormat::json;
  if (name == "table") return RowFormat::table;
  throw InputError({"--format"}, fmt::format("'{}' is not one of table, csv and json", name));
}

void spare_inputs(const fs::path& output, ResultReader& reader) {
  std::error_code absent;
  if (fs::equivalent(output, reader.file(), absent)) throw InputError({output.string()}, "it is the result itself");
  std::vector<fs::path> inputs{reader.file()};
  const ModelFiles files = reader.provenance().files;
  for (const auto& [name, text] : files.contents) inputs.emplace_back(name);
  require_apart(output, inputs);
  if (!fs::is_regular_file(output, absent)) return;
  const fs::path target = fs::canonical(output);
  for (const auto& [name, text] : files.contents)
    if (target.filename() == fs::path(name).filename() || holds_text(target, text))
      throw InputError({output.string()},
                       fmt::format("the output would replace the input {}, or a file of the same name or contents; "
                                   "choose another name",
                                   name));
}

void write_output(const Arguments& arguments, const std::function<void(std::FILE*)>& write) {
  const fs::path path = arguments.text("output", "-");
  if (path == "-") return write(stdout);
  if (path.empty()) throw InputError({"--output"}, "the file's name is empty");
  if (fs::exists(path)) {
    if (!fs::is_regular_file(path))
      throw InputError({path.string()}, "it is not a file; '-o -' writes to standard output");
    ResultReader reader(arguments.text("RESULT"));
    spare_inputs(path, reader);
    if (!arguments.has("force")) throw InputError({path.string()}, "it exists already; --force replaces it");
  }
  const fs::path draft_path = fmt::format("{}.{}.draft", path.string(), fresh_token());
  const auto close = [](std::FILE* file) { std::fclose(file); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(draft_path.c_str(), "wb"), close);
  if (!file) throw InputError(cannot_write(path));
  DraftFile draft(draft_path);
  write(file.get());
  if (std::fflush(file.get()) != 0 || std::ferror(file.get())) throw RunError(cannot_write(path));
  draft.commit(path, arguments.has("force"));
}

void print_notice(const std::string& text) { std::fprintf(stderr, "%s\n", text.c_str()); }

}  // namespace clockrace::cli
