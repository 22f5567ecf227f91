#pragma once

#include <clockrace/components/error.hpp>

#include <filesystem>

namespace clockrace {

// A text file's contents, without a byte-order mark. Throws InputError at the place that names the file.
std::string read_file(const std::filesystem::path& path, const Source& wanted_at);

std::string lower_case_extension(const std::filesystem::path& path);

}  // namespace clockrace
