#include <clockrace/io/result/dimension_scales.hpp>

#include <fmt/format.h>
#include <hdf5_hl.h>

#include <cstddef>

namespace clockrace {
namespace {

hobj_ref_t reference_to(hid_t origin, const std::string& path) {
  hobj_ref_t reference = 0;
  h5::check(H5Rcreate(&reference, origin, path.c_str(), H5R_OBJECT, -1));
  return reference;
}

}  // namespace

DimensionScales::Scale& DimensionScales::scale(const std::string& name, hid_t user, std::size_t axis) {
  if (const auto known = scales_.find(name); known != scales_.end()) return known->second;
  if (h5::exists(file_, name)) {
    h5::check(H5DSset_scale(h5::open_dataset(file_, name), name.substr(name.rfind('/') + 1).c_str()));
  } else {
    const std::uint64_t length = h5::shape_of(user)[axis];
    const h5::Handle empty(H5Dcreate2(file_, name.c_str(), H5T_IEEE_F32BE, h5::simple_space({&length, 1}), H5P_DEFAULT,
                                      h5::creation_properties(H5P_DATASET_CREATE), H5P_DEFAULT));
    // netCDF's readers look for these words.
    const std::string mark = fmt::format("This is a netCDF dimension but not a netCDF variable.{:10}", length);
    h5::check(H5DSset_scale(empty, mark.c_str()));
  }
  return scales_[name] = {reference_to(file_, name), {}};
}

void DimensionScales::use(hid_t dataset, const std::string& name, const std::vector<std::string>& dimensions) {
  const hobj_ref_t user = reference_to(dataset, ".");
  std::vector<hvl_t> lists;
  for (std::size_t axis = 0; axis < dimensions.size(); ++axis) {
    Scale& used = scale(dimensions[axis], dataset, axis);
    if (dimensions[axis] == name) return;
    used.users.push_back({user, static_cast<int>(axis)});
    lists.push_back({1, &used.reference});
  }
  h5::write_attribute(dataset, "DIMENSION_LIST", list_type_, lists.data(), lists.size());
}

void DimensionScales::attach() {
  const h5::Handle type(H5Tcreate(H5T_COMPOUND, sizeof(User)));
  h5::check(H5Tinsert(type, "dataset", offsetof(User, dataset), H5T_STD_REF_OBJ));
  h5::check(H5Tinsert(type, "dimension", offsetof(User, axis), H5T_NATIVE_INT));
  for (const auto& [name, used] : scales_)
    if (!used.users.empty())
      h5::write_attribute(h5::open_dataset(file_, name), "REFERENCE_LIST", type, used.users.data(), used.users.size());
}

}  // namespace clockrace
