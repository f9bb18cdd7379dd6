// Built with PUT or GET, and with ELEMENT as the datatype of the call, which has WIDTH bits.
// Any MPI error ends both ranks, which is the library's default.
#include <mpi.h>
#include <unistd.h>

#include "cpu.h"

enum { PASSIVE_PE = 1, NAP_US = 20000 };

// In any round the cores are in different segments. With a window for each segment they need not queue
// for one lock in the library, which would cost many times more than the transfer.
static struct Segment {
    MPI_Comm channel;
    MPI_Win window;
    char *memory;
} segments[CPU_SETSIZE];
static int segment_count, shares_host;

// The rounds' two addresses are displacements in a window here.
static inline void move(const Rounds *rounds, u64 offset) {
    const struct Segment *segment = &segments[offset / rounds->span_bytes];
    const MPI_Aint target = (MPI_Aint)rounds->target + offset % rounds->span_bytes;
    const MPI_Aint source = (MPI_Aint)rounds->source + offset % rounds->span_bytes;
    const int count = rounds->moved_bytes / (WIDTH / 8);
#ifdef GET
    MPI_Get(segment->memory + target, count, ELEMENT, PASSIVE_PE, source, count, ELEMENT, segment->window);
#else
    MPI_Put(segment->memory + source, count, ELEMENT, PASSIVE_PE, target, count, ELEMENT, segment->window);
#endif
    MPI_Win_flush(PASSIVE_PE, segment->window);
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
char *add_segment(u64 bytes) {
    struct Segment *segment = &segments[segment_count++];
    MPI_Comm_dup(MPI_COMM_WORLD, &segment->channel);
    MPI_Win_allocate(bytes, 1, MPI_INFO_NULL, segment->channel, &segment->memory, &segment->window);
    MPI_Win_lock_all(MPI_MODE_NOCHECK, segment->window);
    return segment->memory;
}

static void synchronize_windows(void) {
    for (int index = 0; index < segment_count; index++) MPI_Win_sync(segments[index].window);
}

// A library may serve only the channel that it is asked about.
static void make_progress(void) {
    for (int index = 0, pending; index < segment_count; index++)
        MPI_Iprobe(MPI_ANY_SOURCE, MPI_ANY_TAG, segments[index].channel, &pending, MPI_STATUS_IGNORE);
}

// A waiting PE takes long naps, since each waking holds up one of PE 0's cores. Across hosts it stays
// awake, because many networks need the target to make progress.
void barrier(void) {
    MPI_Request request;
    int done = 0;
    synchronize_windows();
    MPI_Ibarrier(MPI_COMM_WORLD, &request);
    while (MPI_Test(&request, &done, MPI_STATUS_IGNORE), !done) {
        if (shares_host) usleep(NAP_US);
        else make_progress();
    }
    synchronize_windows();
}

void copy_from_passive_pe(char *text, int length) {
    MPI_Bcast(text, length, MPI_CHAR, PASSIVE_PE, MPI_COMM_WORLD);
}

void finish(void) {
    for (int index = 0; index < segment_count; index++) {
        MPI_Win_unlock_all(segments[index].window);
        MPI_Win_free(&segments[index].window);
        MPI_Comm_free(&segments[index].channel);
    }
    MPI_Finalize();
}
