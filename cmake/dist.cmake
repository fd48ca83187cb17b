# For scripts/dist.py, which builds against an old glibc and puts the other libraries in lib/tare.
foreach(target tare-core tare-objects)
  target_compile_options(${target} PRIVATE
    "$<$<COMPILE_LANGUAGE:C>:-include${PROJECT_SOURCE_DIR}/src/base/older_glibc.h>")
endforeach()
set_target_properties(tare-tool PROPERTIES INSTALL_RPATH $ORIGIN/../lib/tare)
# Unlike a run path, this one comes before the LD_LIBRARY_PATH that a user means for the program.
target_link_options(tare-tool PRIVATE LINKER:--disable-new-dtags)

# The runtime links no libc, and must know the structures of the newest.
target_compile_options(tare-runtime PRIVATE --sysroot=/)
