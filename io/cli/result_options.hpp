// What the commands that read a result share.
#pragma once

#include <clockrace/io/cli/command.hpp>
#include <clockrace/io/report/row_writer.hpp>
#include <clockrace/io/report/selection.hpp>

namespace clockrace::cli {

// RESULT, the names, --index, --time, --scenario, --where and --sum, followed by `others`.
std::vector<Option> with_selection_options(const std::vector<Option>& others);
SelectionText selection_of(const Arguments& arguments);

// --format, --verbatim, --output and --force.
std::vector<Option> with_table_options(std::vector<Option> others, const std::string& usual_format);

// By --format, or else by the ending of --output.
RowFormat format_of(const Arguments& arguments, RowFormat usual);

// Throws InputError if `output` is the result, or a file of its model. The result does not say in which folder it was
// made, so those are known by their names and contents.
void spare_inputs(const std::filesystem::path& output, ResultReader& reader);

// Writes to standard output, or to --output, which appears only once it is whole. A file that is there already needs
// --force.
void write_output(const Arguments& arguments, const std::function<void(std::FILE*)>& write);

void print_notice(const std::string& text);

}  // namespace clockrace::cli
