// Built with PUT or GET, and with ELEMENT as the datatype of the call, which has WIDTH bits.
// Any MPI error ends both ranks, which is the library's default.
#include <mpi.h>
#include <unistd.h>

#include "cpu.h"

enum { PASSIVE_PE = 1, LONGEST_NAP_US = 20000 };

static MPI_Win window;
static char *own_memory;
static int shares_host;

// Both addresses lie in PE 0's memory: the remote one is the same offset in PE 1's window.
static inline void move(char *target, const char *source, u64 bytes) {
    const int count = bytes / (WIDTH / 8);
#ifdef GET
    MPI_Get(target, count, ELEMENT, PASSIVE_PE, source - own_memory, count, ELEMENT, window);
#else
    MPI_Put(source, count, ELEMENT, PASSIVE_PE, target - own_memory, count, ELEMENT, window);
#endif
    MPI_Win_flush(PASSIVE_PE, window);
}

// This process's rank, or -1 where the library cannot be called from several threads.
int start(int cores) {
    int provided, rank, neighbours;
    // Thread safety costs a lock in every call, so a single core does without it.
    const int wanted = cores > 1 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE;
    MPI_Init_thread(NULL, NULL, wanted, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm host;
    MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &host);
    MPI_Comm_size(host, &neighbours);
    shares_host = neighbours > 1;
    return provided < wanted ? -1 : rank;
}

int on_one_host(void) { return shares_host; }

// A window that the library allocates is its fastest kind: on one host it is shared memory.
char *open_window(u64 bytes) {
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &own_memory, &window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, window);
    return own_memory;
}

// A waiting PE sleeps, except across hosts, where many networks need the target to make progress.
void barrier(void) {
    MPI_Request request;
    int done = 0;
    MPI_Win_sync(window);
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    for (int nap_us = 50; MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done;) {
        if (shares_host) usleep(nap_us);
        if (nap_us < LONGEST_NAP_US) nap_us *= 2;
    }
    MPI_Win_sync(window);
}

void copy_from_passive_pe(char *text, int length) { MPI_Bcast(text, length, MPI_CHAR, PASSIVE_PE, MPI_COMM_WORLD); }

void finish(void) {
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_Finalize();
}
