AC_PREREQ([2.69])
AC_INIT([shardbag], [0.1.0])
AC_CONFIG_SRCDIR([include/shardbag.h])
AC_CONFIG_AUX_DIR([build-aux])
AC_CONFIG_MACRO_DIRS([m4])
AM_INIT_AUTOMAKE([1.14 foreign subdir-objects -Wall])
AM_SILENT_RULES([yes])

# The loops outside the kernels count on the compiler's vectoriser.
: "${CFLAGS=-O3 -g}"
AC_PROG_CC
: "${AR_FLAGS=cr}" "${ARFLAGS=cr}"
AC_SUBST([ARFLAGS])
AM_PROG_AR
LT_INIT

AC_OPENMP
AS_IF([test -z "$OPENMP_CFLAGS"],
  [AC_MSG_ERROR([shardbag needs OpenMP; with clang, install the package libomp-dev])])

AC_C_BIGENDIAN([little_endian=no], [little_endian=yes], [little_endian=no], [little_endian=no])
AS_IF([test "$little_endian" = no],
  [AC_MSG_ERROR([shardbag needs a little-endian processor, as safetensors does])])

m4_ifndef([PKG_PROG_PKG_CONFIG], [m4_fatal([pkg-config is missing: install the package pkg-config])])
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"],
  [AC_MSG_ERROR([pkg-config is missing: install the package pkg-config])])

# SB_REQUIRE(VARIABLE, pkg-config module, Debian package)
missing=
AC_DEFUN([SB_REQUIRE], [PKG_CHECK_MODULES([$1], [$2], [], [missing="$missing $3"])])
SB_REQUIRE([MPI], [ompi-c], [libopenmpi-dev])
SB_REQUIRE([HWLOC], [hwloc >= 2.0], [libhwloc-dev])
SB_REQUIRE([OPENBLAS], [openblas], [libopenblas-dev])
SB_REQUIRE([YAML], [yaml-0.1], [libyaml-dev])
SB_REQUIRE([JANSSON], [jansson >= 2.11], [libjansson-dev])
SB_REQUIRE([XXHASH], [libxxhash >= 0.8.0], [libxxhash-dev])
SB_REQUIRE([ZLIB], [zlib], [zlib1g-dev])
SB_REQUIRE([ZSTD], [libzstd], [libzstd-dev])
SB_REQUIRE([CUNIT], [cunit], [libcunit1-dev])
AC_ARG_VAR([MPIRUN], [the launcher that the tests use])
AC_PATH_PROG([MPIRUN], [mpirun])
AS_IF([test -z "$MPIRUN"], [missing="$missing openmpi-bin"])
AS_IF([test -n "$missing"],
  [AC_MSG_ERROR([libraries are missing. On Debian or Ubuntu: apt-get install$missing
Elsewhere, add them to PKG_CONFIG_PATH.])])

AC_ARG_WITH([duckdb],
  [AS_HELP_STRING([--with-duckdb@<:@=PREFIX@:>@],
    [read Parquet through DuckDB's C library @<:@default: if it is installed@:>@])],
  [], [with_duckdb=check])
have_duckdb=no
AS_CASE([$with_duckdb], [no|yes|check], [],
  [CPPFLAGS="$CPPFLAGS -isystem $with_duckdb/include"
   LDFLAGS="$LDFLAGS -L$with_duckdb/lib -Wl,-rpath,$with_duckdb/lib"])
AS_IF([test "$with_duckdb" != no],
  [AC_CHECK_HEADER([duckdb.h],
    [AC_CHECK_LIB([duckdb], [duckdb_stream_fetch_chunk], [have_duckdb=yes])])])
AS_IF([test "$have_duckdb" = yes],
  [AC_DEFINE([HAVE_DUCKDB], [1], [Parquet can be read.])
   AC_SUBST([DUCKDB_LIBS], [-lduckdb])],
  [test "$with_duckdb" != no && test "$with_duckdb" != check],
  [AC_MSG_ERROR([DuckDB's C library is missing; scripts/install-duckdb installs it])])
AC_SUBST([HAVE_DUCKDB], [$have_duckdb])

AC_ARG_ENABLE([werror],
  [AS_HELP_STRING([--enable-werror], [treat the compiler's warnings as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_ARG_ENABLE([sanitizers],
  [AS_HELP_STRING([--enable-sanitizers], [build with AddressSanitizer and UBSan])])
AS_IF([test "$enable_sanitizers" = yes],
  [AC_SUBST([SANITIZERS],
    ["-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer"])])

AC_CONFIG_FILES([Makefile])
AC_OUTPUT
