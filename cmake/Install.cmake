# What `cmake --install`, the Debian package and the wheel hold.

# The program finds the example cases relative to itself, so an installation may be moved.
set(shared_from_program ../share/mirrorflow)
set_source_files_properties(src/cli/init.cpp PROPERTIES
  COMPILE_DEFINITIONS MIRRORFLOW_SHARED="${shared_from_program}")
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/share/mirrorflow)
foreach(folder configs meshes)
  file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${PROJECT_BINARY_DIR}/share/mirrorflow/${folder}
    SYMBOLIC)
endforeach()

if(SKBUILD)
  # pip unpacks the wheel's data into the environment's prefix. A wheel can hold no links, and
  # cannot ask for system libraries, so a launcher checks for them.
  set(prefix ${SKBUILD_DATA_DIR}/)
  set(program_folder libexec)
  set(library_folder lib)
  set_property(TARGET mirrorflow PROPERTY VERSION)
  set_property(TARGET mirrorflow PROPERTY SOVERSION)
  configure_file(cmake/launcher.sh.in launcher.sh @ONLY)
  install(PROGRAMS ${PROJECT_BINARY_DIR}/launcher.sh DESTINATION ${prefix}bin RENAME mirrorflow)
else()
  set(prefix "")
  set(program_folder ${CMAKE_INSTALL_BINDIR})
  set(library_folder ${CMAKE_INSTALL_LIBDIR})
endif()

cmake_path(RELATIVE_PATH library_folder BASE_DIRECTORY ${program_folder}
  OUTPUT_VARIABLE library_from_program)
set_target_properties(mirrorflow_program PROPERTIES INSTALL_RPATH $ORIGIN/${library_from_program})
set_target_properties(mirrorflow mirrorflow_program PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
install(TARGETS mirrorflow_program DESTINATION ${prefix}${program_folder})
install(TARGETS mirrorflow EXPORT mirrorflow DESTINATION ${prefix}${library_folder})
if(MIRRORFLOW_CUDA)
  set_target_properties(mirrorflow_cuda PROPERTIES INSTALL_RPATH_USE_LINK_PATH ON)
  install(TARGETS mirrorflow_cuda DESTINATION ${prefix}${library_folder})
endif()
cmake_path(SET shared_folder NORMALIZE ${program_folder}/${shared_from_program})
install(DIRECTORY configs meshes examples DESTINATION ${prefix}${shared_folder})
install(PROGRAMS postprocess/mirrorflow_paraview.py DESTINATION ${prefix}${CMAKE_INSTALL_BINDIR}
  RENAME mirrorflow-paraview)
if(SKBUILD)
  return()
endif()

install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY docs TYPE DOC)
install(FILES CITATION.cff TYPE DOC)
install(FILES LICENSE TYPE DOC RENAME copyright)

# The public headers need nothing but the standard library, so there is no dependency to find.
include(CMakePackageConfigHelpers)
set(config_folder ${library_folder}/cmake/mirrorflow)
install(EXPORT mirrorflow NAMESPACE mirrorflow:: FILE mirrorflowConfig.cmake
  DESTINATION ${config_folder})
write_basic_package_version_file(mirrorflowConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/mirrorflowConfigVersion.cmake DESTINATION ${config_folder})

set(CPACK_GENERATOR DEB)
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The mirrorflow developers")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION
  "Evolves the parameter density of an infinitely wide ensemble, with or without\nMPI, and writes it for ParaView. Includes the C++ library and example cases.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
set(CPACK_DEBIAN_PACKAGE_DEPENDS mpi-default-bin)
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "paraview, python3-paraview")
include(CPack)
