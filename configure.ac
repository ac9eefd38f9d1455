AC_PREREQ([2.69])
AC_INIT([atlas], [0.2.0], [], [atlas-mcp])
AC_CONFIG_SRCDIR([src/cli/main.c])
AC_CONFIG_AUX_DIR([.aux])
AM_INIT_AUTOMAKE([1.16 foreign subdir-objects tar-ustar -Wall -Wno-portability])
AM_SILENT_RULES([yes])

AC_PROG_CC
AM_PROG_AR
AC_PROG_RANLIB
AC_CANONICAL_HOST
AS_CASE([$host_os], [linux*], [], [AC_MSG_ERROR([atlas runs on Linux only,
because its sandboxes are made of seccomp, Landlock and namespaces.
On Windows, build it in WSL2; on macOS, in a Linux container or machine.])])
AC_CHECK_FUNC([close_range], [], [AC_MSG_ERROR([atlas needs glibc 2.34 or newer])])

# ATLAS_NEED(MODULE, DEBIAN, FEDORA, ARCH): note its packages if it is missing.
PKG_PROG_PKG_CONFIG
AS_IF([test -z "$PKG_CONFIG"], [AC_MSG_ERROR([install pkg-config or pkgconf])])
AC_DEFUN([ATLAS_NEED], [PKG_CHECK_EXISTS([$1], [], [
	missing="$missing${missing:+, }$1"
	for_apt="$for_apt $2" for_dnf="$for_dnf $3" for_pacman="$for_pacman $4"])])
ATLAS_NEED([libevent_core >= 2.1], [libevent-dev], [libevent-devel], [libevent])
ATLAS_NEED([jansson >= 2.13], [libjansson-dev], [jansson-devel], [jansson])
ATLAS_NEED([yaml-0.1], [libyaml-dev], [libyaml-devel], [libyaml])
ATLAS_NEED([libpcre2-8 >= 10.34], [libpcre2-dev], [pcre2-devel], [pcre2])
ATLAS_NEED([libseccomp >= 2.5], [libseccomp-dev], [libseccomp-devel], [libseccomp])
ATLAS_NEED([libcurl], [libcurl4-openssl-dev], [libcurl-devel], [curl])
ATLAS_NEED([openssl >= 1.1.1], [libssl-dev], [openssl-devel], [openssl])
ATLAS_NEED([ncursesw], [libncurses-dev], [ncurses-devel], [ncurses])
AS_IF([test -n "$missing"], [AC_MSG_ERROR([missing or too old: $missing
  Debian, Ubuntu:  apt-get install$for_apt
  Fedora, RHEL:    dnf install$for_dnf
  Arch:            pacman -S$for_pacman])])

PKG_CHECK_MODULES([CORE],
	[libevent_core libevent_extra jansson yaml-0.1 libpcre2-8 libseccomp])
PKG_CHECK_MODULES([CURL], [libcurl])
PKG_CHECK_MODULES([OPENSSL], [openssl])
PKG_CHECK_MODULES([CURSES], [ncursesw])
# An older one cannot be kept from sending a write twice. RHEL 9 has 7.76.
PKG_CHECK_EXISTS([libcurl >= 7.80], [have_engine=yes], [have_engine=no
	AC_MSG_WARN([libcurl is older than 7.80, so mcp --server is left out])])
AM_CONDITIONAL([HAVE_ENGINE], [test "$have_engine" = yes])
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

# Other programs are called atlas too, so --program-suffix and the like reach
# every message and file that names the command.
program=$(echo atlas | sed "$(echo "$program_transform_name" | sed 's/\$\$/$/g')")
AS_CASE([$program], [''|*[[!A-Za-z0-9._-]]*],
	[AC_MSG_ERROR([a program cannot be called '$program'])])
AC_SUBST([program])
AC_DEFINE_UNQUOTED([PROGRAM], ["$program"], [The name of the command.])

AC_CONFIG_HEADERS([config.h])
AC_CONFIG_FILES([Makefile])
AC_OUTPUT
