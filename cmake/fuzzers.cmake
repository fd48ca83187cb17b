# One libFuzzer program for each file in tests/fuzz. They need clang and TARE_SANITIZE.
target_compile_options(tare-core PUBLIC -fsanitize=fuzzer-no-link)
file(GLOB fuzz_sources CONFIGURE_DEPENDS tests/fuzz/*.c)
foreach(source ${fuzz_sources})
  cmake_path(GET source STEM name)
  add_executable(fuzz-${name} ${source})
  target_link_libraries(fuzz-${name} PRIVATE tare-core -fsanitize=fuzzer)
endforeach()
