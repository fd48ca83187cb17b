# libtare links only libc, so it takes just these files from the folders that it shares with the tool.
file(GLOB library_sources CONFIGURE_DEPENDS *.c ../meters/*.c ../model/*.c)
foreach(shared base/command_line base/error base/file base/map base/output_name base/vec
               view/json/meters view/text/meter_tables view/text/state_tables view/text/table
               view/escape)
  list(APPEND library_sources ../${shared}.c)
endforeach()

add_library(tare-objects OBJECT ${library_sources})
set_target_properties(tare-objects PROPERTIES
  POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden INTERPROCEDURAL_OPTIMIZATION OFF)
target_compile_options(tare-objects PRIVATE
  -O2 -fno-lto -fno-plt -ffunction-sections -fdata-sections -ftls-model=initial-exec)

# One object, in which only tare_ names are global, so that none clashes with the program's.
add_custom_command(OUTPUT tare.o
  COMMAND ${CMAKE_LINKER} -r --gc-sections --gc-keep-exported -T ${CMAKE_CURRENT_SOURCE_DIR}/text.ld
          -o tare.o $<TARGET_OBJECTS:tare-objects>
  COMMAND ${CMAKE_OBJCOPY} --localize-hidden tare.o
  DEPENDS tare-objects $<TARGET_OBJECTS:tare-objects> text.ld
  COMMAND_EXPAND_LISTS VERBATIM)
add_library(tare STATIC tare.o)
set_target_properties(tare PROPERTIES LINKER_LANGUAGE C)

# It is never unloaded: its figures are written at exit, whichever plugin brought it in.
set(exports ${CMAKE_CURRENT_SOURCE_DIR}/libtare.map)
add_library(tare-shared SHARED $<TARGET_OBJECTS:tare-objects>)
set_target_properties(tare-shared PROPERTIES
  OUTPUT_NAME tare EXPORT_NAME shared VERSION ${PROJECT_VERSION} SOVERSION 1 LINK_DEPENDS ${exports})
target_link_options(tare-shared PRIVATE
  "LINKER:--version-script=${exports},--gc-sections,-z,nodelete,-z,now")

foreach(library tare tare-shared)
  target_include_directories(${library} INTERFACE $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
  target_link_libraries(${library} PUBLIC -pthread)
endforeach()
add_library(tare::tare ALIAS tare)
add_library(tare::shared ALIAS tare-shared)
