cmake_minimum_required(VERSION 3.21)
project(tare VERSION 1.0.0 DESCRIPTION "Exact call counts and true times for unmodified programs"
        LANGUAGES C ASM)

option(TARE_BUILD_TOOL "Build the tare command as well as the library" ${PROJECT_IS_TOP_LEVEL})
option(TARE_SANITIZE "Build the command and its unit tests with ASan and UBSan" OFF)
option(TARE_DIST "Build for the archive of scripts/dist.py" OFF)
option(TARE_FUZZ "Build the libFuzzer targets" OFF)

if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE)
  set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "The kind of build" FORCE)
endif()

include(GNUInstallDirs)

set(CMAKE_C_STANDARD 11)
set(CMAKE_EXPORT_COMPILE_COMMANDS ${PROJECT_IS_TOP_LEVEL})
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

add_compile_options(-Wall -Wextra -Wconversion)
add_compile_definitions(_GNU_SOURCE TARE_VERSION="${PROJECT_VERSION}")
# A processor's folder repeats the names of src/'s folders, and holds what each must know of it.
set(TARE_ARCH src/arch/${CMAKE_SYSTEM_PROCESSOR})
if(NOT EXISTS ${PROJECT_SOURCE_DIR}/${TARE_ARCH})
  message(FATAL_ERROR "tare does not run on ${CMAKE_SYSTEM_PROCESSOR} yet")
endif()
include_directories(src ${TARE_ARCH} include)

add_subdirectory(src/library)

if(TARE_BUILD_TOOL)
  include(cmake/runtime.cmake)
  include(cmake/page.cmake)
  include(cmake/tool.cmake)
  include(cmake/manual.cmake)
  include(cmake/unit-tests.cmake)
  if(TARE_FUZZ)
    include(cmake/fuzzers.cmake)
  endif()
  if(TARE_DIST)
    include(cmake/dist.cmake)
  endif()
endif()

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/install.cmake)
endif()
