# All that builds clockrace and its wheel and runs its tests, without root.
name: clockrace
channels:
  - conda-forge
  - nodefaults
dependencies:
  # The program
  - cxx-compiler
  - cmake >=3.25
  - ninja
  - pkg-config
  - cli11
  - eigen
  - fmt
  - hdf5
  - isa-l
  - libboost-devel
  - libhwy
  - libsbml
  - suitesparse
  - sundials
  - tbb-devel
  - tomlplusplus
  - xtensor
  # The Python module
  - python >=3.11
  - pip
  - pybind11
  - scikit-build-core
  - h5netcdf
  - h5py
  - xarray
  # The tests
  - catch2
  - netcdf4
  - pytest
  - scipy
