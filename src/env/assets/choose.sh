#!/bin/sh
# Succeeds if the forward-compatibility driver in this folder is to be used on this machine.

folder=${0%/*}
program=$folder/cudastrap
# A prefix that was made on another platform has no copy of cudastrap.
[ -x "$program" ] || program=cudastrap
exec "$program" choose-driver "${folder%/*}"
