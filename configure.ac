AC_PREREQ([2.69])
AC_INIT([atlas], [0.1.0])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([.aux])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([atlas runs on Linux only])])

PKG_CHECK_MODULES([CORE], [libevent_core >= 2.1 libevent_extra jansson >= 2.13 dnl
	yaml-0.1 libpcre2-8 >= 10.34 libseccomp >= 2.5])
PKG_CHECK_MODULES([CURL], [libcurl >= 7.80])
PKG_CHECK_MODULES([OPENSSL], [openssl >= 1.1.1])
PKG_CHECK_MODULES([CURSES], [ncursesw])
PKG_CHECK_MODULES([CMOCKA], [cmocka], [have_cmocka=yes], [have_cmocka=no
	AC_MSG_WARN([without cmocka, make check leaves out the unit tests])])
AM_CONDITIONAL([HAVE_CMOCKA], [test "$have_cmocka" = yes])

# ATLAS_TRY_FLAGS(VARIABLE, FLAGS): append those that the toolchain accepts.
AC_DEFUN([ATLAS_TRY_FLAGS], [
for flag in m4_normalize([$2]); do
	AC_MSG_CHECKING([whether $CC accepts $flag])
	saved_CFLAGS=$CFLAGS
	CFLAGS="$CFLAGS -Werror $flag"
	AC_LINK_IFELSE([AC_LANG_SOURCE([[int main(void) { return 0; }]])],
		[$1="$$1 $flag"; AC_MSG_RESULT([yes])], [AC_MSG_RESULT([no])])
	CFLAGS=$saved_CFLAGS
done
AC_SUBST([$1])])

ATLAS_TRY_FLAGS([HARDEN_CFLAGS], [-fPIE -fstack-protector-strong
	-fstack-clash-protection -fcf-protection=full
	-mbranch-protection=standard -fno-strict-overflow
	-ffunction-sections -fdata-sections])
ATLAS_TRY_FLAGS([HARDEN_LDFLAGS], [-Wl,-z,relro -Wl,-z,now -Wl,-z,noexecstack
	-Wl,-z,pack-relative-relocs -Wl,--as-needed -Wl,--gc-sections])

# Distributions set their own level, and it needs the optimiser.
AC_COMPILE_IFELSE([AC_LANG_SOURCE([[
#if defined _FORTIFY_SOURCE || !defined __OPTIMIZE__
#error leave it alone
#endif
int unused;]])], [HARDEN_CFLAGS="$HARDEN_CFLAGS -D_FORTIFY_SOURCE=2"])

AC_ARG_ENABLE([werror],
	[AS_HELP_STRING([--enable-werror], [treat warnings in src/ as errors])])
AS_IF([test "$enable_werror" = yes], [AC_SUBST([WERROR], [-Werror])])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
