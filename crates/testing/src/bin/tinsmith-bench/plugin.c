/* A QEMU plugin that counts the instructions of a program with one thread, and reports as callgrind does. */

#include <inttypes.h>
#include <stdio.h>

/* Distributions leave out the header. This is version 1 of the interface, which QEMU 6 to 8 have. */
int qemu_plugin_version = 1;
struct block;
size_t qemu_plugin_tb_n_insns(const struct block *);
void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t id, void (*)(uint64_t, struct block *));
void qemu_plugin_register_vcpu_tb_exec_cb(struct block *, void (*)(unsigned, void *), int registers_used, void *);
void qemu_plugin_register_atexit_cb(uint64_t id, void (*)(uint64_t, void *), void *);

static uint64_t count;

static void on_execution(unsigned cpu, void *length) {
    count += (uintptr_t)length;
}

static void on_translation(uint64_t id, struct block *block) {
    qemu_plugin_register_vcpu_tb_exec_cb(block, on_execution, 0, (void *)qemu_plugin_tb_n_insns(block));
}

static void on_end(uint64_t id, void *unused) {
    dprintf(2, "Collected : %" PRIu64 "\n", count);
}

int qemu_plugin_install(uint64_t id, const void *info, int argc, char **argv) {
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translation);
    qemu_plugin_register_atexit_cb(id, on_end, NULL);
    return 0;
}
