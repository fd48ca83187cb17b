"""Usage: dist.py FOLDER

Builds, in FOLDER, an archive of tare that needs nothing but an old glibc. That glibc and most
libraries come from conda-forge. It lacks Zydis and libiberty, so those are Debian's.
"""
import json
import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
GLIBC = (2, 28)
MACHINE = platform.machine()
CONDA_PACKAGES = [f"sysroot_linux-64={GLIBC[0]}.{GLIBC[1]}", "elfutils=0.194", "jansson=2",
                  "ncurses=6", "xxhash=0.8", "zlib=1", "zstd=1"]
HOST_HEADERS = Path("/usr/include")
HOST_LIBRARIES = Path(f"/usr/lib/{MACHINE}-linux-gnu")
PART_OF_GLIBC = re.compile(r"lib(c|m|dl|rt|pthread)\.so|ld-linux")
TERMINFO = b"/etc/terminfo:/lib/terminfo:/usr/share/terminfo"

NOTICE = """\
tare is under the licence in ../copyright. This archive also holds the works below, each with its
licence in the folder of its name.

elfutils and libiberty are used under version 3 of the GNU Lesser General Public License, which is
in LGPL-3 and builds on GPL-3. They are shared libraries in lib/tare, and tare runs with any
compatible version that you put in their place. You may change them, and reverse engineer tare to
debug such changes. Nothing from them is in libtare or is loaded into the programs that you profile.
Their source is at the addresses below; the patches and scripts that built conda-forge's packages
are in the `recipe` folders. Whoever passes this archive on must see that the source stays there.
"""


def output(*command: str | Path, **options: Any) -> str:
    return str(subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True,
                              **options).stdout)


def link(path: Path, target: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    path.symlink_to(target)


def fetch(conda: Path) -> None:
    wanted = conda / "wanted"
    if wanted.exists() and wanted.read_text().split() == CONDA_PACKAGES:
        return
    if not shutil.which("micromamba"):
        sys.exit("make dist needs micromamba on the PATH, to fetch an old glibc from conda-forge")
    shutil.rmtree(conda, ignore_errors=True)
    output("micromamba", "create", "-qy", "-p", conda, "-c", "conda-forge", *CONDA_PACKAGES)
    wanted.write_text(" ".join(CONDA_PACKAGES))


def borrow_from_host(host: Path, sysroot_flags: list[str]) -> None:
    """What conda-forge lacks, and today's constants of the kernel and of ELF."""
    for name in ("Zydis", "Zycore", "libiberty", "linux", "asm-generic", "elf.h"):
        link(host / "include" / name, HOST_HEADERS / name)
    for name in ("asm", "bits/auxv.h", "bits/syscall.h"):
        link(host / "include" / name, HOST_HEADERS / HOST_LIBRARIES.name / name)
    for library in HOST_LIBRARIES.glob("libZydis.so*"):
        link(host / "lib" / library.name, library)
    # The demanglers become a shared library, so that a user can replace them.
    archive, shared = HOST_LIBRARIES / "libiberty.a", host / "lib/libiberty.so"
    symbols = re.findall(r":\S*dem\S*\.o:\w+ T (\w+)", output("nm", "-A", "--quiet", archive))
    if not shared.exists():
        output("gcc", "-shared", *sysroot_flags, "-Wl,-z,defs,-soname,libiberty.so", "-o", shared,
               *(f"-Wl,-u,{symbol}" for symbol in symbols), archive)


def describe_libraries(conda: Path, folder: Path) -> None:
    """For pkg-config, without what would tie the program to the build's folder."""
    folder.mkdir(exist_ok=True)
    for description in conda.glob("lib/pkgconfig/*.pc"):
        text = re.sub(r" -Wl,\S+|Requires\.private:.*", "", description.read_text())
        (folder / description.name).write_text(text)


def build(work: Path, tree: Path) -> None:
    conda, host = work / "conda", work / "host"
    sysroot = conda / f"{MACHINE}-conda-linux-gnu/sysroot"
    sysroot_flags = [f"--sysroot={sysroot}", f"-B{sysroot}/usr/lib64", f"-L{sysroot}/lib64"]
    borrow_from_host(host, sysroot_flags)
    describe_libraries(conda, work / "pkgconfig")
    flags = [*sysroot_flags, f"-isystem {host}/include", f"-ffile-prefix-map={ROOT}=."]
    settings = {
        "CMAKE_C_COMPILER": "gcc",
        "CMAKE_C_FLAGS": " ".join([*flags, "-Werror=implicit-function-declaration"]),
        "CMAKE_ASM_FLAGS": " ".join(flags),
        "CMAKE_EXE_LINKER_FLAGS": f"-Wl,-rpath-link,{conda}/lib:{sysroot}/lib64",
        "CMAKE_PREFIX_PATH": f"{host};{conda}",
        "PKG_CONFIG_USE_CMAKE_PREFIX_PATH": "OFF",
        "CMAKE_INSTALL_LIBDIR": "lib",
        "TARE_DIST": "ON",
    }
    output("cmake", "-S", ROOT, "-B", work / "build", "-G", "Ninja",
           *(f"-D{name}={value}" for name, value in settings.items()),
           env=os.environ | {"PKG_CONFIG_LIBDIR": str(work / "pkgconfig"), "PKG_CONFIG_PATH": ""})
    subprocess.run(["cmake", "--build", work / "build"], check=True)
    output("cmake", "--install", work / "build", "--strip", "--prefix", tree)


def bundle(program: Path, folders: list[Path], into: Path) -> list[Path]:
    """Copies the libraries that it needs, and theirs. Returns the originals."""
    originals = []
    for name in re.findall(r"NEEDED +(\S+)", output("objdump", "-p", program)):
        if PART_OF_GLIBC.match(name) or (into / name).exists():
            continue
        original = next(folder / name for folder in folders if (folder / name).exists())
        shutil.copyfile(original, into / name)
        originals += [original, *bundle(original, folders, into)]
    return originals


def use_system_terminfo(library: Path, conda: Path) -> None:
    """conda writes its own folder over a long placeholder, whose rest it fills with zeroes."""
    ours = bytes(conda / "share/terminfo")
    size = max(len(ours), len(TERMINFO)) + 1
    content = library.read_bytes().replace(ours.ljust(size, b"\0"), TERMINFO.ljust(size, b"\0"))
    if TERMINFO not in content:
        sys.exit(f"cannot tell {library.name} where terminals are described")
    library.write_bytes(content)


def credit_conda(conda: Path, files: list[Path], licences: Path) -> list[str]:
    used = {str(file.resolve().relative_to(conda)) for file in files if conda in file.parents}
    credits = []
    for record in sorted(conda.glob("conda-meta/*.json")):
        package = json.loads(record.read_text())
        if used.isdisjoint(package["files"]):
            continue
        info = Path(package["extracted_package_dir"], "info")
        shutil.copytree(info / "licenses", licences / package["name"])
        recipe = next(path for name in ("rendered_recipe.yaml", "meta.yaml")
                      if (path := info / "recipe" / name).exists()).read_text()
        if "GPL" in package["license"]:
            shutil.copytree(info / "recipe", licences / package["name"] / "recipe",
                            ignore=shutil.ignore_patterns("rendered_recipe.yaml"))
        source = re.findall(r"url:[\s-]+(\S+)", recipe.partition("source:")[2])[0]
        credits.append(f"{package['name']} {package['version']} ({package['license']})\n"
                       f"    {source}")
    return credits


def credit_debian(package: str, licences: Path) -> str:
    name, version = output("dpkg-query", "-Wf", "${source:Package} ${source:Version}",
                           package).split()
    (licences / name).mkdir()
    shutil.copy(f"/usr/share/doc/{package}/copyright", licences / name)
    return f"{name} {version}\n    Debian's source package: apt-get source {name}={version}"


def write_licences(conda: Path, libraries: list[Path], licences: Path) -> None:
    licences.mkdir()
    credits = credit_conda(conda, [*libraries, conda / "include/xxhash.h"], licences)
    credits += [credit_debian(package, licences)
                for package in ("libiberty-dev", "libzydis-dev", "libzycore-dev")]
    for name in ("GPL-3", "LGPL-3"):
        shutil.copy(f"/usr/share/common-licenses/{name}", licences)
    (licences / "README").write_text("\n".join([NOTICE, *credits, ""]))


def check_glibc(tree: Path) -> None:
    for file in [tree / "bin/tare", *tree.rglob("*.so*")]:
        for version in re.findall(r"GLIBC_(\w[\w.]*)", output("objdump", "-p", file)):
            if not version[0].isdigit() or tuple(map(int, version.split("."))) > GLIBC:
                sys.exit(f"{file.name} needs GLIBC_{version}; build the archive on Debian 12")


def main(work: Path) -> None:
    version = re.findall(r"project\(tare VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[0]
    conda, tree = work / "conda", work / f"tare-{version}-linux-{MACHINE}"
    shutil.rmtree(tree, ignore_errors=True)
    fetch(conda)
    build(work, tree)
    libraries = bundle(tree / "bin/tare", [work / "host/lib", conda / "lib"], tree / "lib/tare")
    use_system_terminfo(next(tree.glob("lib/tare/libtinfo*")), conda)
    write_licences(conda, libraries, tree / "share/doc/tare/licences")
    check_glibc(tree)
    archive = f"{tree}.tar.gz"
    output("tar", "--owner=0", "--group=0", "--mode=go=rX", "--sort=name", "-czf", archive,
           "-C", work, tree.name)
    print(f"Wrote {os.path.relpath(archive)}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    try:
        main(Path(sys.argv[1]).resolve())
    except subprocess.CalledProcessError as failure:
        sys.exit(f"{failure.stdout or ''}{failure.cmd[0]} failed, so there is no archive")
