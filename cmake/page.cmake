# The HTML page, which src/view/export/html.c includes as one file.
set(page_source ${PROJECT_SOURCE_DIR}/src/view/page)
set(page_file ${PROJECT_BINARY_DIR}/page.html)
file(GLOB page_parts CONFIGURE_DEPENDS ${page_source}/*)

add_custom_command(
  OUTPUT ${page_file}
  COMMAND ${CMAKE_COMMAND} -DSOURCE=${page_source} -DOUTPUT=${page_file}
          -P ${CMAKE_CURRENT_LIST_DIR}/embed-page.cmake
  DEPENDS ${page_parts} ${CMAKE_CURRENT_LIST_DIR}/embed-page.cmake
  VERBATIM)
set_source_files_properties(src/view/export/html.c PROPERTIES
  OBJECT_DEPENDS ${page_file} COMPILE_DEFINITIONS PAGE_FILE="${page_file}")
