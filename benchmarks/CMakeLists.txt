find_package(benchmark QUIET)
mirrorflow_require(benchmark_FOUND "Google Benchmark" libbenchmark-dev)

add_executable(mirrorflow_kernels kernels.cpp)
target_compile_definitions(mirrorflow_kernels PRIVATE MIRRORFLOW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
# The triad gets the widest vectors of this processor, as the solver does at run time.
target_compile_options(mirrorflow_kernels PRIVATE -march=native)
target_link_libraries(mirrorflow_kernels PRIVATE mirrorflow mirrorflow_internal benchmark::benchmark)
