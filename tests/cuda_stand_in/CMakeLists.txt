# The CUDA library for a machine without a card. Tests put its folder on LD_LIBRARY_PATH.
file(GLOB stand_in_sources CONFIGURE_DEPENDS *.cpp)
set_source_files_properties(${cuda_sources} PROPERTIES LANGUAGE CXX)
add_library(mirrorflow_cuda_stand_in MODULE ${cuda_sources} ${stand_in_sources})
set_target_properties(mirrorflow_cuda_stand_in PROPERTIES OUTPUT_NAME mirrorflow_cuda
  LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/stand-in)
target_include_directories(mirrorflow_cuda_stand_in BEFORE PRIVATE .)
target_compile_options(mirrorflow_cuda_stand_in PRIVATE -O1 -Wno-unknown-pragmas)
target_link_options(mirrorflow_cuda_stand_in PRIVATE LINKER:--no-undefined)
target_link_libraries(mirrorflow_cuda_stand_in PRIVATE
  mirrorflow mirrorflow_internal Boost::context PkgConfig::FFTW)
