# Every installed path is found relative to another, so the tree can be moved.
include(CMakePackageConfigHelpers)

set(package_dir ${CMAKE_INSTALL_LIBDIR}/cmake/tare)
install(FILES include/tare.h TYPE INCLUDE)
install(TARGETS tare tare-shared EXPORT tare INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(EXPORT tare NAMESPACE tare:: FILE tareConfig.cmake DESTINATION ${package_dir})
write_basic_package_version_file(tareConfigVersion.cmake COMPATIBILITY SameMajorVersion)
install(FILES ${PROJECT_BINARY_DIR}/tareConfigVersion.cmake DESTINATION ${package_dir})

cmake_path(RELATIVE_PATH CMAKE_INSTALL_FULL_INCLUDEDIR BASE_DIRECTORY ${CMAKE_INSTALL_FULL_LIBDIR}
           OUTPUT_VARIABLE libdir_to_includedir)
configure_file(cmake/tare.pc.in tare.pc @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/tare.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)

if(NOT TARE_BUILD_TOOL)
  return()
endif()

install(TARGETS tare-tool)
# As a plain file it is never stripped: the tool finds its entry points by their symbols.
install(FILES ${PROJECT_BINARY_DIR}/libtare-runtime.so DESTINATION lib/tare)

install(DIRECTORY ${MANUAL_DIR}/ DESTINATION ${CMAKE_INSTALL_MANDIR}/man1
        FILES_MATCHING PATTERN *.1)
install(FILES ${MANUAL_DIR}/tare.bash RENAME tare
        DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES ${MANUAL_DIR}/_tare DESTINATION ${CMAKE_INSTALL_DATADIR}/zsh/site-functions)
install(FILES share/tare.magic DESTINATION ${CMAKE_INSTALL_DATADIR}/tare)
install(FILES README.md TYPE DOC)
install(FILES LICENSE RENAME copyright TYPE DOC)
install(DIRECTORY docs TYPE DOC)

include(cmake/debian/package.cmake)
