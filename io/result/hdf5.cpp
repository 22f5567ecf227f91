#include <clockrace/io/result/hdf5.hpp>

#include <unistd.h>

#include <algorithm>
#include <array>

namespace clockrace::h5 {
namespace {

constexpr unsigned creation_order = H5P_CRT_ORDER_TRACKED | H5P_CRT_ORDER_INDEXED;

Handle access_properties() {
  // HDF5's own clean-up at exit crashes on a file that could not be closed, as on a full disk.
  H5dont_atexit();
  H5Eset_auto2(H5E_DEFAULT, nullptr, nullptr);
  Handle access(H5Pcreate(H5P_FILE_ACCESS));
  check(H5Pset_file_locking(access, false, true));
  return access;
}

Handle string_type() {
  Handle type(H5Tcopy(H5T_C_S1));
  check(H5Tset_size(type, H5T_VARIABLE));
  check(H5Tset_cset(type, H5T_CSET_UTF8));
  return type;
}

Handle utf8_names() {
  Handle links(H5Pcreate(H5P_LINK_CREATE));
  check(H5Pset_char_encoding(links, H5T_CSET_UTF8));
  return links;
}

std::string take_string(char* text) {
  std::string copy = text ? text : "";
  H5free_memory(text);
  return copy;
}

void read_attribute(hid_t object, const char* name, hid_t type, void* value) {
  const Handle attribute(H5Aopen(object, name, H5P_DEFAULT));
  if (H5Sget_simple_extent_npoints(Handle(H5Aget_space(attribute))) != 1)
    throw Error(std::string("attribute '") + name + "' is not a single value");
  check(H5Aread(attribute, type, value));
}

}  // namespace

void fail() {
  std::string cause;
  const auto innermost = [](unsigned, const H5E_error2_t* entry, void* out) -> herr_t {
    *static_cast<std::string*>(out) = entry->desc ? entry->desc : "";
    return 0;
  };
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_DOWNWARD, innermost, &cause);
  // A failed system call is reported with its arguments, among which is "error message = '...'".
  const std::string lead = "error message = '";
  if (const std::size_t at = cause.find(lead); at != std::string::npos) {
    cause.erase(0, at + lead.size());
    cause = cause.substr(0, cause.find('\''));
  }
  throw Error(cause.empty() ? "HDF5 gave no reason" : cause);
}

Handle creation_properties(hid_t kind) {
  Handle properties(H5Pcreate(kind));
  if (kind != H5P_DATASET_CREATE) check(H5Pset_link_creation_order(properties, creation_order));
  check(H5Pset_attr_creation_order(properties, creation_order));
  check(H5Pset_obj_track_times(properties, false));
  return properties;
}

Handle create_file(const std::filesystem::path& path) {
  const Handle access = access_properties();
  check(H5Pset_libver_bounds(access, H5F_LIBVER_V18, H5F_LIBVER_V18));
  check(H5Pset_cache(access, 0, 0, 0, 0));         // chunks are written whole, past the cache
  check(H5Pset_small_data_block_size(access, 0));  // and even a small one goes to the end of the file
  return Handle(H5Fcreate(path.c_str(), H5F_ACC_TRUNC, creation_properties(H5P_FILE_CREATE), access));
}

Handle open_file(const std::filesystem::path& path) {
  const Handle access = access_properties();
  // This is the default driver under another name, and logs nothing. HDF5 shares what one driver has open, and would
  // refuse a file that h5py holds in this process with other locking flags.
  check(H5Pset_fapl_log(access, nullptr, 0, 0));
  return Handle(H5Fopen(path.c_str(), H5F_ACC_RDONLY, access));
}

bool exists(hid_t file, const std::string& path) {
  for (std::size_t end = path.find('/', 1);; end = path.find('/', end + 1)) {
    if (!check(H5Lexists(file, path.substr(0, end).c_str(), H5P_DEFAULT))) return false;
    if (end == std::string::npos) return true;
  }
}

void create_parents(hid_t file, const std::string& path) {
  for (std::size_t end = path.find('/', 1); end != std::string::npos; end = path.find('/', end + 1)) {
    const std::string group = path.substr(0, end);
    if (check(H5Lexists(file, group.c_str(), H5P_DEFAULT))) continue;
    Handle(H5Gcreate2(file, group.c_str(), utf8_names(), creation_properties(H5P_GROUP_CREATE), H5P_DEFAULT)).close();
  }
}

Handle open_dataset(hid_t file, const std::string& path) { return Handle(H5Dopen2(file, path.c_str(), H5P_DEFAULT)); }

Handle simple_space(std::span<const std::uint64_t> shape) {
  const std::vector<hsize_t> lengths(shape.begin(), shape.end());
  return Handle(H5Screate_simple(static_cast<int>(lengths.size()), lengths.data(), nullptr));
}

std::vector<std::uint64_t> shape_of(hid_t dataset) {
  const Handle space(H5Dget_space(dataset));
  std::vector<hsize_t> lengths(check(H5Sget_simple_extent_ndims(space)));
  check(H5Sget_simple_extent_dims(space, lengths.data(), nullptr));
  return {lengths.begin(), lengths.end()};
}

void write_attribute(hid_t object, const char* name, hid_t type, const void* values, std::uint64_t count) {
  const Handle space = count ? simple_space({&count, 1}) : Handle(H5Screate(H5S_SCALAR));
  check(H5Awrite(Handle(H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT)), type, values));
}

void write_attribute(hid_t object, const char* name, const std::string& text) {
  const char* characters = text.c_str();
  write_attribute(object, name, string_type(), &characters);
}

void write_attribute(hid_t object, const char* name, std::uint64_t number) {
  write_attribute(object, name, H5T_NATIVE_UINT64, &number);
}

bool has_attribute(hid_t object, const char* name) { return check(H5Aexists(object, name)) > 0; }

std::string text_attribute(hid_t object, const char* name) {
  char* text = nullptr;
  read_attribute(object, name, string_type(), &text);
  return take_string(text);
}

std::uint64_t number_attribute(hid_t object, const char* name) {
  std::uint64_t number = 0;
  read_attribute(object, name, H5T_NATIVE_UINT64, &number);
  return number;
}

Handle write_strings(hid_t file, const std::string& path, std::span<const std::string> strings) {
  std::vector<const char*> texts;
  for (const std::string& text : strings) texts.push_back(text.c_str());
  const std::uint64_t count = texts.size();
  create_parents(file, path);
  Handle dataset(H5Dcreate2(file, path.c_str(), string_type(), simple_space({&count, 1}), utf8_names(),
                            creation_properties(H5P_DATASET_CREATE), H5P_DEFAULT));
  if (count > 0) check(H5Dwrite(dataset, string_type(), H5S_ALL, H5S_ALL, H5P_DEFAULT, texts.data()));
  return dataset;
}

std::vector<std::string> read_strings(hid_t file, const std::string& path) {
  const Handle dataset = open_dataset(file, path);
  std::vector<char*> texts(check(H5Sget_simple_extent_npoints(Handle(H5Dget_space(dataset)))));
  if (!texts.empty()) check(H5Dread(dataset, string_type(), H5S_ALL, H5S_ALL, H5P_DEFAULT, texts.data()));
  std::vector<std::string> strings;
  for (char* text : texts) strings.push_back(take_string(text));
  return strings;
}

void write_raw_chunk(hid_t dataset, const hsize_t* offset, std::span<const std::uint8_t> bytes) {
  check(H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, offset, bytes.size(), bytes.data()));
}

// To give an address, HDF5 1.10 walks through all the dataset's chunks. So it is asked only if the chunk's last bytes,
// which are its two checksums, are not where a chunk added to the end of the file would have them. That is so for
// about one chunk of each dataset, however many it has: the first, which may follow the dataset's new index.
std::uint64_t place_raw_chunk(hid_t file, hid_t dataset, const hsize_t* offset, std::span<const std::uint8_t> bytes) {
  haddr_t address = 0;
  void* descriptor = nullptr;
  check(H5Fget_eoa(file, &address));
  check(H5Fget_vfd_handle(file, H5P_DEFAULT, &descriptor));
  write_raw_chunk(dataset, offset, bytes);
  std::array<std::uint8_t, 8> tail{};
  const auto at = static_cast<off_t>(address + bytes.size() - tail.size());
  if (pread(*static_cast<int*>(descriptor), tail.data(), tail.size(), at) != std::ssize(tail) ||
      !std::equal(tail.begin(), tail.end(), bytes.last(tail.size()).begin()))
    check(H5Dget_chunk_info_by_coord(dataset, offset, nullptr, &address, nullptr));
  return address;
}

void read_raw_chunk(hid_t dataset, const hsize_t* offset, std::vector<std::uint8_t>& bytes) {
  constexpr hsize_t largest = 1 << 26;  // far above any chunk that is written here
  hsize_t size = 0;
  check(H5Dget_chunk_storage_size(dataset, offset, &size));
  if (size == 0 || size > largest) throw Error("a chunk is missing");
  bytes.resize(size);
  std::uint32_t skipped_filters = 0;
#if H5_VERSION_GE(2, 0, 0)
  std::size_t room = size;
  check(H5Dread_chunk2(dataset, H5P_DEFAULT, offset, &skipped_filters, bytes.data(), &room));
#else
  check(H5Dread_chunk(dataset, H5P_DEFAULT, offset, &skipped_filters, bytes.data()));
#endif
}

}  // namespace clockrace::h5
