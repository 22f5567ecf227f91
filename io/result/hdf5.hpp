// Owned HDF5 identifiers, and calls that throw. Use them under a Lock, and only in .cpp files of io.
#pragma once

#include <clockrace/components/error.hpp>
#include <clockrace/io/result/hdf5_lock.hpp>

#include <hdf5.h>

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <utility>
#include <vector>

namespace clockrace::h5 {

// Its message is the cause alone, such as "No space left on device". The catcher knows the file and what it meant.
class Error : public RunError {
 public:
  using RunError::RunError;
};

// Throws the innermost entry of HDF5's error stack.
[[noreturn]] void fail();

template <class Result>
Result check(Result result) {
  if (result < 0) fail();
  return result;
}

// Any identifier but a predefined one: a file, group, dataset, attribute, space, type or property list.
class Handle {
 public:
  Handle() = default;
  explicit Handle(hid_t id) : id_(check(id)) {}
  Handle(Handle&& other) noexcept : id_(std::exchange(other.id_, H5I_INVALID_HID)) {}
  Handle& operator=(Handle&& other) noexcept {
    std::swap(id_, other.id_);
    return *this;
  }
  ~Handle() {
    if (id_ < 0) return;
    const Lock lock;
    H5Idec_ref(id_);
  }

  operator hid_t() const { return id_; }
  bool is_open() const { return id_ >= 0; }

  // Unlike the destructor, it reports a write that fails.
  void close() {
    if (id_ >= 0) check(H5Idec_ref(std::exchange(id_, H5I_INVALID_HID)));
  }

 private:
  hid_t id_ = H5I_INVALID_HID;
};

// Neither takes HDF5's lock, which some cluster file systems lack. A result is never changed once it has its name.
Handle create_file(const std::filesystem::path& path);
Handle open_file(const std::filesystem::path& path);

// Properties of H5P_FILE_CREATE, H5P_GROUP_CREATE or H5P_DATASET_CREATE that track creation order, as netCDF-4 needs.
Handle creation_properties(hid_t kind);

// Whether every step of a path such as "summary/mean/S" exists.
bool exists(hid_t file, const std::string& path);

// Creates the groups above `path` that are missing.
void create_parents(hid_t file, const std::string& path);

Handle open_dataset(hid_t file, const std::string& path);
Handle simple_space(std::span<const std::uint64_t> shape);
std::vector<std::uint64_t> shape_of(hid_t dataset);

// One value of `type`, or with `count` a vector of them.
void write_attribute(hid_t object, const char* name, hid_t type, const void* values, std::uint64_t count = 0);
void write_attribute(hid_t object, const char* name, const std::string& text);
void write_attribute(hid_t object, const char* name, std::uint64_t number);
bool has_attribute(hid_t object, const char* name);
std::string text_attribute(hid_t object, const char* name);
std::uint64_t number_attribute(hid_t object, const char* name);

// Datasets of UTF-8 strings, with one axis.
Handle write_strings(hid_t file, const std::string& path, std::span<const std::string> strings);
std::vector<std::string> read_strings(hid_t file, const std::string& path);

// Writes the chunk that starts at `offset`, past the filters. The second also gives the address of its bytes.
void write_raw_chunk(hid_t dataset, const hsize_t* offset, std::span<const std::uint8_t> bytes);
std::uint64_t place_raw_chunk(hid_t file, hid_t dataset, const hsize_t* offset, std::span<const std::uint8_t> bytes);

// The bytes of the chunk that starts at `offset`, as they are in the file.
void read_raw_chunk(hid_t dataset, const hsize_t* offset, std::vector<std::uint8_t>& bytes);

}  // namespace clockrace::h5
