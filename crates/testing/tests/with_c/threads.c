#include <pthread.h>
#include <stdint.h>
#include <stdio.h>

enum { THREADS = 4, ROUNDS = 20000, PAIRS = 100000 };

int update8(void *, uint8_t), update16(void *, uint16_t), update32(void *, uint32_t), update64(void *, uint64_t);
void count_locked(uint8_t *, uint64_t *);
int store_then_load(int *, int *), store_fence_load(int *, int *);
void publish(uint64_t *, uint64_t);
uint64_t await(uint64_t *, uint64_t);

/* The narrow cells share a word, so that an update of one must spare the others. */
static struct { uint8_t byte, spare; uint16_t half; uint32_t word; uint8_t flags[8]; } cells __attribute__((aligned(8)));
static uint64_t wide[2], counter, message[2];
static uint8_t lock;
static int stored[2][PAIRS], seen[2][PAIRS];
static pthread_barrier_t start;

static void *work(void *argument) {
    int thread = (intptr_t)argument, own = 1 << thread, wrong = 0;
    pthread_barrier_wait(&start);
    for (int round = 0; round < ROUNDS; round++) {
        wrong |= update8(&cells.byte, own) | update16(&cells.half, own);
        wrong |= update32(&cells.word, own) | update64(wide, own);
        count_locked(&lock, &counter);
    }
    if (wrong) printf("another thread changed the bit of thread %d\n", thread);
    pthread_barrier_wait(&start);
    for (int pair = 0; thread < 2 && pair < PAIRS; pair++)
        seen[thread][pair] = (pair % 2 ? store_then_load : store_fence_load)(&stored[thread][pair], &stored[!thread][pair]);
    if (thread == 0) publish(message, 77);
    if (thread == 3 && await(message, 77) != 77) puts("the flag came before the message");
    return NULL;
}

int main(void) {
    pthread_t threads[THREADS];
    pthread_barrier_init(&start, NULL, THREADS);
    for (intptr_t thread = 0; thread < THREADS; thread++) pthread_create(&threads[thread], NULL, work, (void *)thread);
    for (int thread = 0; thread < THREADS; thread++) pthread_join(threads[thread], NULL);
    uint64_t total = 2 * THREADS * ROUNDS;
    if (cells.byte != (uint8_t)total || cells.spare || cells.half != (uint16_t)total) puts("a narrow update is lost");
    if (cells.word != total || wide[0] != total) puts("a wide update is lost");
    if (counter != THREADS * ROUNDS) puts("the lock let two threads in");
    for (int pair = 0; pair < PAIRS; pair++)
        if (!seen[0][pair] && !seen[1][pair]) return printf("a load passed a store in pair %d\n", pair);
    puts("done");
}
