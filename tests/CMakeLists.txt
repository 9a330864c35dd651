find_package(GTest QUIET)
mirrorflow_require(GTest_FOUND GoogleTest libgtest-dev)

file(GLOB_RECURSE test_sources CONFIGURE_DEPENDS *.cpp)
list(FILTER test_sources EXCLUDE REGEX /cuda_stand_in/)
add_executable(mirrorflow_tests ${test_sources})
target_include_directories(mirrorflow_tests PRIVATE .)
target_compile_definitions(mirrorflow_tests PRIVATE MIRRORFLOW_SOURCE_DIR="${PROJECT_SOURCE_DIR}")
target_compile_options(mirrorflow_tests PRIVATE -O1)
target_link_libraries(mirrorflow_tests PRIVATE mirrorflow mirrorflow_internal GTest::gtest)

add_test(NAME unit COMMAND mirrorflow_tests)
find_package(Boost QUIET CONFIG COMPONENTS context)
if(TARGET Boost::context)
  add_subdirectory(cuda_stand_in)
  add_test(NAME cuda_stand_in COMMAND mirrorflow_tests --gtest_filter=*cuda*)
  set_tests_properties(cuda_stand_in PROPERTIES ENVIRONMENT_MODIFICATION
    "MIRRORFLOW_TEST_CARD=set:1;LD_LIBRARY_PATH=path_list_prepend:${PROJECT_BINARY_DIR}/lib/stand-in")
endif()
add_test(NAME three_ranks COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} 3
  $<TARGET_FILE:mirrorflow_tests> --gtest_filter=Convolution.*:Restriction.*:Halo.*:NaturalOrder.*)
set_tests_properties(three_ranks PROPERTIES TIMEOUT 300 ENVIRONMENT
  "OMPI_ALLOW_RUN_AS_ROOT=1;OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1;OMPI_MCA_rmaps_base_oversubscribe=1;\
PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe")
