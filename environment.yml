# The conda-forge stack. ./bootstrap installs it into .deps/conda, and leaves out the last group
# until the tests are run.
name: curlew
channels:
  - conda-forge
  - nodefaults
dependencies:
  - openmpi=5
  - hdf5
  - petsc=*=real*
  - fftw
  - blis
  - yaml
  - muparser
  - xxhash
  - libiconv
  - jansson
  - cairo
  - cmake>=3.20
  - ninja
  - pkg-config
  - patchelf
  # For the tests only
  - cmocka
  - python=3.12
  - pytest
  - numpy
  - h5py
  - pillow
  - vtk-base
  # vtk-base would settle for an old sqlite, which overwrites the library that Python needs.
  - sqlite>=3.49
