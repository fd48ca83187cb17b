# One cmocka program for each file in tests/unit. tests/test_unit.py builds and runs them.
file(GLOB unit_sources CONFIGURE_DEPENDS tests/unit/*.c)
foreach(source ${unit_sources})
  cmake_path(GET source STEM name)
  add_executable(unit-${name} EXCLUDE_FROM_ALL ${source})
  set_target_properties(unit-${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY unit)
  target_link_libraries(unit-${name} PRIVATE tare-core cmocka)
endforeach()
