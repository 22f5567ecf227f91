#pragma once

#include <clockrace/io/result/reader.hpp>

namespace clockrace {

// The arrays of a result file.
std::unique_ptr<ResultStore> open_file_store(const std::filesystem::path& path);

}  // namespace clockrace
