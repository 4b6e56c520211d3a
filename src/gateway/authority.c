/* Makes the certificate authority that sandboxes trust, and the certificates for inspected hosts. Its key is
 * never shown inside a sandbox, and nothing outside one is told to trust it. */
#include "gateway/authority.h"

#include <openssl/x509v3.h>
#include <string.h>

#include "protocol/sockets.h"

enum {
    AUTHORITY_DAYS = 3650,
    LEAF_DAYS = 396, /* with a day's allowance for clocks, the longest that browsers accept */
    SERIAL_BITS = 127,
    KEPT_LEAVES = 128,
};

DEFINE_CLEANUP(BIGNUM *, BN_free)
DEFINE_CLEANUP(X509_EXTENSION *, X509_EXTENSION_free)

struct leaf {
    char *host;
    X509 *certificate;
};

struct authority {
    X509 *certificate;
    EVP_PKEY *key;
    EVP_PKEY *leaf_key; /* shared by the leaves of one run */
    struct leaf leaves[KEPT_LEAVES];
    size_t oldest;
};

struct extension {
    int id;
    const char *value;
};

struct profile {
    const char *common_name;
    int days;
    struct extension extensions[7]; /* up to the first with no value */
};

const char *openssl_reason(void)
{
    const char *reason = ERR_reason_error_string(ERR_peek_last_error());
    ERR_clear_error();
    return reason ? reason : strerror(errno);
}

static bool add_name_part(X509 *certificate, const char *field, const char *value)
{
    return X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), field, MBSTRING_ASC,
                                      (const unsigned char *)value, -1, -1, 0);
}

static bool add_extensions(X509 *certificate, X509 *issuer, const struct extension *extensions)
{
    X509V3_CTX context;
    X509V3_set_ctx(&context, issuer, certificate, NULL, NULL, 0);
    for (; extensions->value; extensions++) {
        CLEANUP(X509_EXTENSION_free_pointer)
        X509_EXTENSION *made = X509V3_EXT_conf_nid(NULL, &context, extensions->id, extensions->value);
        if (!made || !X509_add_ext(certificate, made, -1))
            return false;
    }
    return true;
}

/* With no issuer, it signs itself. NULL on failure. It is valid from yesterday, for clocks that are
 * behind. */
static X509 *make_certificate(const struct profile *profile, EVP_PKEY *key, X509 *issuer,
                              EVP_PKEY *issuer_key)
{
    CLEANUP(X509_free_pointer) X509 *made = X509_new();
    CLEANUP(BN_free_pointer) BIGNUM *serial = BN_new();
    if (!made || !serial)
        return NULL;
    if (!issuer)
        issuer = made;
    bool done = X509_set_version(made, X509_VERSION_3) &&
                BN_rand(serial, SERIAL_BITS, BN_RAND_TOP_ONE, BN_RAND_BOTTOM_ANY) &&
                BN_to_ASN1_INTEGER(serial, X509_get_serialNumber(made)) &&
                X509_time_adj_ex(X509_getm_notBefore(made), -1, 0, NULL) &&
                X509_time_adj_ex(X509_getm_notAfter(made), profile->days, 0, NULL) &&
                add_name_part(made, "O", "Wardcell") &&
                (!profile->common_name || add_name_part(made, "CN", profile->common_name)) &&
                X509_set_issuer_name(made, X509_get_subject_name(issuer)) && X509_set_pubkey(made, key) &&
                add_extensions(made, issuer, profile->extensions) &&
                X509_sign(made, issuer_key, EVP_sha256());
    return done ? TAKE(made) : NULL;
}

enum status authority_generate(X509 **certificate, EVP_PKEY **key, struct error *error)
{
    static const struct profile profile = {"Wardcell sandbox authority",
                                           AUTHORITY_DAYS,
                                           {{NID_basic_constraints, "critical,CA:TRUE,pathlen:0"},
                                            {NID_key_usage, "critical,keyCertSign,cRLSign"},
                                            {NID_subject_key_identifier, "hash"}}};
    if (!(*key = EVP_EC_gen("P-256")) || !(*certificate = make_certificate(&profile, *key, NULL, *key)))
        return error_openssl(error, "cannot make a certificate authority");
    return STATUS_OK;
}

/* The empty pass phrase keeps OpenSSL from asking for one on the terminal. */
enum status authority_load(BIO *file, const char *path, struct authority **authority, struct error *error)
{
    CLEANUP(X509_free_pointer) X509 *certificate = PEM_read_bio_X509(file, NULL, NULL, NULL);
    CLEANUP(EVP_PKEY_free_pointer)
    EVP_PKEY *key = certificate ? PEM_read_bio_PrivateKey(file, NULL, NULL, "") : NULL;
    if (!key)
        return error_set(error, STATUS_SYSTEM, "cannot read %s (remove its directory to get a new one): %s",
                         path, openssl_reason());
    if (!(*authority = malloc(sizeof **authority)))
        return error_no_memory(error);
    **authority = (struct authority){.certificate = TAKE(certificate), .key = TAKE(key)};
    return STATUS_OK;
}

/* In OpenSSL's configuration syntax, which is why the host is checked first. */
static bool append_alternative_names(struct text *names, const char *host)
{
    struct address address;
    bool is_address = address_parse(host, &address);
    if (!is_address && (!*host || host[strspn(host, "abcdefghijklmnopqrstuvwxyz0123456789-_.")]))
        return false;
    if (is_address ? address_is_localhost(&address) : strcmp(host, "localhost") == 0)
        text_append(names, "DNS:localhost,IP:127.0.0.1,IP:::1");
    else
        text_format(names, "%s:%s", is_address ? "IP" : "DNS", host);
    return !names->failed;
}

/* A leaf names only the host that was dialled, and can sign nothing. Clients go by the alternative names, so
 * a host that is too long for a common name gets none. */
static X509 *make_leaf(struct authority *authority, const char *host)
{
    AUTO_TEXT struct text names = {0};
    if (!append_alternative_names(&names, host) ||
        (!authority->leaf_key && !(authority->leaf_key = EVP_EC_gen("P-256"))))
        return NULL;
    const struct profile profile = {strlen(host) <= ub_common_name ? host : NULL,
                                    LEAF_DAYS,
                                    {{NID_basic_constraints, "critical,CA:FALSE"},
                                     {NID_key_usage, "critical,digitalSignature"},
                                     {NID_ext_key_usage, "serverAuth"},
                                     {NID_subject_key_identifier, "hash"},
                                     {NID_authority_key_identifier, "keyid:always"},
                                     {NID_subject_alt_name, names.data}}};
    return make_certificate(&profile, authority->leaf_key, authority->certificate, authority->key);
}

enum status authority_issue(struct authority *authority, const char *host, X509 **certificate, EVP_PKEY **key,
                            struct error *error)
{
    if (!authority)
        return error_set(error, STATUS_INVALID, "this run has no certificate authority");
    struct leaf *leaf = authority->leaves;
    while (leaf < authority->leaves + KEPT_LEAVES && !(leaf->host && strcmp(leaf->host, host) == 0))
        leaf++;
    if (leaf == authority->leaves + KEPT_LEAVES) {
        AUTO_FREE char *copy = strdup(host);
        X509 *made = copy ? make_leaf(authority, host) : NULL;
        if (!made)
            return error_openssl(error, "cannot make a certificate");
        leaf = &authority->leaves[authority->oldest++ % KEPT_LEAVES];
        free(leaf->host);
        X509_free(leaf->certificate);
        *leaf = (struct leaf){TAKE(copy), made};
    }
    *certificate = leaf->certificate;
    *key = authority->leaf_key;
    return STATUS_OK;
}
