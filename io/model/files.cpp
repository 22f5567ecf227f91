#include <clockrace/io/model/files.hpp>

#include <clockrace/components/interruption.hpp>
#include <clockrace/systems/messages/wording.hpp>

#include <fmt/format.h>

#include <array>
#include <cerrno>
#include <cstring>
#include <fstream>

namespace clockrace {

std::string read_file(const std::filesystem::path& path, const Source& wanted_at) {
  constexpr std::size_t largest_file = std::size_t{1} << 31;  // a Table's offsets have 32 bits
  const auto refuse = [&](std::string_view cause) {
    return InputError(wanted_at, fmt::format("cannot read '{}': {}", path.string(), cause));
  };
  std::ifstream stream(path, std::ios::binary);
  if (!stream) throw refuse(std::strerror(errno));
  std::string text;
  std::error_code no_size;  // a pipe
  const std::uintmax_t size = std::filesystem::file_size(path, no_size);
  if (!no_size && size > largest_file) throw refuse("it is larger than 2 GiB");
  if (!no_size) text.reserve(size);
  std::array<char, 1 << 16> buffer;
  while (stream.read(buffer.data(), buffer.size()) || stream.gcount() > 0) {
    poll_interrupt();
    const std::string_view piece(buffer.data(), static_cast<std::size_t>(stream.gcount()));
    if (piece.starts_with("\xFF\xFE") || piece.starts_with("\xFE\xFF"))
      throw refuse("it is not UTF-8 text; save it as UTF-8");
    if (piece.find('\0') != piece.npos) throw refuse("its format is unknown; it is not UTF-8 text");
    text += piece;
    if (text.size() > largest_file) throw refuse("it is larger than 2 GiB");
  }
  if (stream.bad()) throw refuse(std::strerror(errno));
  if (text.starts_with("\xEF\xBB\xBF")) text.erase(0, 3);
  return text;
}

std::string lower_case_extension(const std::filesystem::path& path) { return lower_case(path.extension().string()); }

}  // namespace clockrace
