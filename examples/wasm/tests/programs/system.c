// Uses each part of WASI. It is given the folder `box`, which holds a link `out` to its parent.

#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>
#include <wasi/api.h>

static void files(void) {
    char text[16] = {0};
    FILE *file = fopen("box/a", "w");
    assert(file && fputs("hello", file) >= 0 && fclose(file) == 0);
    assert((file = fopen("box/a", "a")) && fputs(" world", file) >= 0 && fclose(file) == 0);
    assert(open("box/a", O_WRONLY | O_CREAT | O_EXCL, 0666) < 0 && errno == EEXIST);
    assert(open("box/missing", O_RDONLY) < 0 && errno == ENOENT);
    int fd = open("box/lock", O_RDONLY | O_CREAT, 0666);
    assert(fd >= 0 && write(fd, "x", 1) < 0 && close(fd) == 0 && unlink("box/lock") == 0);

    fd = open("box/a", O_RDWR);
    assert(pwrite(fd, "W", 1, 6) == 1 && lseek(fd, -5, SEEK_END) == 6 && read(fd, text, 15) == 5);
    assert(strcmp(text, "World") == 0 && pread(fd, text, 2, 0) == 2 && text[1] == 'e');
    struct timespec times[2] = {{1000, 0}, {2000, 5}};
    assert(ftruncate(fd, 7) == 0 && futimens(fd, times) == 0 && fsync(fd) == 0 && !isatty(fd) && close(fd) == 0);
    assert(close(fd) < 0 && errno == EBADF);

    struct stat status;
    assert(stat("box/a", &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 7 && status.st_mtime == 2000);
    assert(symlink("a", "box/link") == 0 && readlink("box/link", text, 15) == 1 && text[0] == 'a');
    assert(lstat("box/link", &status) == 0 && S_ISLNK(status.st_mode));
    assert(open("box/link", O_RDONLY | O_NOFOLLOW) < 0 && errno == ELOOP);
    assert(link("box/a", "box/b") == 0 && rename("box/b", "box/kept") == 0 && unlink("box/a") == 0);
}

static void folders(void) {
    char path[64];
    assert(mkdir("box/many", 0777) == 0);
    for (int number = 0; number < 300; number++) {
        sprintf(path, "box/many/file-number-%d", number);
        assert(close(creat(path, 0666)) == 0);
    }
    assert(rmdir("box/many") < 0 && errno == ENOTEMPTY);
    DIR *folder = opendir("box/many");
    int count = 0;
    for (struct dirent *entry; (entry = readdir(folder));) {
        count += entry->d_type == DT_REG && unlinkat(dirfd(folder), entry->d_name, 0) == 0;
    }
    assert(count == 300 && closedir(folder) == 0 && rmdir("box/many") == 0);
}

static void limits(void) {
    assert(!fopen("secret", "r") && !fopen("box/../secret", "r") && !fopen("box/out/secret", "r"));
    assert(!fopen("box/out/new", "w") && rename("box/kept", "box/../new") < 0 && unlink("box/out/secret") < 0);
    assert(symlink("../new", "box/dangling") == 0 && open("box/dangling", O_RDONLY | O_CREAT, 0666) < 0);
    assert(open("box/out/secret", O_RDONLY | O_TRUNC) < 0 && link("box/out/secret", "box/stolen") < 0);
    int inner = open("box", O_RDONLY | O_DIRECTORY);
    assert(inner >= 0 && openat(inner, "..", O_RDONLY) < 0 && openat(inner, "../secret", O_RDONLY) < 0);
    assert(__wasi_random_get((uint8_t *)0xfffffff0, 64) == __WASI_ERRNO_FAULT);
}

static void clocks(void) {
    struct timespec before, after;
    assert(clock_gettime(CLOCK_MONOTONIC, &before) == 0 && usleep(2000) == 0);
    assert(clock_gettime(CLOCK_MONOTONIC, &after) == 0 && time(NULL) > 1600000000);
    assert((after.tv_sec - before.tv_sec) * 1000000000 + after.tv_nsec - before.tv_nsec >= 2000000);
    struct pollfd output = {.fd = 1, .events = POLLOUT};
    assert(poll(&output, 1, 10000) == 1 && output.revents & POLLOUT);
    long long random[2] = {0};
    assert(getentropy(random, sizeof random) == 0 && random[0] != random[1]);
}

int main(int count, char **arguments) {
    files();
    folders();
    limits();
    clocks();
    char line[32];
    printf("%s|%s|%s|%s|%.2f\n", arguments[1], arguments[2], getenv("GREETING"), fgets(line, sizeof line, stdin), count / 2.0);
    return getenv("PATH") ? 1 : 7;
}
