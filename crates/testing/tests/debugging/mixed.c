// The C side of mixed.tin.
struct point { int x; double y; };
struct big { long items[5]; };
long measure(struct point, struct big, int (*)(int));
int root(int);

int in_c(int value) {
    return value + 1; // in_c
}

int main(void) {
    long sum = measure((struct point){3, 1.5}, (struct big){{1, 2, 3, 4, 5}}, in_c); // main
    return root(8) + sum == 0; // returned
}
