/* The lowering views and the capability check: what another backend reads. */
#include <string.h>

#include "library/library.h"
#include "policy/requirements.h"

/* With a slash before each component. NULL when memory runs out. */
static const char *spell_pattern(struct arena *arena, const struct pattern *pattern)
{
    AUTO_TEXT struct text text = {0};
    for (size_t i = 0; i < pattern->count; i++) {
        const struct component *component = &pattern->components[i];
        text_append(&text, "/");
        for (const char *next = component->text; *next; next++) {
            if (component->kind == COMPONENT_LITERAL && strchr("*?[", *next))
                text_format(&text, "[%c]", *next);
            else
                text_append_bytes(&text, next, 1);
        }
    }
    return text.failed ? NULL : arena_copy(arena, pattern->count > 0 ? text.data : "/");
}

static bool view_network(struct arena *arena, const struct network_rule *network, wardcell_rule *view)
{
    const struct host_pattern *host = &network->host;
    view->host_name = host->kind == HOST_ANY ? "*" : host->name;
    if (host->kind == HOST_SUBDOMAINS && !(view->host_name = arena_format(arena, "*.%s", host->name)))
        return false;
    memcpy(view->address.bytes, host->range.base.bytes, sizeof view->address.bytes);
    view->prefix = host->range.prefix;
    view->port_range_count = host->port_count;
    for (size_t i = 0; i < host->port_count; i++) {
        view->ports[i][0] = host->ports[i].low;
        view->ports[i][1] = host->ports[i].high;
    }
    view->method = network->method;
    if (network->paths.count == 0)
        return true;
    const char **paths = arena_allocate(arena, network->paths.count + 1, sizeof *paths);
    for (size_t i = 0; paths && i < network->paths.count; i++)
        if (!(paths[i] = spell_pattern(arena, &network->paths.items[i])))
            return false;
    return (view->paths = paths);
}

bool view_rules(wardcell_sandbox *sandbox)
{
    while (sandbox_rule(sandbox->core, (uint32_t)sandbox->rule_count))
        sandbox->rule_count++;
    if (!(sandbox->rules = arena_allocate(&sandbox->arena, sandbox->rule_count, sizeof *sandbox->rules)))
        return false;
    for (uint32_t id = 0; id < sandbox->rule_count; id++) {
        const struct rule *rule = sandbox_rule(sandbox->core, id);
        const struct rule_source *source = &rule->source;
        sandbox->rules[id] = (wardcell_rule){
            .field = (wardcell_field)(source->kind + 1),
            .constraint = rule->constraint,
            .value = source->value,
            .host = source->host,
            .name = source->name,
            .block = source->block,
            .file = source->origin.file,
            .line = source->origin.line,
            .is_protected = source->origin.layer == LAYER_PROTECTED,
        };
        const struct rule_field *field = rule_field(source->kind);
        if (!field->is_path && strcmp(field->block, "net") == 0 &&
            !view_network(&sandbox->arena, &rule->network, &sandbox->rules[id]))
            return false;
    }
    return true;
}

bool view_paths(wardcell_context *context)
{
    const struct bound_paths *bound = path_context_paths(context->core);
    wardcell_path *view = context->paths = arena_allocate(&context->arena, bound->count, sizeof *view);
    if (!view)
        return false;
    FOR_EACH(path, bound) {
        const char *pattern = path->rest.count > 0 ? spell_pattern(&context->arena, &path->rest) : NULL;
        if (path->rest.count > 0 && !pattern)
            return false;
        *view++ = (wardcell_path){&context->sandbox->rules[path->rule->id], path->anchor,
                                  pattern ? pattern + 1 : NULL};
    }
    return true;
}

size_t wardcell_sandbox_constraint_count(const wardcell_sandbox *sandbox)
{
    return sandbox ? sandbox_constraint_count(sandbox->core) : 0;
}

const wardcell_rule *wardcell_sandbox_rule(const wardcell_sandbox *sandbox, size_t index)
{
    return sandbox && index < sandbox->rule_count ? &sandbox->rules[index] : NULL;
}

const wardcell_path *wardcell_context_path(const wardcell_context *context, size_t index)
{
    return context && index < path_context_paths(context->core)->count ? &context->paths[index] : NULL;
}

size_t wardcell_sandbox_scan_depth(const wardcell_sandbox *sandbox)
{
    return sandbox ? sandbox_scan_depth(sandbox->core) : SIZE_MAX;
}

uint32_t wardcell_context_requirements(const wardcell_context *context)
{
    return context ? requirements_of(context->core) : UINT32_MAX;
}

static enum status check(const wardcell_context *context, uint32_t capabilities, struct error *error)
{
    REQUIRE(context, error);
    return requirements_check(context->core, capabilities, error);
}

wardcell_status wardcell_context_check(const wardcell_context *context, uint32_t capabilities,
                                       wardcell_error *out)
{
    struct error error;
    return library_result(check(context, capabilities, &error), &error, out);
}
