// Each MPI rank makes 1,000 more calls than the one before it.
#include <mpi.h>

static volatile int steps;

__attribute__((noinline)) static void step(void) {
    steps++;
}

int main(int argc, char **argv) {
    int rank = 0;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 1000 * (rank + 1); i++)
        step();
    for (volatile int i = 0; i < 20000000; i++) // so that main has time of its own to compare
        continue;
    MPI_Barrier(MPI_COMM_WORLD);
    return MPI_Finalize();
}
