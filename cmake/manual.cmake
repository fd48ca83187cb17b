# Manual pages and completions, written from the commands' tables.
file(GLOB manual_sources CONFIGURE_DEPENDS src/manual/*.c)
add_executable(write-manual ${manual_sources})
target_link_libraries(write-manual PRIVATE tare-core)

set(MANUAL_DIR ${PROJECT_BINARY_DIR}/manual)
file(MAKE_DIRECTORY ${MANUAL_DIR})
add_custom_command(OUTPUT ${MANUAL_DIR}/tare.1 COMMAND write-manual DEPENDS write-manual
                   WORKING_DIRECTORY ${MANUAL_DIR} COMMENT "Writing manual pages and completions")
add_custom_target(manual ALL DEPENDS ${MANUAL_DIR}/tare.1)
