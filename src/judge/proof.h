/* Holds a judgement, which comes from reading files, to what the environment's own Python does. */
#pragma once

#include "judge/judge.h"

/* Loads, in that Python, each file that the judge weighed and each library that it found. The libraries get
 * the paths that they really came from, and what fails joins the findings. It runs the environment's code.
 * It does nothing for any other application, for another user's environment or another platform's, or for one
 * that `needs_run`. Each package has `seconds`. */
void judgement_prove(struct judgement *judgement, const struct application *application, double seconds);
