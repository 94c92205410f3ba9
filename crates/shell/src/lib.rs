//! Turns a shell command line into everything that it could run, read, write or fetch.
