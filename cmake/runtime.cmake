# The runtime is preloaded into other people's programs and runs between any two of their
# instructions, so it uses no libc and no vector register.
file(GLOB_RECURSE runtime_sources CONFIGURE_DEPENDS src/runtime/*.c src/cfi/*.c
     ${TARE_ARCH}/runtime/*.[cS])
add_library(tare-runtime MODULE ${runtime_sources})
target_compile_options(tare-runtime PRIVATE
  -O2 -ffreestanding -fno-stack-protector -fcf-protection=none -mgeneral-regs-only
  -fvisibility=hidden -ftls-model=initial-exec -U_FORTIFY_SOURCE -fno-sanitize=all)
# It writes to the initial value of its thread storage, which RELRO would protect.
target_link_options(tare-runtime PRIVATE
  -nostdlib -fno-sanitize=all "LINKER:-z,initfirst,-z,now,-z,norelro,-z,noexecstack")
