/* A walker that remembers and lists directories must answer as one that asks the kernel each time. */
#include "kernel/walk.h"
#include "support/unit.h"

#include <fcntl.h>
#include <ftw.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    ROUNDS = SHARE_OF(20000),
    ABSENT_NAMES = 100, /* enough for a directory to be listed */
};

static const char *const names[] = {"a", "b", "file", "up", "down", "root", "loop", "broken", "..", ".", ""};
static char top[] = "/tmp/wardcell-walk-XXXXXX";

static void fill(int directory, unsigned depth)
{
    const char *const links[][2] = {
        {"..", "up"}, {"a/b/", "down"}, {top, "root"}, {"loop", "loop"}, {"nothing/../file", "broken"}};
    for (size_t i = 0; i < COUNT_OF(links); i++)
        assert_int_equal(symlinkat(links[i][0], directory, links[i][1]), 0);
    assert_int_equal(mknodat(directory, "file", S_IFREG | 0600, 0), 0);
    for (size_t i = 0; i < 2 && depth > 0; i++) {
        assert_int_equal(mkdirat(directory, names[i], 0700), 0);
        int below = openat(directory, names[i], O_PATH);
        fill(below, depth - 1);
        close(below);
    }
}

static int make_tree(void **state)
{
    (void)state;
    assert_non_null(mkdtemp(top));
    int directory = open(top, O_PATH);
    fill(directory, 2);
    return close(directory);
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *place)
{
    (void)status, (void)type, (void)place;
    return remove(path);
}

static int remove_tree(void **state)
{
    (void)state;
    return nftw(top, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void choose_path(uint64_t *seed, char path[PATH_MAX])
{
    char *end = stpcpy(path, top);
    for (size_t left = 1 + random_below(seed, 6); left > 0; left--)
        end += random_below(seed, 5) ? sprintf(end, "/%s", names[random_below(seed, COUNT_OF(names))])
                                     : sprintf(end, "/absent-%zu", random_below(seed, ABSENT_NAMES));
}

static void memory_changes_no_answer(void **state)
{
    (void)state;
    AUTO_ARENA struct arena arena = {0};
    struct walker remembering = {.arena = &arena};
    uint64_t seed = 1;
    size_t present = 0;
    for (size_t round = 0; round < ROUNDS; round++) {
        char path[PATH_MAX], real[PATH_MAX];
        choose_path(&seed, path);
        AUTO_ARENA struct arena own = {0};
        struct walk_result wanted, found;
        struct error error;
        assert_ok(walk(&(struct walker){.arena = &own}, path, &wanted, &error), &error);
        assert_ok(walk(&remembering, path, &found, &error), &error);
        assert_string_equal(found.real, wanted.real);
        assert_int_equal(found.type, wanted.type);
        assert_int_equal(found.links.count, wanted.links.count);

        struct stat status;
        if (stat(path, &status) < 0)
            continue;
        assert_non_null(realpath(path, real));
        assert_string_equal(found.real, real);
        assert_int_equal(found.type, status.st_mode & S_IFMT);
        present++;
    }
    assert_in_range(present, ROUNDS / 10, ROUNDS - ROUNDS / 10);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(memory_changes_no_answer)};
    return cmocka_run_group_tests(tests, make_tree, remove_tree);
}
