/* Writes a new authority, and the trust stores in the formats that OpenSSL and Java read. Its only input is
 * the user's own roots. It runs unconfined, as a process of its own, and reads nothing that a command
 * chose. */
#include "gateway/stores.h"

#include <dirent.h>
#include <fcntl.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>

#include "base/cleanup.h"
#include "base/path.h"
#include "gateway/authority.h"
#include "kernel/file.h"
#include "protocol/gateway_startup.h"

#define HEX "[0-9a-f]"
#define HASHED_NAME HEX HEX HEX HEX HEX HEX HEX HEX ".[0-9]*"

enum {
    JAVA_VERSION = 2,
    JAVA_TRUSTED_CERTIFICATE = 2,
};

static const uint32_t java_magic = 0xfeedfeed;

struct roots {
    struct arena arena;
    LIST_OF(X509 *);
};

static void roots_release(struct roots *roots)
{
    FOR_EACH(root, roots)
        X509_free(*root);
    arena_release(&roots->arena);
}

/* Takes the certificate. */
static bool add_root(struct roots *roots, X509 *certificate)
{
    CLEANUP(X509_free_pointer) X509 *owned = certificate;
    FOR_EACH(root, roots)
        if (X509_cmp(*root, certificate) == 0)
            return true;
    return LIST_APPEND(&roots->arena, roots, TAKE(owned));
}

static enum status read_file(const char *path, struct roots *roots, struct error *error)
{
    CLEANUP(BIO_free_pointer) BIO *file = BIO_new_file(path, "re");
    if (!file)
        return error_system(error, "cannot read %s", path);
    size_t count = 0;
    for (X509 *certificate; (certificate = PEM_read_bio_X509_AUX(file, NULL, NULL, "")); count++)
        if (!add_root(roots, certificate))
            return error_no_memory(error);
    /* That is how OpenSSL reports the end of the file. After any other error, later roots would be
     * missing. */
    if (ERR_GET_REASON(ERR_peek_last_error()) != PEM_R_NO_START_LINE)
        return error_set(error, STATUS_INVALID, "%s holds a damaged certificate: %s", path, openssl_reason());
    ERR_clear_error();
    return count > 0 ? STATUS_OK
                     : error_set(error, STATUS_INVALID, "%s holds no certificate in PEM form", path);
}

/* As for OpenSSL, only the names that `openssl rehash` gives count, and a link to nothing is no root. */
static enum status read_directories(const char *list, struct roots *roots, struct error *error)
{
    char *copy = arena_copy(&roots->arena, list), *rest;
    if (!copy)
        return error_no_memory(error);
    for (char *name = strtok_r(copy, ":", &rest); name; name = strtok_r(NULL, ":", &rest)) {
        CLEANUP(closedir_pointer) DIR *directory = opendir(name);
        if (!directory)
            return error_system(error, "cannot read %s", name);
        for (struct dirent *entry; (entry = readdir(directory));) {
            const char *path = path_join(&roots->arena, name, entry->d_name);
            if (!path)
                return error_no_memory(error);
            if (fnmatch(HASHED_NAME, entry->d_name, 0) == 0 && access(path, F_OK) == 0)
                TRY(read_file(path, roots, error));
        }
    }
    return STATUS_OK;
}

/* Only ever a new file, so the mode is this one from the start, and no link is followed. */
static enum status write_file(const char *name, const void *bytes, size_t length, mode_t mode,
                              struct error *error)
{
    AUTO_CLOSE int file = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode);
    if (file < 0 || !file_write_all(file, bytes, length) || fdatasync(file) < 0)
        return error_system(error, "cannot write %s", name);
    return STATUS_OK;
}

/* `key` may be NULL. With `settings`, a certificate keeps the trust settings that only OpenSSL reads. */
static enum status write_pem(const char *name, X509 *const *certificates, size_t count, bool settings,
                             EVP_PKEY *key, struct error *error)
{
    CLEANUP(BIO_free_pointer) BIO *text = BIO_new(BIO_s_mem());
    bool written = text;
    for (size_t i = 0; written && i < count; i++)
        written = (settings ? PEM_write_bio_X509_AUX : PEM_write_bio_X509)(text, certificates[i]);
    if (!written || (key && !PEM_write_bio_PrivateKey(text, key, NULL, NULL, 0, NULL, NULL)))
        return error_openssl(error, name);
    char *bytes;
    long length = BIO_get_mem_data(text, &bytes);
    return write_file(name, bytes, length, key ? 0600 : 0644, error);
}

/* OpenSSL finds a root by the hash of its subject, and tries the numbers after the dot in turn. */
static enum status write_hashed(const struct roots *roots, struct error *error)
{
    if (mkdir(TRUST_ROOTS, 0700) < 0)
        return error_system(error, "cannot create " TRUST_ROOTS);
    FOR_EACH(root, roots) {
        char name[64];
        unsigned number = 0;
        do
            snprintf(name, sizeof name, TRUST_ROOTS "/%08lx.%u", X509_subject_name_hash(*root), number++);
        while (access(name, F_OK) == 0);
        TRY(write_pem(name, root, 1, true, NULL, error));
    }
    return STATUS_OK;
}

static void put_java_string(struct text *store, const char *string)
{
    text_put_integer(store, strlen(string), 2);
    text_append(store, string);
}

static void put_java_entry(struct text *store, size_t number, X509 *certificate)
{
    char alias[32];
    unsigned char *encoded = NULL;
    int length = i2d_X509(certificate, &encoded);
    if (length < 0) {
        store->failed = true;
        return;
    }
    snprintf(alias, sizeof alias, "root-%zu", number);
    text_put_integer(store, JAVA_TRUSTED_CERTIFICATE, 4);
    put_java_string(store, alias);
    text_append_bytes(store, &(uint64_t){0}, sizeof(uint64_t)); /* its date */
    put_java_string(store, "X.509");
    text_put_integer(store, length, 4);
    text_append_bytes(store, encoded, length);
    OPENSSL_free(encoded);
}

/* The JKS format, which every Java reads without a password. It ends with a checksum over the customary
 * password in UTF-16, a fixed phrase, and the entries. */
static enum status write_java(const struct roots *roots, struct error *error)
{
    AUTO_TEXT struct text store = {0};
    for (const char *letter = "changeit"; *letter; letter++)
        text_put_integer(&store, *letter, 2);
    text_append(&store, "Mighty Aphrodite");
    size_t start = store.length;
    text_put_integer(&store, java_magic, 4);
    text_put_integer(&store, JAVA_VERSION, 4);
    text_put_integer(&store, roots->count, 4);
    for (size_t i = 0; i < roots->count; i++)
        put_java_entry(&store, i, roots->items[i]);
    unsigned char checksum[EVP_MAX_MD_SIZE];
    unsigned length;
    if (!EVP_Digest(store.data, store.length, checksum, &length, EVP_sha1(), NULL))
        return error_openssl(error, TRUST_JAVA);
    text_append_bytes(&store, checksum, length);
    TRY(text_status(&store, error));
    return write_file(TRUST_JAVA, store.data + start, store.length - start, 0644, error);
}

enum status stores_write(const char *directory, const char *roots_file, const char *roots_directories,
                         struct error *error)
{
    CLEANUP(roots_release) struct roots roots = {0};
    CLEANUP(X509_free_pointer) X509 *authority = NULL;
    CLEANUP(EVP_PKEY_free_pointer) EVP_PKEY *key = NULL;
    if (*roots_file)
        TRY(read_file(roots_file, &roots, error));
    TRY(read_directories(roots_directories, &roots, error));
    TRY(authority_generate(&authority, &key, error));
    if (mkdir(directory, 0700) < 0 || chdir(directory) < 0)
        return error_system(error, "cannot create %s", directory);

    /* The gateway verifies servers against these, so they are written before its own authority joins the
     * list. */
    TRY(write_hashed(&roots, error));
    if (!X509_up_ref(authority) || !add_root(&roots, authority))
        return error_no_memory(error);
    TRY(write_pem(TRUST_BUNDLE, roots.items, roots.count, false, NULL, error));
    TRY(write_java(&roots, error));
    return write_pem(TRUST_AUTHORITY, &authority, 1, false, key, error);
}
