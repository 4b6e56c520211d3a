/* Builds and walks the index of patterns. Literal children are found by hash. Glob children are grouped in
 * buckets by the fixed text at their ends, or failing that in their middle, so a name is tried only against
 * the globs that share such text with it.
 *
 * A walk is depth first, and reaches each node at most once for each place in the input. Only a double star
 * could break that, and it is entered at the earliest place alone, which covers all later ones. */
#include "policy/trie.h"

#include <string.h>

#include "policy/decision.h"

enum {
    SMALL_CAPACITY = 4, /* a table up to this size may be full */
    LONGEST_AFFIX = 32,
};

struct trie_slot {
    uint64_t hash;
    struct trie_node *node;
};

/* Where some glob children of a node have fixed text: at either end, or else anywhere. */
struct glob_shape {
    struct glob_shape *next;
    uint64_t filter; /* a bit for each bucket, which rules out most names without hashing */
    uint8_t prefix;
    uint8_t suffix;
    uint8_t infix;
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
    __extension__ unsigned __int128 product = (unsigned __int128)(hash ^ word) * 0x9e3779b97f4a7c15U;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

static uint32_t literal_bit(const unsigned char *key, size_t length)
{
    return UINT32_C(1) << (length > 0 ? key[0] + 7 * length : 0) % 32;
}

/* The parent's address seeds the hash, so a policy's author cannot choose names that collide. */
static uint64_t hash_key(const struct trie_node *parent, unsigned tag, const unsigned char *key,
                         size_t length)
{
    uint64_t hash = mix((uintptr_t)parent, (uint64_t)tag << 56 | (uint64_t)length << 44);
    uint64_t word = 0;
    for (; length >= sizeof word; key += sizeof word, length -= sizeof word) {
        memcpy(&word, key, sizeof word);
        hash = mix(hash, word);
    }
    if (length >= 4) {
        uint32_t halves[2];
        memcpy(&halves[0], key, 4);
        memcpy(&halves[1], key + length - 4, 4);
        word = (uint64_t)halves[0] << 32 | halves[1];
    } else if (length > 0) {
        word = (uint64_t)key[0] << 16 | (uint64_t)key[length / 2] << 8 | key[length - 1];
    }
    return mix(hash, word);
}

static struct trie_node *find_hashed(const struct trie_node *parent, uint64_t hash, unsigned tag,
                                     const void *key, size_t length)
{
    for (size_t tried = 0; tried < parent->capacity; tried++) {
        const struct trie_slot *slot = &parent->slots[(hash + tried) & (parent->capacity - 1)];
        struct trie_node *node = slot->node;
        if (!node || (slot->hash == hash && node->tag == tag && node->length == length &&
                      memcmp(node->key, key, length) == 0))
            return node;
    }
    return NULL;
}

const struct trie_node *trie_find(const struct trie_node *parent, enum trie_tag tag, const void *key,
                                  size_t length)
{
    if (!parent || (tag == TAG_LITERAL && !(parent->literal_filter & literal_bit(key, length))))
        return NULL;
    return find_hashed(parent, hash_key(parent, tag, key, length), tag, key, length);
}

static void place_child(struct trie_node *parent, struct trie_slot child)
{
    size_t index = child.hash;
    while (parent->slots[index & (parent->capacity - 1)].node)
        index++;
    parent->slots[index & (parent->capacity - 1)] = child;
}

static bool make_room(struct arena *arena, struct trie_node *parent)
{
    uint32_t old_capacity = parent->capacity;
    if (parent->child_count < (old_capacity <= SMALL_CAPACITY ? old_capacity : old_capacity / 4 * 3))
        return true;
    const struct trie_slot *old = parent->slots;
    uint32_t capacity = old_capacity ? old_capacity * 2 : 1;
    struct trie_slot *slots = arena_allocate(arena, capacity, sizeof *slots);
    if (!slots)
        return false;
    parent->slots = slots;
    parent->capacity = capacity;
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].node)
            place_child(parent, old[i]);
    return true;
}

struct trie_node *trie_new_root(struct arena *arena)
{
    return ARENA_NEW(arena, struct trie_node);
}

struct trie_node *trie_add(struct arena *arena, struct trie_node *parent, enum trie_tag tag, const void *key,
                           size_t length)
{
    if (!parent || length > UINT16_MAX)
        return NULL;
    uint64_t hash = hash_key(parent, tag, key, length);
    struct trie_node *node = find_hashed(parent, hash, tag, key, length);
    if (node)
        return node;
    if (!make_room(arena, parent) || !(node = arena_allocate(arena, 1, sizeof *node + length)))
        return NULL;
    node->parent = parent;
    node->tag = (uint8_t)tag;
    node->length = (uint16_t)length;
    memcpy(node->key, key, length);
    place_child(parent, (struct trie_slot){hash, node});
    parent->child_count++;
    parent->literal_filter |= tag == TAG_LITERAL ? literal_bit(key, length) : 0;
    return node;
}

static uint8_t capped(size_t length)
{
    return length < LONGEST_AFFIX ? (uint8_t)length : LONGEST_AFFIX;
}

static struct glob_shape shape_of(const struct component *glob)
{
    size_t suffix = 0;
    while (suffix < glob->length && !strchr("*?]", glob->text[glob->length - suffix - 1]))
        suffix++;
    struct glob_shape shape = {.prefix = capped(strcspn(glob->text, "*?[")), .suffix = capped(suffix)};
    if (shape.prefix + shape.suffix == 0 && glob->text[0] != '[')
        shape.infix = capped(strcspn(glob->text + 1, "*?["));
    return shape;
}

/* For an infix, `name` starts where the infix would. */
static uint64_t filter_bit(const struct glob_shape *shape, const char *name, size_t length)
{
    size_t lead = shape->prefix + shape->infix;
    unsigned sum = lead ? (unsigned char)name[0] + 3U * (unsigned char)name[lead - 1] : 0;
    if (shape->suffix)
        sum += 5U * (unsigned char)name[length - shape->suffix];
    return UINT64_C(1) << sum % 64;
}

static size_t bucket_key(const struct glob_shape *shape, const char *name, size_t length,
                         char key[2 * LONGEST_AFFIX])
{
    size_t lead = shape->prefix + shape->infix;
    memcpy(mempcpy(key, name, lead), name + length - shape->suffix, shape->suffix);
    return lead + shape->suffix;
}

static enum trie_tag bucket_tag(const struct glob_shape *shape)
{
    return TAG_BUCKET + (shape->infix ? LONGEST_AFFIX + 1 : shape->prefix);
}

static struct glob_shape *add_shape(struct arena *arena, struct trie_node *parent, struct glob_shape wanted)
{
    for (struct glob_shape *shape = parent->shapes; shape; shape = shape->next)
        if (shape->prefix == wanted.prefix && shape->suffix == wanted.suffix && shape->infix == wanted.infix)
            return shape;
    struct glob_shape *shape = ARENA_NEW(arena, struct glob_shape);
    if (!shape)
        return NULL;
    *shape = wanted;
    shape->next = parent->shapes;
    return parent->shapes = shape;
}

static bool is_ascii(const char *text)
{
    while (*text && !(*text & 0x80))
        text++;
    return !*text;
}

static struct trie_node *add_glob(struct arena *arena, struct trie_node *parent, const struct component *glob)
{
    struct trie_node *node = trie_add(arena, parent, TAG_GLOB, glob->text, glob->length);
    if (!node || node->glob)
        return node;
    struct glob_shape *shape = add_shape(arena, parent, shape_of(glob));
    if (!shape)
        return NULL;
    size_t skipped = shape->infix ? 1 : 0;
    char key[2 * LONGEST_AFFIX];
    size_t length = bucket_key(shape, glob->text + skipped, glob->length - skipped, key);
    struct trie_node *bucket = trie_add(arena, parent, bucket_tag(shape), key, length);
    if (!bucket)
        return NULL;
    shape->filter |= filter_bit(shape, glob->text + skipped, glob->length - skipped);
    node->glob = glob;
    /* Bytes beyond ASCII could be part of one character in the glob, and of another in the name. */
    node->bucket_decides = !shape->infix && length + 1 == glob->length && glob->text[shape->prefix] == '*' &&
                           is_ascii(glob->text);
    node->next = bucket->members;
    return bucket->members = node;
}

struct trie_node *trie_add_pattern(struct arena *arena, struct trie_node *parent,
                                   const struct pattern *pattern)
{
    for (size_t i = 0; parent && i < pattern->count; i++) {
        const struct component *component = &pattern->components[i];
        if (component->kind == COMPONENT_LITERAL)
            parent = trie_add(arena, parent, TAG_LITERAL, component->text, component->length);
        else if (component->kind == COMPONENT_GLOB)
            parent = add_glob(arena, parent, component);
        else if (parent->tag != TAG_ANY_DEPTH)
            parent = parent->any_depth = trie_add(arena, parent, TAG_ANY_DEPTH, "", 0);
    }
    return parent;
}

static bool append_entry(struct arena *arena, struct trie_entry **link, const struct rule *rule, size_t most)
{
    for (size_t same_kind = 0; *link; link = &(*link)->next) {
        same_kind += (*link)->kind == rule->source.kind;
        if (same_kind == most || (*link)->rule == rule)
            return true;
    }
    if (!(*link = ARENA_NEW(arena, struct trie_entry)))
        return false;
    **link = (struct trie_entry){.rule = rule, .kind = rule->source.kind};
    return true;
}

/* One grant decides as well as many, and a decision cites only so many denies. So a policy that repeats a
 * pattern does not slow the lookups. */
bool trie_attach(struct arena *arena, struct trie_node *node, const struct rule *rule)
{
    size_t most = rule_field(rule->source.kind)->effect == EFFECT_DENY ? DECISION_MAX_RULES : 1;
    return node && append_entry(arena, &node->entries, rule, most);
}

const struct rule *trie_entry_of(const struct trie_entry *entries, enum rule_kind kind)
{
    for (; entries; entries = entries->next)
        if (entries->kind == kind)
            return entries->rule;
    return NULL;
}

bool trie_mark_ancestors(struct arena *arena, const struct trie_node *node, const struct rule *rule)
{
    for (struct trie_node *above = node->parent; above && !trie_entry_of(above->below, rule->source.kind);
         above = above->parent)
        if (!append_entry(arena, &above->below, rule, 1))
            return false;
    return true;
}

/* A place in the input is the slash before a component, or `end`. */
struct walk {
    const char *end;
    trie_visitor *visit;
    void *state;
};

/* One component of the input. `entered` is the place where the latest double star began, or NULL. */
struct step {
    const char *name;
    size_t length;
    const char *entered;
};

static void descend(const struct walk *walk, const struct trie_node *node, const char *place,
                    const char *entered);

static void try_bucket(const struct walk *walk, const struct trie_node *bucket, const struct step *step)
{
    for (const struct trie_node *child = bucket ? bucket->members : NULL; child; child = child->next)
        if (child->bucket_decides || component_matches(child->glob, step->name, step->length))
            descend(walk, child, step->name + step->length, step->entered);
}

static const struct trie_node *find_bucket(const struct trie_node *node, const struct glob_shape *shape,
                                           const char *name, size_t length)
{
    char key[2 * LONGEST_AFFIX];
    return trie_find(node, bucket_tag(shape), key, bucket_key(shape, name, length, key));
}

static void try_globs(const struct walk *walk, const struct trie_node *node, const struct step *step)
{
    for (const struct glob_shape *shape = node->shapes; shape; shape = shape->next) {
        size_t fixed = (size_t)shape->prefix + shape->suffix + shape->infix;
        if (fixed > step->length)
            continue;
        const char *last = step->name + (shape->infix ? step->length - fixed : 0);
        for (const char *start = step->name; start <= last; start++) {
            if (!(shape->filter & filter_bit(shape, start, step->length)))
                continue;
            const struct trie_node *bucket = find_bucket(node, shape, start, step->length);
            if (bucket && (!shape->infix || memmem(step->name, step->length, start, fixed) == start))
                try_bucket(walk, bucket, step);
        }
    }
}

static const char *next_place(const struct walk *walk, const char *place)
{
    const char *slash = memchr(place + 1, '/', (size_t)(walk->end - place - 1));
    return slash ? slash : walk->end;
}

static const char *previous_place(const char *place, const char *first)
{
    return memrchr(first, '/', (size_t)(place - first));
}

/* Whether the components from the latest double star down to `node` match the input that ends at `place`. */
static bool ends_at(const struct trie_node *node, const char *place, const char *entered)
{
    for (; node->tag != TAG_ANY_DEPTH; node = node->parent) {
        const char *start = previous_place(place, entered);
        if (!start)
            return false;
        size_t length = (size_t)(place - start - 1);
        if (node->glob ? !component_matches(node->glob, start + 1, length)
                       : length != node->length || memcmp(node->key, start + 1, length) != 0)
            return false;
        place = start;
    }
    return true;
}

/* If the input reached this node at an earlier place, the double star below it has been tried from there,
 * which covers this place. Without the check, a pattern with several would take exponential time. */
static bool was_reached_before(const struct trie_node *node, const char *place, const char *entered)
{
    while (entered && (place = previous_place(place, entered)))
        if (ends_at(node, place, entered))
            return true;
    return false;
}

static void descend_at_each_depth(const struct walk *walk, const struct trie_node *any_depth,
                                  const char *entered)
{
    if (any_depth->child_count > 0)
        for (const char *place = entered; place < walk->end; place = next_place(walk, place))
            descend(walk, any_depth, place, entered);
    descend(walk, any_depth, walk->end, entered);
}

/* Follows the globs that match a component, and returns the literal child for it. */
static const struct trie_node *take_step(const struct walk *walk, const struct trie_node *node,
                                         const struct step *step)
{
    if (node->shapes)
        try_globs(walk, node, step);
    return trie_find(node, TAG_LITERAL, step->name, step->length);
}

static void descend(const struct walk *walk, const struct trie_node *node, const char *place,
                    const char *entered)
{
    while (node) {
        if (node->entries || place == walk->end)
            walk->visit(walk->state, node, (size_t)(walk->end - place));
        if (node->any_depth && !was_reached_before(node, place, entered))
            descend_at_each_depth(walk, node->any_depth, place);
        if (place == walk->end || (!node->literal_filter && !node->shapes))
            return;
        const char *next = next_place(walk, place);
        node = take_step(walk, node, &(struct step){place + 1, (size_t)(next - place - 1), entered});
        place = next;
    }
}

void trie_walk(const struct trie_node *root, const char *path, size_t length, trie_visitor *visit,
               void *state)
{
    descend(&(struct walk){path + length, visit, state}, root, path, NULL);
}

void trie_walk_name(const struct trie_node *root, const char *name, size_t length, trie_visitor *visit,
                    void *state)
{
    struct walk walk = {name + length, visit, state};
    if (root)
        descend(&walk, take_step(&walk, root, &(struct step){name, length, NULL}), walk.end, NULL);
}
