/* Learns the interpreters of the programs that ran. The kernel opens a program's interpreter or loader
 * itself, which leaves no record. */
#include <elf.h>
#include <fcntl.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

#include "learn/stages.h"

enum {
    SCRIPT_LINE_SIZE = 256 /* as much as the kernel reads */
};

static bool read_script_interpreter(int file, char interpreter[PATH_MAX])
{
    char line[SCRIPT_LINE_SIZE + 1] = "";
    if (pread(file, line, SCRIPT_LINE_SIZE, 0) < 0 || !string_starts_with(line, "#!"))
        return false;
    const char *start = line + 2 + strspn(line + 2, " \t");
    memcpy(interpreter, start, strcspn(start, " \t\n"));
    return true;
}

static bool read_loader(int file, char loader[PATH_MAX])
{
    Elf64_Ehdr header;
    if (pread(file, &header, sizeof header, 0) != sizeof header ||
        memcmp(header.e_ident, ELFMAG, SELFMAG) != 0 || header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++) {
        Elf64_Phdr segment;
        if (pread(file, &segment, sizeof segment, (off_t)(header.e_phoff + i * sizeof segment)) !=
            sizeof segment)
            return false;
        if (segment.p_type == PT_INTERP)
            return segment.p_filesz < PATH_MAX &&
                   pread(file, loader, segment.p_filesz, (off_t)segment.p_offset) > 0;
    }
    return false;
}

/* `interpreter` starts zeroed. */
static bool find_interpreter(const char *path, char interpreter[PATH_MAX])
{
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode) ||
        !(status.st_mode & (S_IXUSR | S_IXGRP | S_IXOTH)))
        return false;
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return file >= 0 && (read_script_interpreter(file, interpreter) || read_loader(file, interpreter)) &&
           interpreter[0] == '/';
}

enum status learn_interpreters(struct learning *learning, struct error *error)
{
    /* The list grows meanwhile, since an interpreter has a loader. */
    for (size_t i = 0; i < learning->uses.count; i++) {
        char interpreter[PATH_MAX] = "";
        if (learning->uses.items[i]->kind == QUERY_READ &&
            find_interpreter(learning->uses.items[i]->target, interpreter))
            TRY(learning_add_use(learning, QUERY_READ, interpreter, false, error));
    }
    return STATUS_OK;
}
