/* Notes when an unmodified program is inside an NVTX range named MATRIX_TRACE_RANGE.
 *
 * NVTX loads this library through NVTX_INJECTION64_PATH, possibly before the driver has started, so ranges
 * are timed on the monotonic clock and moved to CUPTI's when they end. All that is kept of a name is whether
 * it is the wanted one. */
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

#include "daemon/gpu/nvidia/driver.h"
#include "daemon/gpu/nvidia/nvtx_abi.h"
#include "daemon/gpu/nvidia/tracer.h"

enum { MAX_DOMAINS = 64, OTHER_RANGE = 1 };

/* Each thread has a stack of ranges for each domain. Only the outermost wanted range of a stack matters. */
static __thread struct {
    int depth, wanted_depth;
    uint64_t id; /* of the wanted one */
} stacks[MAX_DOMAINS];

static char wanted_string, other_string; /* their addresses are the handles of registered strings */

static bool is_wanted(const char *name)
{
    const char *wanted = getenv("MATRIX_TRACE_RANGE");
    return name && wanted && strcmp(name, wanted) == 0;
}

static bool is_wanted_wide(const wchar_t *name)
{
    char narrow[256];
    return name && wcstombs(narrow, name, sizeof narrow) < sizeof narrow && is_wanted(narrow);
}

static bool has_wanted_name(const RangeAttributes *attributes)
{
    if (!attributes || attributes->size < sizeof *attributes)
        return false;
    if (attributes->message_type == MESSAGE_ASCII)
        return is_wanted(attributes->message);
    if (attributes->message_type == MESSAGE_WIDE)
        return is_wanted_wide(attributes->message);
    return attributes->message_type == MESSAGE_REGISTERED && attributes->message == &wanted_string;
}

/* A range's id is the time at which it started. */
static uint64_t start(bool wanted)
{
    return wanted ? tracer_monotonic_ns() : OTHER_RANGE;
}

static void end(uint64_t id)
{
    int64_t end_ns = (int64_t)tracer_monotonic_ns();
    if (id <= OTHER_RANGE)
        return;
    int64_t offset_ns = tracer_clock_offset_ns();
    tracer_add_range((int64_t)id + offset_ns, end_ns + offset_ns, false);
}

static int push(uintptr_t domain, bool wanted)
{
    __typeof__(*stacks) *stack = &stacks[domain % MAX_DOMAINS];
    stack->depth++;
    if (wanted && !stack->wanted_depth) {
        stack->wanted_depth = stack->depth;
        stack->id = start(true);
    }
    return stack->depth - 1;
}

static int domain_pop(uintptr_t domain)
{
    __typeof__(*stacks) *stack = &stacks[domain % MAX_DOMAINS];
    if (stack->depth == 0)
        return -1;
    if (stack->depth == stack->wanted_depth) {
        end(stack->id);
        stack->wanted_depth = 0;
    }
    stack->depth--;
    return stack->depth;
}

/* clang-format off */
static uint64_t start_ex(const RangeAttributes *attributes) { return start(has_wanted_name(attributes)); }
static uint64_t start_a(const char *name) { return start(is_wanted(name)); }
static uint64_t start_w(const wchar_t *name) { return start(is_wanted_wide(name)); }
static int push_ex(const RangeAttributes *attributes) { return push(0, has_wanted_name(attributes)); }
static int push_a(const char *name) { return push(0, is_wanted(name)); }
static int push_w(const wchar_t *name) { return push(0, is_wanted_wide(name)); }
static int pop(void) { return domain_pop(0); }
static uint64_t domain_start(uintptr_t domain, const RangeAttributes *attributes) { return start_ex(attributes); }
static void domain_end(uintptr_t domain, uint64_t id) { end(id); }
static int domain_push(uintptr_t domain, const RangeAttributes *range) { return push(domain, has_wanted_name(range)); }
static char *register_a(uintptr_t domain, const char *name) { return is_wanted(name) ? &wanted_string : &other_string; }
static char *register_w(uintptr_t domain, const wchar_t *name) { return is_wanted_wide(name) ? &wanted_string : &other_string; }
/* clang-format on */

static uintptr_t create_domain(const void *name)
{
    static uintptr_t created;
    return __atomic_fetch_add(&created, 1, __ATOMIC_RELAXED) % (MAX_DOMAINS - 1) + 1;
}

GPU_EXPORT int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t id));
int InitializeInjectionNvtx2(const void *(*get_exports)(uint32_t id))
{
    static const struct {
        int module;
        unsigned slot;
        AnyFunction function;
    } hooks[] = {
        { MODULE_CORE, CORE_START_EX, (AnyFunction)start_ex },
        { MODULE_CORE, CORE_START_A, (AnyFunction)start_a },
        { MODULE_CORE, CORE_START_W, (AnyFunction)start_w },
        { MODULE_CORE, CORE_END, (AnyFunction)end },
        { MODULE_CORE, CORE_PUSH_EX, (AnyFunction)push_ex },
        { MODULE_CORE, CORE_PUSH_A, (AnyFunction)push_a },
        { MODULE_CORE, CORE_PUSH_W, (AnyFunction)push_w },
        { MODULE_CORE, CORE_POP, (AnyFunction)pop },
        { MODULE_DOMAINS, DOMAINS_START_EX, (AnyFunction)domain_start },
        { MODULE_DOMAINS, DOMAINS_END, (AnyFunction)domain_end },
        { MODULE_DOMAINS, DOMAINS_PUSH_EX, (AnyFunction)domain_push },
        { MODULE_DOMAINS, DOMAINS_POP, (AnyFunction)domain_pop },
        { MODULE_DOMAINS, DOMAINS_REGISTER_A, (AnyFunction)register_a },
        { MODULE_DOMAINS, DOMAINS_REGISTER_W, (AnyFunction)register_w },
        { MODULE_DOMAINS, DOMAINS_CREATE_A, (AnyFunction)create_domain },
        { MODULE_DOMAINS, DOMAINS_CREATE_W, (AnyFunction)create_domain },
    };
    const CallbackExports *exports = get_exports(EXPORT_CALLBACKS);
    for (size_t i = 0; exports && i < sizeof hooks / sizeof *hooks; i++) {
        AnyFunction **table;
        unsigned count;
        if (exports->get_table(hooks[i].module, &table, &count) && hooks[i].slot <= count &&
            table[hooks[i].slot])
            *table[hooks[i].slot] = hooks[i].function;
    }
    return exports != NULL;
}
