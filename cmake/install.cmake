# What `cmake --install` gives: the shared library, its headers, a CMake package and feedline.pc. All of it may be moved.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

install(TARGETS feedline EXPORT feedline INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/feedline TYPE INCLUDE)

# The library's own dependencies are private, so the exported target is the whole package.
set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/feedline)
install(EXPORT feedline NAMESPACE feedline:: FILE feedlineConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(feedlineConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/feedlineConfigVersion.cmake DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE headers_from_libdir)
configure_file(cmake/feedline.pc.in feedline.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/feedline.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
