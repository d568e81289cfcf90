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

# Only the tests of the installed headers use a C++ compiler.
AC_ARG_VAR([TEST_CXX], [the C++ compiler that the tests use])
AC_CHECK_PROGS([TEST_CXX], [c++ g++ clang++], [c++])
AC_CHECK_TOOL([OBJCOPY], [objcopy], [objcopy])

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

# A compiler that wraps an MPI gets no flags, which might be those of another MPI.
AC_ARG_WITH([mpi],
  [AS_HELP_STRING([--with-mpi=MODULE],
    [the MPI, by its name in pkg-config: ompi-c, mpich or another, or no
     @<:@default: that of CC if it is an MPI wrapper, or else the first of those two@:>@])],
  [], [with_mpi=yes])
AC_MSG_CHECKING([which MPI to use])
AS_IF([test "$with_mpi" = yes],
  [AC_LINK_IFELSE([AC_LANG_PROGRAM([[#include <mpi.h>]], [[MPI_Init(0, 0);]])],
    [with_mpi=compiler],
    [with_mpi=ompi-c
     PKG_CHECK_EXISTS([ompi-c], [], [PKG_CHECK_EXISTS([mpich], [with_mpi=mpich])])])])
AC_MSG_RESULT([$with_mpi])
AS_CASE([$with_mpi],
  [mpich], [mpi_package=libmpich-dev debian_launcher=mpirun.mpich],
  [ompi*], [mpi_package=libopenmpi-dev debian_launcher=mpirun.openmpi],
  [mpi_package=$with_mpi debian_launcher=])
AC_ARG_VAR([MPIRUN], [the launcher that the tests use: Open MPI's or MPICH's])
AS_CASE([$with_mpi], [compiler], [], [no], [MPI_CFLAGS=-DSHARDBAG_WITHOUT_MPI MPI_LIBS=],
  [SB_REQUIRE([MPI], [$with_mpi], [$mpi_package])
   AC_PATH_PROGS([MPIRUN], [$debian_launcher mpirun], [],
     [`$PKG_CONFIG --variable=exec_prefix $with_mpi 2>/dev/null`/bin])])
AS_IF([test -z "$MPIRUN"], [MPIRUN=mpirun])
AM_CONDITIONAL([HAVE_MPI], [test "$with_mpi" != no])

# SB_MPI_HEADERS(VARIABLE, pkg-config module, name): the Python package serves each of these MPIs whose
# headers are here. It links none.
AC_DEFUN([SB_MPI_HEADERS],
  [AC_ARG_VAR([$1_CFLAGS], [the flags that find $3's mpi.h, for the Python package])
   AC_MSG_CHECKING([whether the Python package will serve $3])
   serves=yes
   AS_IF([test -z "$$1_CFLAGS"], [$1_CFLAGS=`$PKG_CONFIG --cflags $2 2>/dev/null` || serves=no])
   AC_MSG_RESULT([$serves])
   AM_CONDITIONAL([HAVE_$1], [test $serves = yes])])
SB_MPI_HEADERS([OPENMPI], [ompi-c], [Open MPI])
SB_MPI_HEADERS([MPICH], [mpich], [MPICH])

SB_REQUIRE([HWLOC], [hwloc >= 2.0], [libhwloc-dev])
SB_REQUIRE([OPENBLAS], [openblas], [libopenblas-dev])
SB_REQUIRE([YAML], [yaml-0.1], [libyaml-dev])
SB_REQUIRE([JANSSON], [jansson >= 2.11], [libjansson-dev])
SB_REQUIRE([XXHASH], [libxxhash >= 0.8.0], [libxxhash-dev])
SB_REQUIRE([ZLIB], [zlib], [zlib1g-dev])
SB_REQUIRE([ZSTD], [libzstd], [libzstd-dev])
AS_IF([test -n "$missing"],
  [AC_MSG_ERROR([libraries are missing. On Debian or Ubuntu: apt-get install$missing
Elsewhere, add them to PKG_CONFIG_PATH.])])
PKG_CHECK_MODULES([CUNIT], [cunit], [],
  [AC_MSG_WARN([CUnit is missing, which only "make check" needs: it is the package libcunit1-dev])])

# DuckDB is loaded at run time, from the first of these places that has a release that is new enough.
AC_ARG_WITH([duckdb],
  [AS_HELP_STRING([--with-duckdb@<:@=PREFIX@:>@],
    [read Parquet through DuckDB's library @<:@default: if it is installed@:>@])],
  [], [with_duckdb=check])
AS_CASE([$with_duckdb],
  [no], [duckdb_places=],
  [yes|check], [duckdb_places="/usr/local/lib/shardbag/libduckdb.so libduckdb.so"],
  [duckdb_folder=`cd "$with_duckdb" && pwd`/lib
   duckdb_places="$duckdb_folder/shardbag/libduckdb.so $duckdb_folder/libduckdb.so"])
have_duckdb=no duckdb_least=2 duckdb_fault="DuckDB's library is missing or cannot be loaded"
saved_libs=$LIBS LIBS="$LIBS -ldl"
for place in $duckdb_places; do
  AC_MSG_CHECKING([for DuckDB as $place])
  AC_RUN_IFELSE([AC_LANG_PROGRAM([[
#include <dlfcn.h>
#include <stdio.h>]], [[
void *library = dlopen("$place", RTLD_NOW);
const char *(*version)(void) = 0;
if (!library || !(*(void **)&version = dlsym(library, "duckdb_library_version")))
    return fputs(dlerror(), stderr), 1;
return !freopen("conftest.out", "w", stdout) || puts(version() + 1) < 0;]])],
    [duckdb_release=`cat conftest.out`], [duckdb_release=no], [duckdb_release=no])
  AC_MSG_RESULT([$duckdb_release])
  AS_IF([test "$duckdb_release" = no], [],
    [test "${duckdb_release%%.*}" -lt $duckdb_least],
    [duckdb_fault="$place is DuckDB $duckdb_release, and $duckdb_least.0 or later is needed"],
    [have_duckdb=yes
     AC_DEFINE_UNQUOTED([DUCKDB_LIBRARY], ["$place"], [Where DuckDB is loaded from.])
     AC_DEFINE_UNQUOTED([DUCKDB_LEAST_RELEASE], [$duckdb_least], [The oldest DuckDB that serves.])
     AC_SUBST([DUCKDB_LIBS], [-ldl])
     break])
done
LIBS=$saved_libs
AS_CASE([$have_duckdb-$with_duckdb], [yes-*|no-no], [],
  [no-check], [AC_MSG_WARN([this build will not read Parquet: $duckdb_fault.
Run scripts/install-duckdb, and then configure again.])],
  [AC_MSG_ERROR([$duckdb_fault; run scripts/install-duckdb])])
AC_SUBST([HAVE_DUCKDB], [$have_duckdb])

# oneDNN is loaded at run time, so only its headers are needed here.
AC_ARG_WITH([onednn],
  [AS_HELP_STRING([--with-onednn@<:@=PREFIX@:>@],
    [multiply in bf16 through oneDNN @<:@default: if it is installed@:>@])],
  [], [with_onednn=check])
have_onednn=no
AS_CASE([$with_onednn], [no|yes|check], [],
  [CPPFLAGS="$CPPFLAGS -isystem $with_onednn/include"
   onednn_folder=
   for folder in lib64 lib; do
     AS_IF([test -e "$with_onednn/$folder/libdnnl.so"],
       [onednn_folder=`cd "$with_onednn/$folder" && pwd`])
   done
   AS_IF([test -z "$onednn_folder"],
     [AC_MSG_ERROR([there is no libdnnl.so in $with_onednn/lib or $with_onednn/lib64])])
   AC_DEFINE_UNQUOTED([ONEDNN_FOLDER], ["$onednn_folder/"], [Where oneDNN is loaded from.])])
AS_IF([test "$with_onednn" != no],
  [AC_MSG_CHECKING([for oneDNN])
   AC_COMPILE_IFELSE([AC_LANG_PROGRAM([[
#include <oneapi/dnnl/dnnl.h>
#if !defined __x86_64__ || DNNL_VERSION_MAJOR > 3 || DNNL_VERSION_MAJOR * 100 + DNNL_VERSION_MINOR < 206
#error another processor or release
#endif
#if DNNL_CPU_RUNTIME != DNNL_RUNTIME_OMP && DNNL_CPU_RUNTIME != DNNL_RUNTIME_SEQ
#error its products cannot be kept on one thread
#endif]])], [have_onednn=yes])
   AC_MSG_RESULT([$have_onednn])])
AS_IF([test "$have_onednn" = yes],
  [AC_DEFINE([HAVE_ONEDNN], [1], [oneDNN can be loaded.])
   AC_SUBST([ONEDNN_LIBS], [-ldl])],
  [test "$with_onednn" != no && test "$with_onednn" != check],
  [AC_MSG_ERROR([--with-onednn needs x86-64, and an OpenMP or sequential build of oneDNN 2.6 to 3.x.
On Debian or Ubuntu: apt-get install libdnnl-dev])])
AC_SUBST([HAVE_ONEDNN], [$have_onednn])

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
