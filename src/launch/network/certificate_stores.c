/* Finds the user's root certificates, and keeps a set of trust stores for them in the state directory. The
 * launcher runs this. */
#include "launch/network/certificate_stores.h"

#include <dirent.h>
#include <fcntl.h>
#include <ftw.h>
#include <sha2.h>
#include <stdio.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <time.h>

#include "base/path.h"
#include "kernel/file.h"
#include "launch/network/program.h"
#include "protocol/gateway_startup.h"

enum {
    LAYOUT_VERSION = 1,
    DAY_SECONDS = 24 * 60 * 60,
    RENEW_DAYS = 365,
    KEEP_DAYS = 30,
    KEY_DIGITS = 32,
};

#define SYSTEM_DIRECTORY "/etc/ssl/certs"

static const char *const system_bundles[] = {
    /* Fedora and its kin. The older names below are links to it there, and Fedora 44 has dropped them. */
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/ssl/certs/ca-certificates.crt", /* Debian, Ubuntu, Arch, Alpine */
    "/etc/pki/tls/certs/ca-bundle.crt",   /* older Red Hat systems */
    "/etc/ssl/ca-bundle.pem",             /* openSUSE */
    "/etc/ssl/cert.pem",
};

/* Either may be empty. */
struct sources {
    const char *file;
    const char *directories; /* separated by colons */
};

static struct sources own_sources(char *const *environment)
{
    const char *file = environment_value(environment, "SSL_CERT_FILE");
    const char *directories = environment_value(environment, "SSL_CERT_DIR");
    return (struct sources){file ? file : "", directories ? directories : ""};
}

bool trust_has_own_roots(char *const *environment)
{
    struct sources sources = own_sources(environment);
    return *sources.file || *sources.directories;
}

static const char *find_system_bundle(void)
{
    for (size_t i = 0; i < COUNT_OF(system_bundles); i++)
        if (access(system_bundles[i], F_OK) == 0)
            return system_bundles[i];
    return NULL;
}

/* The time of change, unlike that of modification, cannot be set back, so an edited bundle always gets a new
 * key. */
static bool describe_file(struct text *state, int directory, const char *name)
{
    struct stat info;
    if (fstatat(directory, name, &info, 0) < 0)
        return false;
    text_format(state, "%ju %ju %jd %jd.%ld\n", (uintmax_t)info.st_dev, (uintmax_t)info.st_ino,
                (intmax_t)info.st_size, (intmax_t)info.st_ctim.tv_sec, info.st_ctim.tv_nsec);
    return true;
}

static enum status describe_directories(struct text *state, const char *list, struct error *error)
{
    AUTO_FREE char *copy = strdup(list);
    if (!copy)
        return error_no_memory(error);
    for (char *rest, *path = strtok_r(copy, ":", &rest); path; path = strtok_r(NULL, ":", &rest)) {
        CLEANUP(closedir_pointer) DIR *directory = opendir(path);
        if (!directory)
            return error_system(error, "cannot read %s, which SSL_CERT_DIR names", path);
        /* The system's own has hundreds of entries, and the tool that changes them rewrites the bundle. */
        const char *bundle = strcmp(path, SYSTEM_DIRECTORY) == 0 ? find_system_bundle() : NULL;
        if (bundle && describe_file(state, AT_FDCWD, SYSTEM_DIRECTORY) &&
            describe_file(state, AT_FDCWD, bundle))
            continue;
        for (struct dirent *entry; (entry = readdir(directory));)
            if (entry->d_name[0] != '.' && describe_file(state, dirfd(directory), entry->d_name))
                text_put_string(state, entry->d_name);
    }
    return STATUS_OK;
}

/* The key changes with any source, and once a year, long before an authority expires. */
static enum status find_key(const struct sources *sources, char key[SHA256_DIGEST_STRING_LENGTH],
                            struct error *error)
{
    AUTO_TEXT struct text state = {0};
    text_format(&state, "%d %jd\n", LAYOUT_VERSION, (intmax_t)(time(NULL) / DAY_SECONDS / RENEW_DAYS));
    if (*sources->file && !describe_file(&state, AT_FDCWD, sources->file))
        return error_system(error, "cannot read %s, which SSL_CERT_FILE names", sources->file);
    text_put_string(&state, sources->directories);
    TRY(describe_directories(&state, sources->directories, error));
    TRY(text_status(&state, error));
    SHA256Data((const uint8_t *)state.data, state.length, key);
    key[KEY_DIGITS] = '\0';
    return STATUS_OK;
}

static int open_locked(const char *path, int operation)
{
    AUTO_CLOSE int directory = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (directory < 0 || TEMP_FAILURE_RETRY(flock(directory, operation)) < 0)
        return -1;
    return take_descriptor(&directory);
}

static int remove_entry(const char *path, const struct stat *info, int type, struct FTW *place)
{
    (void)info, (void)type, (void)place;
    return remove(path);
}

static void remove_tree(const char *path)
{
    nftw(path, remove_entry, 4, FTW_DEPTH | FTW_PHYS);
}

/* Old sets that no run holds. One that is wanted after all is made again. */
static void prune(const char *parent, const char *unfinished, struct arena *arena)
{
    CLEANUP(closedir_pointer) DIR *sets = opendir(parent);
    for (struct dirent *entry; sets && (entry = readdir(sets));) {
        const char *path = entry->d_name[0] == '.' ? NULL : path_join(arena, parent, entry->d_name);
        AUTO_CLOSE int set = path ? open_locked(path, LOCK_EX | LOCK_NB) : -1;
        struct stat info;
        if (set >= 0 && fstat(set, &info) == 0 && time(NULL) - info.st_mtime > KEEP_DAYS * DAY_SECONDS &&
            rename(path, unfinished) == 0)
            remove_tree(unfinished);
    }
}

/* Whether the set is whole, and now held. It may have been pruned while the lock was awaited. */
static bool hold(struct trust *trust)
{
    AUTO_CLOSE int lock = open_locked(trust->directory, LOCK_SH);
    if (lock < 0 || faccessat(lock, TRUST_AUTHORITY, F_OK, 0) < 0)
        return false;
    trust->lock = take_descriptor(&lock);
    return true;
}

/* Of launches that race, one makes the set and the others wait for it. */
static enum status make_set(const char *parent, const struct sources *sources, int program,
                            struct arena *arena, struct trust *trust, struct error *error)
{
    TRY(file_make_directories(parent, 0700, error));
    AUTO_CLOSE int turn = open_locked(parent, LOCK_EX);
    if (turn < 0)
        return error_system(error, "cannot lock %s", parent);
    if (hold(trust))
        return STATUS_OK;
    /* A set is made under this name and renamed when it is whole, so no run ever finds half of one. */
    const char *unfinished = path_join(arena, parent, ".unfinished");
    if (!unfinished)
        return error_no_memory(error);
    remove_tree(unfinished);
    remove_tree(trust->directory);
    prune(parent, unfinished, arena);

    struct child maker;
    const char *arguments[] = {MODE_TRUST, unfinished, sources->file, sources->directories, NULL};
    TRY(child_start(program, arguments, NULL, 0, &maker, error));
    enum status status = child_wait(&maker, error);
    if (status == STATUS_OK && (rename(unfinished, trust->directory) < 0 || !hold(trust)))
        status = error_system(error, "cannot create %s", trust->directory);
    remove_tree(unfinished);
    return status;
}

enum status trust_open(const struct network_setup *setup, int program, struct arena *arena,
                       struct trust *trust, struct error *error)
{
    struct sources sources = own_sources(setup->environment);
    trust->system_bundle = find_system_bundle();
    if (trust->system_bundle && !trust_has_own_roots(setup->environment))
        sources.file = trust->system_bundle;

    char key[SHA256_DIGEST_STRING_LENGTH];
    TRY(find_key(&sources, key, error));
    if (!setup->state_directory)
        return error_set(error, STATUS_INVALID,
                         "inspecting HTTPS needs a state directory: set XDG_STATE_HOME");
    const char *parent = path_join(arena, setup->state_directory, "authority");
    if (!parent || !(trust->directory = path_join(arena, parent, key)))
        return error_no_memory(error);
    if (!hold(trust) && make_set(parent, &sources, program, arena, trust, error) != STATUS_OK)
        return error_wrap(error, "cannot prepare the certificate authority");
    return STATUS_OK;
}
