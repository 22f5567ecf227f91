// Writes a zlib stream (RFC 1950 and 1951) piece by piece. ISA-L searches for repeats and builds Huffman codes, at
// about 1 ns a byte. Runs of one byte and noise need neither, and are written here at a tenth of that or less.
#pragma once

#include <cstddef>
#include <cstdint>

namespace clockrace {

// Run r is bytes[r] from ends[r - 1], or 0, up to ends[r]. None is empty.
struct ByteRuns {
  const std::uint8_t* bytes;
  const std::uint32_t* ends;
  std::size_t count;
};

// Assigning a copy back forgets all that was written since. The stream holds at most 2^23 bytes.
class ZlibStream {
 public:
  // The most that `size` more bytes can take, however they are written.
  static constexpr std::size_t bound(std::size_t size) { return 2 * size + 1024; }

  explicit ZlibStream(std::uint8_t* out);

  const std::uint8_t* end() const { return end_; }

  void add_runs(ByteRuns runs);
  void add_run(std::uint8_t byte, std::size_t length);

  // Shortens the long runs, and leaves the other bytes as they are.
  void add_quickly(const std::uint8_t* bytes, std::size_t size);

  // By ISA-L.
  void add_thoroughly(const std::uint8_t* bytes, std::size_t size);

  // Returns the end.
  std::uint8_t* finish();

 private:
  void put(std::uint64_t bits, unsigned count);
  void open_block();
  void close_block();
  void put_run(std::uint8_t byte, std::size_t length);
  std::size_t put_long_repeat(std::size_t length);
  void put_stored(const std::uint8_t* bytes, std::size_t size);
  void add_literals(const std::uint8_t* bytes, std::size_t size);
  void sum_bytes(const std::uint8_t* bytes, std::size_t size);
  std::uint32_t adler() const;

  std::uint8_t* end_;
  std::uint64_t bits_ = 0;  // those after end_, of which there are fewer than 8
  unsigned bit_count_ = 0;
  bool in_block_ = false;              // one with the fixed codes
  std::uint64_t sum_ = 1, total_ = 0;  // Adler-32's, not yet reduced
};

}  // namespace clockrace
