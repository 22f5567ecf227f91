#pragma once

#include <clockrace/io/result/hdf5.hpp>

#include <map>

namespace clockrace {

// Names the axes of a file's datasets, as netCDF-4 does. H5DSattach_scale rewrites a scale's whole list of users for
// each new one, which is quadratic, so the two attributes of HDF5's Dimension Scale Specification are written here,
// once.
class DimensionScales {
 public:
  explicit DimensionScales(hid_t file) : file_(file) {}

  // A dataset that is its own dimension is a coordinate. A dimension with no dataset of its name gets an empty one.
  void use(hid_t dataset, const std::string& name, const std::vector<std::string>& dimensions);

  void attach();

 private:
  struct User {
    hobj_ref_t dataset;
    int axis;
  };
  struct Scale {
    hobj_ref_t reference;
    std::vector<User> users;
  };

  Scale& scale(const std::string& name, hid_t user, std::size_t axis);

  hid_t file_;
  h5::Handle list_type_{H5Tvlen_create(H5T_STD_REF_OBJ)};
  std::map<std::string, Scale> scales_;
};

}  // namespace clockrace
