/* Runs the programs that are linked with it, one after another, from the position that its argument gives.
 * After each it prints a record separator and the program's status. A crash or a hang ends the whole process. */

#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <unistd.h>

typedef int (*Program)(void);
extern Program __start_programs[], __stop_programs[];

int main(int count, char **args) {
    const struct rlimit no_core = {0, 0}, output_size = {1 << 26, 1 << 26};
    const struct itimerval processor_time = {.it_value = {.tv_sec = 2}};
    const unsigned waiting_seconds = 600;
    setrlimit(RLIMIT_CORE, &no_core);
    setrlimit(RLIMIT_FSIZE, &output_size);
    for (Program *program = __start_programs + atoi(args[count - 1]); program < __stop_programs; program++) {
        setitimer(ITIMER_PROF, &processor_time, NULL);
        alarm(waiting_seconds);
        int status = (*program)();
        printf("\036%d\036", status & 0xff);
        fflush(stdout);
    }
    return 0;
}
