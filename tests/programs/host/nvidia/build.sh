#!/bin/sh
# Rebuilds the cubin and the fat binary from count.ptx, with the CUDA toolkit's programs.
set -eu
cd "$(dirname "$0")"
ptxas -arch=sm_90 count.ptx -o count.cubin
fatbinary --64 --create=count.fatbin \
  --image3=kind=elf,sm=90,file=count.cubin --image3=kind=ptx,sm=70,file=count.ptx
