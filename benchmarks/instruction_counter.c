/* A QEMU 7.2 plugin that gives the guest a clock of its own instructions.
 *
 * When the guest calls fdatasync on a file, the count so far is written to the start of that file.
 * Debian ships no header for the plugin API, so what is needed of it is declared here. */
#include <stdint.h>
#include <unistd.h>

typedef uint64_t plugin_id;
struct translation_block;

extern size_t qemu_plugin_tb_n_insns(const struct translation_block *);
extern void qemu_plugin_register_vcpu_tb_exec_inline(struct translation_block *, int, void *, uint64_t);
extern void qemu_plugin_register_vcpu_tb_trans_cb(plugin_id, void (*)(plugin_id, struct translation_block *));
extern void qemu_plugin_register_vcpu_syscall_cb(plugin_id, void (*)(plugin_id, unsigned, int64_t, uint64_t));

#define QEMU_PLUGIN_INLINE_ADD_U64 0
#define GUEST_FDATASYNC 83

int qemu_plugin_version = 1;
static uint64_t executed;

static void instrument(plugin_id id, struct translation_block *block)
{
    size_t length = qemu_plugin_tb_n_insns(block);
    qemu_plugin_register_vcpu_tb_exec_inline(block, QEMU_PLUGIN_INLINE_ADD_U64, &executed, length);
}

static void answer(plugin_id id, unsigned cpu, int64_t syscall, uint64_t descriptor)
{
    if (syscall == GUEST_FDATASYNC && pwrite(descriptor, &executed, sizeof executed, 0) < 0)
        _exit(1);
}

int qemu_plugin_install(plugin_id id, const void *info, int argc, char **argv)
{
    qemu_plugin_register_vcpu_tb_trans_cb(id, instrument);
    qemu_plugin_register_vcpu_syscall_cb(id, answer);
    return 0;
}
