# The tare command. All but main() is an archive, which the unit tests link too.
find_package(PkgConfig REQUIRED)
pkg_check_modules(TOOL REQUIRED IMPORTED_TARGET libdw libelf jansson zlib libzstd ncursesw)
find_library(ZYDIS_LIBRARY Zydis)
find_path(ZYDIS_4_HEADERS Zydis/Encoder.h)
if(NOT ZYDIS_LIBRARY OR NOT ZYDIS_4_HEADERS)
  message(FATAL_ERROR "tare needs Zydis 4; try scripts/install-packages build. On a system that has "
                      "none, use the archive that 'make dist' writes on Debian 12.")
endif()
find_library(IBERTY_LIBRARY iberty REQUIRED)
# Some systems keep its headers in a folder of that name, and some do not.
find_path(IBERTY_HEADERS demangle.h PATH_SUFFIXES libiberty REQUIRED)
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/headers)
file(CREATE_LINK ${IBERTY_HEADERS} ${PROJECT_BINARY_DIR}/headers/libiberty SYMBOLIC)
find_path(XXHASH_HEADERS xxhash.h REQUIRED)

file(GLOB_RECURSE tool_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} src/*.c src/*.S)
list(FILTER tool_sources EXCLUDE REGEX "^src/arch/")
file(GLOB_RECURSE arch_sources CONFIGURE_DEPENDS RELATIVE ${PROJECT_SOURCE_DIR} ${TARE_ARCH}/*.[cS])
list(APPEND tool_sources ${arch_sources})
list(FILTER tool_sources EXCLUDE REGEX "/(runtime|library|manual)/|^src/cli/main\\.c")

add_library(tare-core STATIC ${tool_sources})
target_include_directories(tare-core SYSTEM PRIVATE ${XXHASH_HEADERS} ${PROJECT_BINARY_DIR}/headers)
target_link_libraries(tare-core PUBLIC PkgConfig::TOOL ${ZYDIS_LIBRARY} ${IBERTY_LIBRARY} m pthread
                      ${CMAKE_DL_LIBS})
target_link_options(tare-core PUBLIC "LINKER:--as-needed,-z,noexecstack")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL x86_64) # the planner counts bits at every lookup
  target_compile_options(tare-core PRIVATE -mpopcnt)
endif()

if(TARE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(tare-core PUBLIC ${sanitizers})
  # A shared ASan refuses to start under the LD_PRELOAD that a test means for the program.
  target_link_options(tare-core PUBLIC ${sanitizers} $<$<C_COMPILER_ID:GNU>:-static-libasan>)
endif()

add_executable(tare-tool src/cli/main.c)
set_target_properties(tare-tool PROPERTIES OUTPUT_NAME tare)
target_link_libraries(tare-tool PRIVATE tare-core)
