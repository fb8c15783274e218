/* What CUDA's error numbers mean to a user. The driver and the runtime number them alike. */
#pragma once

#define FREE_THE_GPU "try again when the programs that nvidia-smi lists have ended"

struct cuda_error {
    int code;
    const char *cause, *fix;
};

/* NULL for a number that says nothing about the machine. */
const struct cuda_error *cuda_error_find(int code);
