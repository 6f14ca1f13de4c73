// The kernels that every card runs.
#include "pq.cuh"
#include "rows.cuh"
#include "search.cuh"
#include "update.cuh"
