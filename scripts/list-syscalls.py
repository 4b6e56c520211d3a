"""Writes the system calls of the target architecture as C initialisers, in order of number.

usage: list-syscalls.py OUTPUT COMPILER...
"""
import re
import subprocess
import sys

# Calls newer than Debian 12's headers. From 424 on, a number means the same on every architecture.
NEWER = dict(enumerate("""
    cachestat fchmodat2 map_shadow_stack futex_wake futex_wait futex_requeue statmount listmount
    lsm_get_self_attr lsm_set_self_attr lsm_list_modules mseal setxattrat getxattrat listxattrat
    removexattrat open_tree_attr file_getattr file_setattr""".split(), start=451))
NOT_CALLS = {"syscalls", "arch_specific_syscall"}


def preprocess(compiler: list[str], source: str, *flags: str) -> str:
    return subprocess.run([*compiler, "-E", *flags, "-xc", "-"], input="#include <asm/unistd.h>\n" + source,
                          stdout=subprocess.PIPE, text=True, check=True).stdout


def main(output: str, compiler: list[str]) -> None:
    names = set(re.findall(r"#define __NR_(\w+)", preprocess(compiler, "", "-dM"))) - NOT_CALLS
    expanded = preprocess(compiler, "".join(f'"{name}" __NR_{name}\n' for name in names), "-P")
    calls = NEWER | {int(number): name for name, number in re.findall(r'"(\w+)" (\d+)', expanded)}
    with open(output, "w") as file:
        file.writelines(f'{{"{name}", {number}}},\n' for number, name in sorted(calls.items()))


if __name__ == "__main__":
    main(sys.argv[1], sys.argv[2:])
