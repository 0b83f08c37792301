#!/bin/sh
# Stands in for the clang that Debian's MIOpen runs for each new kernel, and has it use the headers fetched beside it.
prefix=$(dirname "$(dirname "$(readlink -f "$0")")")
for word; do
    shift
    [ "$word" = /usr/include ] && word=$prefix/include
    set -- "$@" "$word"
done
export PATH="$prefix/compiler/bin:$PATH"
exec clang-19 --no-default-config --gcc-toolchain=/usr --target=x86_64-linux-gnu --rocm-path="$prefix" --hip-version=6.4.0 \
    --rocm-device-lib-path="$prefix/compiler/lib/amdgcn/bitcode" "$@"
