# What `make package` builds.
set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The tare authors")
set(CPACK_PACKAGE_DESCRIPTION
    "tare profiles an ordinary optimised program with no rebuild and no root. It
gives exact call counts, the call tree, and where the time went. Its library
adds phases, counters, thread states and pauses.")
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_CONTROL_EXTRA ${CMAKE_CURRENT_LIST_DIR}/shlibs
                                       ${CMAKE_CURRENT_LIST_DIR}/triggers)
set(CPACK_DEBIAN_PACKAGE_CONTROL_STRICT_PERMISSION ON)
set(CPACK_STRIP_FILES ON)
set(CPACK_PRE_BUILD_SCRIPTS ${CMAKE_CURRENT_LIST_DIR}/finish.cmake)
include(CPack)
