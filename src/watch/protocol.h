/* What the auditor and the waiting cudastrap say to each other. Both come from one build.
 *
 * Each message has a connection of its own to an abstract socket, so a program may fork, or close every
 * descriptor, between any two. A message is one packet: the fields below, each ended by a NUL. */
#pragma once

/* "SOCKET:PID:STEM:STEM:...". PID is the command's. Only a name that begins with a STEM is worth a message.
 */
#define WATCH_VARIABLE "_CUDASTRAP_WATCH"
/* In place of the stems: tell of every search, and of every file that is loaded. */
#define WATCH_EVERYTHING "*"

enum watch_field {
    FIELD_KIND,
    FIELD_NAME,         /* as it was asked for; for a load the file's path, which is empty for the program */
    FIELD_FOLDER,       /* the current one */
    FIELD_COMMAND,      /* argv[0] */
    FIELD_LIBRARY_PATH, /* LD_LIBRARY_PATH, as the loader read it */
    FIELD_PROGRAM,
    FIELD_ASKERS, /* any number: the library that asks, the one that asked for that, and so on */
};

#define KIND_SEARCH "search"
#define KIND_LOAD "load"
#define KIND_EXIT "exit"

/* The answer to a search is the absolute path of the file to load, or one of these. */
#define ANSWER_GO_ON "+"
#define ANSWER_NOT_FOUND "-"

#define MOST_ASKERS 32
