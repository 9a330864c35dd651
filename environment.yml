# Everything that builds and runs mirrorflow, without root. See docs/install.md.
name: mirrorflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cxx-compiler
  - cmake >=3.22
  - ninja
  - pkg-config
  - openmpi
  - petsc >=3.18 *real*
  - fftw * mpi_openmpi_*
  - vtk
  - vtk-io-ffmpeg  # VTK's CMake files name it
  - eigen
  - libboost-devel
  - tomlplusplus
  - fmt
  - nlohmann_json
  - libhwy
  - xxhash
  - zlib
  - libzip
  - gtest
  # For pip, which then builds and installs with no download of its own.
  - python >=3.11
  - pip
  - scikit-build-core >=0.11
  - matplotlib-base >=3.8
  - numpy >=1.26
  - pandas >=2.1
  - scipy >=1.11
  - tqdm >=4.64
